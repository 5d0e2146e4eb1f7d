#!/usr/bin/env bash
# llama-server, bubblewrap and a tiny real model, in .tools/llama. Run by `./dev tools llama`.
set -euo pipefail

home="$PWD/.tools/llama"
model="$home/smollm2.gguf"
mkdir -p "$home"

# Each step's mark of success comes last, so one that was interrupted is done again.
if [ ! -f "$home/programs/installed" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "./dev tools llama needs micromamba on PATH." >&2
        exit 1
    fi
    packages=('llama.cpp=*=cpu*')
    if [ "$(uname)" = Linux ]; then packages+=(bubblewrap); fi
    rm -rf "$home/programs"
    micromamba create --yes --quiet --prefix "$home/programs" --override-channels --channel conda-forge \
        "${packages[@]}"
    touch "$home/programs/installed"
fi

if [ ! -f "$model" ]; then
    work="$home/conversion"
    .venv/bin/python -m venv --clear "$work"
    "$work/bin/python" -m pip install --quiet --disable-pip-version-check gguf huggingface_hub numpy safetensors
    # One at a time: for several, the client first lists the repository, which a mirror may not serve.
    for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
        HF_HUB_DISABLE_TELEMETRY=1 "$work/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct "$file" \
            --local-dir "$work/weights"
    done
    "$work/bin/python" tools/smollm_to_gguf.py "$work/weights" "$work/model.gguf" Q8_0
    mv "$work/model.gguf" "$model"
    rm -rf "$work"
fi
