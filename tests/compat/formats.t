#!/bin/bash
# Release 0.1.0 wrote the files beside this one, from a run of tests/libpapers/trace/trace_node.c and one of
# papers bench. Only the names of the host and the kernel were changed. They must open whole.
. tests/tap.sh
cd tests/compat || exit

without_fits() { grep -v startup_us "$@"; }
rules() { sed 's/ *#.*//; /^$/d' "$@" | xargs; }

check "a trace gives the summary that came with it" cmp trace.json.txt <(papers trace trace.json)
expect "and is replayed on the costs of its day" 0 '^barrier +4 +4 .* 0\.351$' \
    papers trace --all --costs results.csv trace.json
# The fits are worked out again, from medians that were rounded.
for file in results.csv results.json; do
    check "$file keeps every figure" \
        cmp <(cut -d, -f1-11,14- results.csv) <(papers bench --from $file --csv | cut -d, -f1-11,14-18)
done
check "JSON keeps every fact" \
    cmp <(without_fits results.json) <(papers bench --from results.json --json | without_fits)
check "a profile keeps every rule" \
    test "$(rules tuned.profile)" = "$(papers tune --check tuned.profile | rules)"
check "results give the profile that they gave" \
    test "$(rules tuned.profile)" = "$(papers tune --from results.json | rules)"

# It copied any bytes into its JSON.
sed $'s/"core"/"jos\xe9"/' results.json >"$scratch/latin.json"
expect "results that are not UTF-8 open" 0 '"jos\?"' papers bench --from "$scratch/latin.json" --json
sed $'s/"shm"/"shm\xc3"/' trace.json >"$scratch/latin.json"
expect "so does such a trace" 0 '^10 calls by 2 ranks on shm\?,' papers trace "$scratch/latin.json"

# Only users' scripts read an emulator's report.
names() { sed '/^format=/!s/=.*//' "$@"; }
PAPERS_EMU_REPORT=$scratch/report papers run --box emu -n 2 "$BUILD/examples/hello" >/dev/null
has_every_name() { ! names emulator-report.txt | grep -qvxFf <(names "$scratch/report"); }
check "an emulator's report keeps its format and every figure's name" eventually has_every_name
done_testing
