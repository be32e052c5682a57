#!/usr/bin/env bash
# Install Ollama and a small model into $OLLAMA_TEST_CACHE, for `pytest -m real`. Safe to run again.
# Needs micromamba, and huggingface_hub in `python`. It starts no server: each test run has its own.
set -euo pipefail

cache=${OLLAMA_TEST_CACHE:?Set OLLAMA_TEST_CACHE to a folder with 1 GB free.}
ollama='ollama=0.24.0=cpu*'
model=HuggingFaceTB/SmolLM2-135M-Instruct

if [ "$(cat "$cache/installed" 2>/dev/null)" = "$ollama $model" ]; then
    exit 0
fi

mkdir -p "$cache"
rm -rf "$cache/installed" "$cache/ollama" "$cache/weights"
micromamba create --quiet --yes --prefix "$cache/ollama" --override-channels --channel conda-forge "$ollama"
python - "$model" "$cache/weights" <<'PYTHON'
import sys

from huggingface_hub import snapshot_download

snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=["*.json", "merges.txt", "model.safetensors"])
PYTHON
echo "$ollama $model" >"$cache/installed"
