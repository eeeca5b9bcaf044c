#!/bin/sh
# Usage: demo.sh BUILD
# Builds the default image and runs its self-test, on the GPUs if it was built for one of them.
set -eu

bundle=$1/bundle
image=$1/default.tar
target_capability=9.0 # of the H100, which manifests/default.toml names

"$bundle" build manifests/default.toml -o "$image"

if nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    grep -qxF "$target_capability"; then
    exec "$bundle" run "$image"
fi
echo "This machine has no GPU of capability $target_capability: running the checks that need none."
exec "$bundle" run "$image" --no-gpu
