#!/usr/bin/env bash
# Runs a command where other people's programs can reach no network and find no key: with only loopback, a scratch
# home and an empty environment. Arguments of the form NAME=VALUE before the command set variables. Linux only.
set -euo pipefail

# Root needs no user namespace, and without one a sandbox that the command starts can still make its own.
namespaces=(--net)
((EUID == 0)) || namespaces+=(--map-root-user)
if ! unshare "${namespaces[@]}" true || ! command -v ip >/dev/null; then
  echo "This needs Linux, with ip (iproute2) and the right to make a network namespace with unshare." >&2
  exit 1
fi

home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
unshare "${namespaces[@]}" bash -c 'ip link set lo up && exec env -i "$@"' - \
  PATH="$PATH" HOME="$home" LANG=C.UTF-8 ${CI:+CI="$CI"} "$@"
