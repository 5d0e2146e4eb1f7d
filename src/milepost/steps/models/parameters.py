"""The optional parts of a request: which are sent, and which one a server's error blames."""

import hashlib
import re
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from milepost.steps.models.failures import Failure
from milepost.steps.models.functions import for_openai
from milepost.steps.models.protocol import Prompt
from milepost.steps.models.strict import strict_names
from milepost.steps.models.wire import Endpoint, Parameters, given

Name = TypeVar("Name", bound=str)

_FORMAT = r"response_format|text\.format|json_schema|json_object|grammar"

# How servers name each one when they reject it. The first that was sent and is named gets the blame.
_WORDINGS = {
    "chat": r"v1/responses",
    "responses": r"not supported (by|in|with) (the )?responses",
    "max_tokens": r"max_completion_tokens",
    "temperature": r"temperature|sampling parameter",
    "effort": r"effort|does not support thinking",
    "stream_options": r"stream_options",
    "prompt_cache_key": r"prompt_cache_key",
    "breakpoints": r"cache_control|prompt_cache_(breakpoint|options)",
    "eager_input_streaming": r"eager_input_streaming",
    "parallel_tool_calls": r"parallel[_ ]tool",
    "tool_choice": r"tool[_ ]choice",
    "strict": r"strict|grammar|schema",
    "tools": r"support (tool|function)|\b(tool|function)(s|[_ ]use| calling)\b.{0,40}not (supported|enabled)"
    r"|function_declarations|input_schema|schema for function",
    "json_schema": _FORMAT,
    "json_object": _FORMAT,
}
_BAD_LEVEL = r"supported (values|levels|efforts)|should be|one of|invalid value|unknown variant"


def choose(endpoint: Endpoint, prompt: Prompt, rejected: Collection[str]) -> Parameters:
    """All that serves the prompt, less what the model is known or has been seen to reject."""
    provider, family = endpoint.provider, endpoint.family
    rejected = {*rejected, *family.rejected(endpoint.effort)}

    def first(names: Iterable[Name]) -> Name | None:
        return next((name for name in names if name not in rejected), None)

    api = first(provider.apis) or provider.apis[0]
    common: dict[str, Any] = {api: True, "temperature": endpoint.temperature, "effort": endpoint.effort}
    special: dict[str, Any] = {
        "breakpoints": "cache_control" if api == "messages" else family.mark,
        # It sends the requests that share a prefix to the machine that holds it.
        "prompt_cache_key": hashlib.sha256(prompt.fixed.encode()).hexdigest()[:32],
    }
    if api == "chat":
        common |= {
            "stream_options": {"include_usage": True},
            first(provider.limits) or "": endpoint.max_output,
        }
    if prompt.functions and "tools" not in rejected:
        at_openai = api == "responses" or family.by_openai
        tools = tuple(map(for_openai, prompt.functions)) if at_openai else prompt.functions
        common |= {"tools": tools, "tool_choice": "required"}
        strict = strict_names(prompt.functions, api) or None
        special |= {"parallel_tool_calls": False, "eager_input_streaming": True, "strict": strict}
    elif prompt.schema and (format := first(provider.formats)):
        common[format] = prompt.schema
    wanted = given(**common, **{name: special.get(name) for name in provider.takes})
    return {name: value for name, value in wanted.items() if name not in rejected}


def blamed(endpoint: Endpoint, sent: Parameters, failure: Failure) -> str | None:
    """The parameter to try without, if there is one."""
    if failure.status == 500:  # llama-cpp-python rejects a schema so.
        return _format(sent) if re.search(_FORMAT, failure.text) else None
    if failure.status not in (400, 404, 422) or failure.kind not in ("crash", "setup"):
        return None
    spare = sent.keys() - {endpoint.provider.apis[-1]}
    for name, wording in _WORDINGS.items():
        if name in spare and re.search(wording, failure.text, re.IGNORECASE):
            # A misspelt level is for the person to correct.
            return None if name == "effort" and re.search(_BAD_LEVEL, failure.text, re.IGNORECASE) else name
    # Local servers reject a schema in many words of their own.
    return _format(sent) if failure.kind == "crash" else None


def _format(sent: Parameters) -> str | None:
    return next((name for name in ("json_schema", "json_object") if name in sent), None)
