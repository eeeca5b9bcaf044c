#!/bin/sh
# Usage: prerequisites.sh CC CXX LIBRARY...
# Names what building bundle lacks here. Installs nothing.
set -eu

lacking=
for tool in "$1" "$2" pkg-config; do
    command -v "$tool" >/dev/null || lacking="$lacking $tool"
done
shift 2
if ! pkg-config --exists "$@" 2>/dev/null; then
    for library in "$@"; do
        pkg-config --exists "$library" 2>/dev/null || lacking="$lacking $library"
    done
fi
[ -n "$lacking" ] || exit 0

echo "error: building bundle needs:$lacking" >&2
packages=$("$(dirname "$0")/packages.sh" missing build)
if [ -n "$packages" ]; then
    echo "fix: on Debian or Ubuntu, run \`make demo\`, which installs them, or:" >&2
    echo "  sudo apt-get install $packages" >&2
fi
exit 1
