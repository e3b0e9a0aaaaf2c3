#!/usr/bin/env bash
# Installs the pinned clients, and runs the tests of this folder with them.
set -euo pipefail
cd "$(dirname "$0")/../.."

# A copy of the lock marks an install that ran to its end.
if ! cmp -s test/clients/{package-lock.json,node_modules/installed.json}; then
  rm -rf test/clients/node_modules
  npm install --prefix test/clients --no-save --ignore-scripts --no-audit --no-fund --loglevel=error
  # Only these two need their install script, which links the program for this system.
  (cd test/clients/node_modules/@anthropic-ai/claude-code && node install.cjs)
  (cd test/clients/node_modules/opencode-ai && node postinstall.mjs)
  cp test/clients/{package-lock.json,node_modules/installed.json}
fi

# opencode would download ripgrep for its search, and Codex brings one.
ripgrep=$(dirname "$(find "$PWD/test/clients/node_modules/@openai" -name rg -type f -print -quit)")
exec scripts/isolated.sh PATH="$PWD/test/clients/node_modules/.bin:$PATH:$ripgrep" node_modules/.bin/vitest run --project clients "$@"
