#!/usr/bin/env bash
# Runs the tests of this folder on Node for Windows, under Wine. WINDOWS_NODE names a node.exe of version 20, as later
# ones abort under Wine 8. Without it, micromamba installs one here.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v wine >/dev/null || ! command -v tmux >/dev/null; then
  echo "This needs Wine and tmux. On Debian: apt-get install wine wine64 tmux" >&2
  exit 1
fi
if [[ -z ${WINDOWS_NODE:-} ]]; then
  WINDOWS_NODE=$PWD/test/windows/node_modules/node/node.exe
  if [[ ! -f $WINDOWS_NODE ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "Set WINDOWS_NODE to the path of a node.exe of version 20, or install micromamba." >&2
      exit 1
    fi
    micromamba create --quiet --yes --prefix "${WINDOWS_NODE%/*}" --platform win-64 --channel conda-forge 'nodejs=20' >/dev/null
  fi
fi

exec scripts/isolated.sh WINDOWS_NODE="$WINDOWS_NODE" node_modules/.bin/vitest run --project windows "$@"
