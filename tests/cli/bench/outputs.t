#!/bin/bash
# No output option destroys an input, and a failure leaves the earlier output.
. tests/tap.sh
cp tests/compat/results.csv "$scratch/a.csv"
cd "$scratch" || exit
cp a.csv original
ln a.csv hard.csv
ln -s a.csv soft.csv

for name in a.csv "$PWD/../${PWD##*/}/a.csv" hard.csv soft.csv; do
    expect "tune -o ${name##*/} is refused" 1 'overwrite the input' papers tune --from a.csv -o "$name"
done
expect "so is tune --save" 1 'overwrite the input' papers tune --from a.csv --save soft.csv
expect "and bench --save" 1 'overwrite the input' papers bench --from soft.csv --save a.csv
expect "and -o in the place of --from" 1 'holds results' papers tune -n 2 -o a.csv
check "the results are unharmed" cmp a.csv original
expect "two outputs cannot be one new file" 1 'the same file' \
    papers tune --from a.csv --save new.csv -o ./new.csv

echo old | tee old.json >old.profile
without_room() { (trap '' XFSZ && ulimit -f 0 && "$@"); }
expect "a write that fails is reported" 1 'cannot write old.json: File too large' \
    without_room papers tune --from a.csv --save old.json -o old.profile
expect "so is a run that fails" 1 'no group of 2' papers bench -n 1 --groups 2 --save old.json
check "both leave the old files" test "$(cat old.json old.profile | xargs)" = "old old"
check "and no other" test -z "$(find . -name '.papers*' -o -name new.csv)"

chmod 640 old.profile
ln -s old.profile link.profile
run papers tune --from a.csv -o link.profile
check "an output is replaced through its link, and keeps its mode" \
    test "$(stat -c %a old.profile) $(head -n 1 old.profile)" = "640 papers-profile 1"
echo first >log
papers tune --from a.csv -o /dev/stdout >>log 2>/dev/null
check "/dev/stdout may be appended to" test "$(head -n 2 log | xargs)" = "first papers-profile 1"
done_testing
