#!/usr/bin/env bash
# Fails if the protos break the newest release, or else the point where this branch left main.
set -euo pipefail
cd "$(dirname "$0")/.."

release=$(git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null || true)
fork=$(git merge-base HEAD origin/main 2>/dev/null || true)
for base in $release $fork; do
    if git cat-file -e "$base:buf.yaml" 2>/dev/null; then
        echo "buf breaking: comparing with $base"
        earlier=$(mktemp -d)
        trap 'rm -r "$earlier"' EXIT
        git archive "$base" buf.yaml protos | tar -x -C "$earlier"
        buf breaking --against "$earlier"
        exit
    fi
done
echo "buf breaking: SKIPPED, as neither a release tag nor origin/main holds protos to compare with"
