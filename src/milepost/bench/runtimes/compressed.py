"""The whole history, pruned to the budget by LLMLingua."""

import threading
from functools import cache
from typing import Any

from milepost.bench.runtimes.transcripts import Transcript
from milepost.core.errors import MachineError
from milepost.core.extras import missing_extra
from milepost.core.text import one_line

_LOCK = threading.Lock()
"""Episodes share one compressor, which is not made for threads."""
_REMEDY = "Check --compressor, and the network: its first use also downloads a vocabulary for tiktoken."


@cache
def load_compressor(name: str) -> Any:
    try:
        import llmlingua
    except ImportError:
        raise missing_extra("llmlingua", "The llmlingua runtime") from None
    try:
        return llmlingua.PromptCompressor(model_name=name, device_map="cpu")
    except (OSError, ValueError) as error:
        problem = one_line(str(error), 300)
        raise MachineError(f"LLMLingua cannot load {name}: {problem}\n{_REMEDY}") from error


class Compressed(Transcript):
    only_grows = False

    def history(self, room: int) -> str:
        whole = "".join(self.turns)
        if len(whole) <= room:
            return whole
        if not room:
            return ""
        with _LOCK:
            compressor = load_compressor(self.setup.options.compressor)
            target = max(1, compressor.get_token_length(whole) * room // len(whole))
            pruned: str = compressor.compress_prompt(self.turns, target_token=target)["compressed_prompt"]
        return pruned[-room:]  # The library's target is only a target.
