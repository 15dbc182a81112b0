#!/bin/bash
# Results as spreadsheets, scripts and people save them.
# shellcheck disable=SC2016 # Perl's variables
. tests/tap.sh
. tests/cli/bench/common.sh
cd "$scratch" || exit

# reads NAME "BYTES,MEDIAN,PATH..." LINE...
reads() {
    printf '%s\n' "${@:3}" >in
    to_csv papers bench --from in
    is "$1" "$2" "$(cells 2,4,15)"
}

# refused NAME MESSAGE LINE...
refused() {
    printf '%s\n' "${@:3}" >in
    expect "$1" 1 "$2" papers bench --from in
}

head=op,bytes,nodes,median_us
semi=${head//,/;}
both="0,0.5000,box 8,3.2500,box"
reads "decimal commas in quotes" "$both" $head 'any,0,2,"0,5"' 'scan,8,2,"3,25"'
reads "and between tabs" "$both" "${head//,/$'\t'}" $'any\t0\t2\t0,5' $'scan\t8\t2\t3,25'
reads "an empty cell between tabs" "8,3.0000,mpi" $'note\top\tbytes\tnodes\tx\tmedian_us\tpath' \
    $'\tscan\t8\t2\t\t3\tmpi'
reads "a later row shows that points part thousands" "4096,1250.0000,box 8,3.2500,box" \
    "$semi" 'scan;4.096;2;1.250' 'scan;8;2;3,25'
reads "or that commas do" "4096,1250.0000,box 8,3.2500,box" $head 'scan,"4,096",2,"1,250"' scan,8,2,3.25
reads "other spellings" "65536,1250.5000,box 8,1500.0000,box" "$semi;p99_us" \
    $'scan;65\xc2\xa0536;2;1\'250,5;NA' 'scan;8,0;2;1,5E+03;-'
reads "three decimals alone are decimals" "8,1.2500,box" $head scan,8,2,1.250
refused "a point between semicolons could be either" 'line 2: .*"1.250" may be' "$semi" 'scan;8;2;1.250'
refused "so could one between tabs, beside whole numbers" 'line 3: .*"1.250" may be' \
    "${head//,/$'\t'}" $'any\t0\t2\t950' $'scan\t8\t2\t1.250'
refused "a size of 4.096 is not guessed" 'line 2: .*bytes "4.000" may be' $head scan,4.000,2,3.25
refused "nor a number where both marks are decimal" 'line 4: .*may be' \
    "$semi" 'any;0;2;0.5' 'scan;8;2;3,25' 'scan;64;2;1,250'
refused "hexadecimal" 'line 2: bytes must be a number' $head scan,0x10,2,1

reads "a label that starts with #" "$both" "run,$head" '#1,any,0,2,0.5' '# a 5" remark' '#2,scan,8,2,3.25'
printf '%s\n' $head '#any,0,2,0.5' scan,8,2,3.25 >in
expect "a row that is commented out is mentioned" 0 'line 2: .*left out' papers bench --from in
reads "a lone quote within a note" "8,3.0000,mpi" "note,$head,path" '5" lead,scan,8,2,3,mpi'
reads "a note of several lines" "$both" "$head,note" 'any,0,2,0.5,"one,' '' '#two"' scan,8,2,3.25,
refused "after which lines are still counted" 'line 4: median_us' "$head,note" 'any,0,2,0.5,"a' 'b"' scan,8,2,x,
refused "a quote that never ends" 'line 2: a quote' "$head,note" 'any,0,2,0.5,"5 in' scan,8,2,3,
refused "text after a quote" 'line 2: a quote' "$head,note,path" 'any,0,2,0.5,"new" lead,"mpi"'
refused "ditto marks" 'line 2: a lone quote' "$head,note" 'any,0,2,0.5,"' 'scan,8,2,3,"'
reads "titles that name columns" "$both" '"median_us; by op' op,median_us $head any,0,2,0.5 scan,8,2,3.25
reads "two files joined" "$both" $head any,0,2,0.5 $'\xef\xbb\xbfMedian us,Op,Nodes,Bytes' 3.25,scan,2,8
refused "a missing column" 'line 1: the header has no column nodes' op,bytes,median_us scan,8,3
refused "a column twice" 'line 1: .*median_us twice' $head,median_us scan,8,2,3,4
refused "a row cut before its path" 'line 2: it is cut short' $head,p99_us,path scan,8,2,3
refused "a timing that is neither" 'line 2: timing must be' $head,timing scan,8,2,3,emulatd
refused "a path that is none" 'line 2: path must be' $head,path scan,8,2,3,box.
iconv -t UTF-16 in >wide
expect "UTF-16 is named" 1 'UTF-16.*UTF-8' papers bench --from wide
expect "an endless file is refused" 1 'limit is 16 MiB' papers bench --from <(yes)

row='{"op": "any", "bytes": 0, "nodes": 2, "median_us": 5e-1}'
reads "a bare array of rows" "0,0.5000,box" "[$row]"
refused "a remark before JSON" 'other text before' '// rack 2' '{"format": "papers-bench"}'
refused "a key twice" 'duplicate' "[${row%\}}, \"bytes\": 8}]"
refused "two documents" 'line 2: more follows' "{\"results\": [$row]}" "{\"results\": [$row]}"
printf '%s' '{"setup": {"box": "\u00e9\ud83d\ude00\u001b[2J\u009b"}, "results": ['"$row]}" >odd.json
expect "JSON's escapes are decoded, and controls escaped again" 0 '"é😀\\u001b\[2J\\u009b"' \
    papers bench --from odd.json --json
for format in --phases --csv --svg; do
    expect "no control reaches the output of $format" 0 'é😀\??\[2J' papers bench --from odd.json $format
done
refused "or a message" 'not "\?\[2J\?\?"' $head $'scan,8,2,\e[2J\xc2\x9b'
PAPERS_A=$'\xe9' PAPERS_B=$(printf 'é%.0s' {1..200}) papers bench -n 1 --ops any --seconds 0.001 \
    --json >run.json 2>progress
is "what we write is UTF-8, even if it is cut" "? 128" \
    "$(json run.json '$j->{environment}{PAPERS_A}, length $j->{environment}{PAPERS_B}')"

to_csv papers bench -np 2 --box SHM --ops 'Scan, any ' --bytes '8, 1k' --seconds 1ms --timeout 1m \
    --job "typed-$$"
is "options are taken as people type them" "scan,8,2 scan,1024,2 any,0,2" "$(cells 1-3)"
expect "a misspelt operation is put right" 2 'reduse.*reduce|reduce.*reduse' papers bench --ops reduse
expect "a thousands comma is not two sizes" 2 'commas part the sizes' papers tune --bytes 4,096

plain=$BUILD/tests/papers-no-readers
expect "a build without the libraries still times" 0 '^any,' \
    "$plain" bench -n 2 --ops any --seconds 0.001 --csv
expect "and says what reading needs" 1 'install libcsv-dev and libjansson-dev' "$plain" bench --from run.json
done_testing
