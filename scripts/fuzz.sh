#!/bin/sh
# Usage: fuzz.sh BUILD SECONDS
# Runs each fuzzer from its seeds. Inputs that it finds, and its log, stay in BUILD.
set -eu

build=$1
seconds=$2
passed=0
failed=0

for source in tests/fuzz/fuzz_*.c; do
    name=$(basename "$source" .c)
    name=${name#fuzz_}
    corpus=$build/corpus/$name
    log=$build/$name.log
    mkdir -p "$corpus"
    if "$build/fuzz_$name" -seed="${FUZZ_SEED:-1}" -max_total_time="$seconds" -timeout=20 \
        -close_fd_mask=3 -artifact_prefix="$build/$name-" "$corpus" "tests/fuzz/seeds/$name" \
        >"$log" 2>&1; then
        echo "fuzz_$name: $(tail -n 1 "$log")"
        passed=$((passed + 1))
    else
        tail -n 60 "$log"
        echo "fuzz_$name failed; see $log"
        failed=$((failed + 1))
    fi
done

echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
