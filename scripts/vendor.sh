#!/usr/bin/env bash
# Refreshes the libraries that the console ships, with their licences. It needs npm.
set -euo pipefail
vendor="$(cd "$(dirname "$0")/.." && pwd)/services/agency_services/gateway/console/static/vendor"
packages=(preact@11.3.0 htm@3.1.1 @dagrejs/dagre@3.1.5 uplot@1.6.32)

work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
npm install --silent --ignore-scripts --prefix "$work" "${packages[@]}"
cd "$work/node_modules"

# Browsers find a module only by its path, and the source maps are not shipped.
copy() { sed -e 's|from"preact"|from"./preact.js"|' -e '/^\/\/# sourceMappingURL=/d' "$1" >"$vendor/$2"; }
copy preact/dist/preact.mjs preact.js
copy preact/hooks/dist/hooks.mjs hooks.js
copy htm/dist/htm.mjs htm.js
copy @dagrejs/dagre/dist/dagre.esm.js dagre.js
copy uplot/dist/uPlot.esm.js uplot.js
copy uplot/dist/uPlot.min.css uplot.css

for name in preact htm @dagrejs/dagre @dagrejs/graphlib uplot; do
    printf '%s %s\n\n' "$name" "$(node -p "require('./$name/package.json').version")"
    cat "$name"/LICENSE*
    printf '\n\n'
done >"$vendor/LICENSES.txt"
