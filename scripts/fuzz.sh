#!/usr/bin/env bash
# Runs the fuzzer's targets, and stops at the first finding. The corpus stays beside the fuzzer.
# usage: fuzz.sh FUZZER SECONDS JOBS [TARGET ...]
set -euo pipefail

fuzzer=$(realpath "$1")
seconds=$2
jobs=$3
shift 3
mkdir -p "$(dirname "$fuzzer")/corpus"
cd "$(dirname "$fuzzer")/corpus"

# A tensor that is too large is then refused, as under a memory cap. Files are synced, so they go to
# memory. Each input may take 30 s, since a model may rightly ask for a large product.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=128:handle_abort=1:quarantine_size_mb=32:malloc_context_size=2
export TMPDIR=/dev/shm
"$fuzzer" --seeds

run() {
  if TARGET=$1 "$fuzzer" "$1" -max_total_time="$seconds" -timeout=30 -malloc_limit_mb=1000000 \
    -close_fd_mask=3 -artifact_prefix="$1-" 2> "$1.log"; then
    echo "$1: $(tail -n 1 "$1.log")"
  else
    echo "$1 has found a fault. See $PWD/$1.log, and keep the input in tests/fuzz/findings/$1."
    exit 255
  fi
}
export -f run
export fuzzer seconds

mapfile -t targets < <("$fuzzer" --list)
for name in "$@"; do
  [[ " ${targets[*]} " == *" $name "* ]] && continue
  echo "There is no target '$name'. There are: ${targets[*]}" >&2
  exit 2
done
(($# == 0)) || targets=("$@")
# shellcheck disable=SC2016  # The inner shell expands it.
printf '%s\n' "${targets[@]}" | xargs --max-procs "$jobs" --max-args 1 bash -c 'run "$0"'
