# shellcheck shell=bash
# TAP for tests written in bash. They run from the project's root, and end with done_testing.

BUILD=${BUILD:-build}
[[ $BUILD == /* ]] || BUILD=$PWD/$BUILD
PATH=$BUILD/bin:$PATH
unset PAPERS_BOX PAPERS_JOB PAPERS_RANK PAPERS_SIZE PAPERS_TIMEOUT PAPERS_SPIN
# With an AMD GPU, a UCX that loads ROCm would leave the shim only barriers.
[[ ! -e /dev/kfd && ! -e /dev/dxg ]] || export UCX_MODULES=^rocm

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

tap_count=0
tap_failures=0

# check NAME COMMAND...: passes if the command does.
check() {
    local name=$1
    shift
    tap_count=$((tap_count + 1))
    if "$@"; then
        echo "ok $tap_count - $name"
    else
        echo "not ok $tap_count - $name"
        tap_failures=$((tap_failures + 1))
        printf '%s\n' "failed: $name" "$*" "last status: ${status-none}" "${output-}" |
            sed 's/^/# /' >&2
    fi
}

# run COMMAND...: sets $output (stdout and stderr) and $status.
run() {
    status=0
    output=$("$@" 2>&1) || status=$?
}

matches() { grep -Eq -- "$2" <<<"$1"; }

ended_with() { [[ $status == "$1" ]] && matches "$output" "$2"; }

# expect NAME STATUS REGEX COMMAND...: passes if the command ends so and prints a matching line.
expect() {
    local name=$1 wanted=$2 pattern=$3
    shift 3
    run "$@"
    check "$name" ended_with "$wanted" "$pattern"
}

# subtest NAME COMMAND...: passes if the command, itself a test, runs to its end and passes.
subtest() { expect "$1" 0 '^1\.\.[1-9]' "${@:2}"; }

# fuzz NAME FUZZER RUNS OPTION...: a seeded run of a libFuzzer program. FUZZ_SCALE lengthens it.
fuzz() {
    local runs=$(($3 * ${FUZZ_SCALE:-1}))
    expect "$1 $runs inputs" 0 "^Done $runs runs" \
        "$BUILD/tests/$2" -seed=1 -runs=$runs -artifact_prefix="$BUILD/tests/" "${@:4}"
}

# with_open_stdin COMMAND...: for Hydra on several hosts. It forwards the end of its input, and dies
# of SIGPIPE if rank 0's host has already finished.
with_open_stdin() {
    [[ -p $scratch/stdin ]] || mkfifo "$scratch/stdin"
    "$@" <>"$scratch/stdin"
}

# eventually COMMAND...: retries for up to 20 s.
eventually() {
    local deadline=$((SECONDS + 20))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.02
    done
}

done_testing() {
    echo "1..$tap_count"
    ((tap_failures == 0))
}
