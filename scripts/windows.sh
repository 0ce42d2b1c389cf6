#!/usr/bin/env bash
# Installs a Windows Python with Agency's libraries into .windows, to run this checkout under Wine.
# It needs micromamba, and Debian's wine, wine64 and binutils-mingw-w64-x86-64.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD/.windows
libraries=$root/python/Lib/site-packages
cmp --silent pyproject.toml "$root/installed" && exit 0

rm -rf "$root"
# The same version as here, so that the bytecode which pip compiles is of use there.
version=$(.venv/bin/python -c 'import sys; print(*sys.version_info[:2], sep=".")')
micromamba create --yes --quiet --prefix "$root/python" --platform win-64 --channel conda-forge \
    "python=$version" >/dev/null
# pip reads environment markers for this machine, so Windows' own needs are named.
.venv/bin/python -m pip install --quiet --platform win_amd64 --only-binary=:all: --upgrade \
    --target "$libraries" . tzdata colorama 2> >(grep -v '^WARNING' >&2)
for package in sdk/agency */agency_*; do
    rm -rf "${libraries:?}/${package#*/}"
    echo "Z:$PWD/${package%/*}"
done >"$libraries/agency.pth"

# Wine 8 lacks a function that wheels made with Rust need.
echo 'EXPORTS ProcessPrng=advapi32.SystemFunction036' >"$root/prng.def"
x86_64-w64-mingw32-ld --shared -e 0 "$root/prng.def" -o "$root/python/bcryptprimitives.dll"
WINEPREFIX=$root/wine WINEDEBUG=-all wine winecfg -v win10 2>/dev/null
cp pyproject.toml "$root/installed"
