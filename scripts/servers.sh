#!/usr/bin/env bash
# Installs into .tools each PROGRAM:PACKAGE whose program is missing, if micromamba is there.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PATH:$PWD/.tools/bin"

missing=()
for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
done
((${#missing[@]})) || exit 0

if ! command -v micromamba >/dev/null; then
    echo "Not installed: ${missing[*]}. Put them on PATH, or install micromamba." >&2
    exit 0
fi
echo "Installing ${missing[*]} into .tools" >&2
# npm installs here too, and `micromamba create` refuses a folder that is already there.
mkdir -p .tools/conda-meta
micromamba install --yes --quiet --prefix "$PWD/.tools" --channel conda-forge "${missing[@]}"
