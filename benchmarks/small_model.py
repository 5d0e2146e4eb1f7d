"""The built-in agent on SmolLM3-3B: the warehouse bench, then five one-line bugs.

Usage: python benchmarks/small_model.py LLAMA_BIN OUT [warehouse | bugs | tuning]...

LLAMA_BIN holds llama-server and llama-quantize. Build llama.cpp on the machine itself, since packaged builds
leave out its vector instructions and are ten times slower. The first run downloads 6 GB into .tools/smollm3.
With the same OUT again, it goes on where it stopped.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WEIGHTS = ROOT / ".tools/smollm3/Q4_K_M.gguf"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
FILES += [f"model-0000{number}-of-00002.safetensors" for number in (1, 2)]
MAX_OUTPUT = 400
CONTEXT = 16_384
EPISODES_AT_ONCE = 3
"""A CPU writes several replies together much faster than one after another."""


def call(*argv, **options):
    subprocess.run(list(map(str, argv)), check=True, **options)


def fetch_weights(programs):
    work = WEIGHTS.with_name("conversion")
    call(sys.executable, "-m", "venv", work)
    call(work / "bin/pip", "install", "--quiet", "gguf", "huggingface_hub", "numpy", "safetensors")
    env = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
    for name in FILES:
        call(
            work / "bin/hf", "download", "HuggingFaceTB/SmolLM3-3B", name, "--local-dir", work / "in", env=env
        )
    call(work / "bin/python", ROOT / "tools/smollm_to_gguf.py", work / "in", work / "whole.gguf", "BF16")
    call(programs / "llama-quantize", work / "whole.gguf", work / "small.gguf", "Q4_K_M")
    (work / "small.gguf").rename(WEIGHTS)
    shutil.rmtree(work)


@contextmanager
def serving(programs, slots, log):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # A bench's recorded replies belong to a URL, so a second run takes the first one's port.
    kept = log.with_name("port")
    port = int(kept.read_text()) if kept.exists() else port
    kept.write_text(str(port))
    argv = [programs / "llama-server", "--model", WEIGHTS, "--host", "127.0.0.1", "--port", port]
    argv += ["--ctx-size", CONTEXT * slots, "--parallel", slots, "--threads", os.cpu_count()]
    argv += ["--reasoning", "off"]
    argv += ["--temp", 0.6, "--top-p", 0.95, "--seed", 1]  # As the model's makers advise. The bench sends 0.
    with log.open("wb") as file:
        server = subprocess.Popen(list(map(str, argv)), stdout=file, stderr=file)
    try:
        while not (b"listening" in log.read_bytes() and is_ready(port)):
            if server.poll() is not None:
                sys.exit(f"llama-server did not start. See {log}")
            time.sleep(1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def is_ready(port):
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=10):
        return True
    return False


def main(programs, out, *parts):
    programs, out = Path(programs).resolve(), Path(out).resolve()
    out.mkdir(parents=True, exist_ok=True)
    if not WEIGHTS.exists():
        fetch_weights(programs)
    bench = [sys.executable, "-m", "milepost", "bench", "warehouse", "--horizon", 20, "--seeds", 2]
    bench += ["--runtime", "milepost,skill-state,prompt", "--out", out / "warehouse"]
    bugs = [sys.executable, ROOT / "benchmarks/field/bugs.py"]
    commands = {
        "warehouse": (EPISODES_AT_ONCE, [*bench, "--jobs", EPISODES_AT_ONCE]),
        "bugs": (1, [*bugs, out / "bugs"]),
        "tuning": (1, [*bugs, out / "tuning", "--tuning"]),
    }
    env = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    for slots, argv in map(commands.get, parts or ("warehouse", "bugs")):
        with serving(programs, slots, out / "server.log") as url:
            call(*argv, "--model", "openai:smollm3", "--base-url", url, "--max-output", MAX_OUTPUT, env=env)


if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= {"warehouse", "bugs", "tuning"}:
        sys.exit(__doc__)
    main(*sys.argv[1:])
