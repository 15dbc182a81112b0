# shellcheck shell=bash
# For the tests whose nodes use steps.h.
# shellcheck source=tests/tap.sh
. tests/tap.sh

# afresh: goes to a new folder, for the files by which the nodes keep step.
afresh() { cd "$(mktemp -dp "$scratch")" || exit; }

# job_finishes BOX[/RANKS-A-CABLE] RANKS PROGRAM...
job_finishes() {
    local box=${1%/*} sharing='' launcher=(papers run)
    [[ $1 != */* ]] || sharing=${1#*/}
    [[ $box != mpi ]] || launcher=(mpiexec.mpich)
    afresh
    PAPERS_BOX=$box PAPERS_EMU_SHARE=$sharing run timeout 90 "${launcher[@]}" -n "${@:2}"
    ((status == 0 && $(grep -o finished <<<"$output" | wc -l) == $2))
}

# daemons PATTERN: the processes whose command matches, and that were started for this $PAPERS_JOB.
daemons() {
    local pid
    for pid in $(pgrep -f "$1"); do
        if grep -qszx "PAPERS_JOB=$PAPERS_JOB" "/proc/$pid/environ"; then echo "$pid"; fi
    done
}
no_daemons() { [[ -z $(daemons 'papers-broker|emulator.mjs') ]]; }
