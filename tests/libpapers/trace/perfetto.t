#!/bin/bash
# suite: perfetto
# Traces as Perfetto's own trace processor imports them.
# shellcheck disable=SC2016 # perl's variables
. tests/tap.sh

PERFETTO_UI=$(mk/setup/perfetto) || exit
[[ -n $PERFETTO_UI ]] || { echo '1..0 # SKIP it needs micromamba, or PERFETTO_UI' && exit; }

export PAPERS_TRACE=$scratch/trace.json
tracks='slice s join thread_track k on s.track_id = k.id join thread t using (utid)
    join process p using (upid)'
query="
    select 'problem: ' || name from stats where value > 0 and severity != 'info'
    union all select 'overlap at ' || ts from
        (select ts, lag(ts + dur) over (partition by track_id order by ts, dur) as free from slice)
        where ts < free
    union all select distinct 'track: ' || p.name || ', ' || coalesce(t.name, 'thread') from $tracks
    union all select 'slice: ' || p.pid || ' ' || s.name || ' ' || dur || ' ' ||
        extract_arg(s.arg_set_id, 'args.bytes') from $tracks"

calls() {
    perl -MJSON::PP -0777 -ne 'printf "slice: %d %s %.0f %d\n", $_->{pid}, $_->{name},
        1000 * $_->{dur}, $_->{args}{bytes} for grep $_->{ph} eq "X", @{decode_json($_)->{traceEvents}}' \
        <"$PAPERS_TRACE" | sort
}

imported() { node tests/libpapers/trace/perfetto.mjs "$PERFETTO_UI" "$PAPERS_TRACE" "$query" | sort; }

# opens WHAT TRACK COMMAND...
opens() {
    local what=$1 track=$2
    shift 2
    rm -f "$PAPERS_TRACE"
    expect "$what runs" 0 '' "$@"
    imported >"$scratch/imported"
    output=$(grep -E '^(problem|overlap)' "$scratch/imported" | head)
    check "$what: no error, loss or overlap" test -z "$output"
    output=$(diff <(calls) <(grep '^slice' "$scratch/imported") | head)
    check "$what: each of its $(calls | wc -l) calls is a slice" test -z "$output"
    expect "$what: its tracks are named" 0 '^2$' grep -Ec "^track: rank [01], $track$" \
        "$scratch/imported"
}

for box in shm emu; do
    opens "a job on $box" 'posted 2' papers run --box $box -n 2 "$BUILD/tests/overlap"
done
PAPERS_TRACE_LIMIT=2000 opens "an MPI job" thread \
    mpiexec.mpich -n 2 papers mpi "$BUILD/examples/cg-mpich"

run env STUCK_TIMEOUT=1 papers run -n 2 "$BUILD/tests/stuck" 3
query="select 'problem: ' || name from stats where value > 0 and severity != 'info' union all
    select name || ' ' || (dur > 0) from slice where extract_arg(arg_set_id, 'args.outcome') != ''"
check "a call that failed is a slice" test "$(imported)" = "reduce 1"
sed -i 's/^{"ph":"E".*},$//; s/^{"ph":"E".*}$/{"ph":"M","name":"none","pid":1}/' "$PAPERS_TRACE"
check "and so is one that did not end" test "$(imported)" = "reduce 0"

sed -i '/"ph":"X"/s/"ts"/"no"/' "$PAPERS_TRACE"
expect "a damaged trace would be noticed" 0 '^problem' imported
done_testing
