#!/bin/bash
# Result files: reading them, fitting, converting, plotting and comparing.
# shellcheck disable=SC2016 # Perl's variables
. tests/tap.sh
. tests/cli/bench/common.sh
cd "$scratch" || exit

cat >old.csv <<'END'
op,bytes,nodes,median_us,p99_us,box
barrier,0,2,0.5,0.75,"=gpio:<a>&""b"",c"
reduce,8,2,1.08,,
reduce,64,2,1.64,,
reduce,1024,2,11.24,,
bcast,8,2,2,,
bcast,64,2,1,,
END
to_csv papers bench --from old.csv --save old.json --save old.svg
cp out canonical.csv
is "a line is fitted exactly" 1.0000,10.0000 "$(cells 12,13 ^reduce)"
is "a byte never costs less than nothing" 1.2000,0.0000 "$(cells 12,13 ^bcast)"
is "the JSON has the fits, and null for what is unknown" "reduce 1 10 0 bcast 1.2 0 0.4 1" \
    "$(json old.json '(map @$_{qw(op startup_us ns_per_byte misfit)}, @{$j->{fits}}),
        !defined $j->{results}[0]{skew_us}')"
check "JSON and CSV hold the same" cmp canonical.csv <(papers bench --from old.json --csv)
is "a box's name stays text in JSON" '=gpio:<a>&"b",c' "$(json old.json '$j->{setup}{box}')"
check "  in CSV" grep -qF ",\"'=gpio:<a>&\"\"b\"\",c\"," canonical.csv
check "  and in SVG" grep -qF '=gpio:&#60;a&#62;&#38;&#34;b' old.svg
check "the SVG is well formed" xmllint --noout old.svg
is "it has a point for each result" 6 "$(grep -c '<circle.*<title>' old.svg)"
is "which rise with the time, and go right with the size" "1 1" \
    "$(awk -F"'" '/<title>reduce/ { if (x) print ($2 > x && $4 < y); x = $2; y = $4 }' old.svg | xargs)"

printf '\xEF\xBB\xBFMy run;;\r\n\r\nNodes;"OP";Median_us;bytes\r\n2;Reduce;"2,16";8\r\n;;;\r\n2;scan;3;8\r2;barrier;0,25;0' >new.csv
to_csv papers bench --compare old.json new.csv
is "a spreadsheet's CSV compares with JSON" \
    "barrier,0.5000,0.2500,0.5000 reduce,1.0800,2.1600,2.0000 reduce,1.6400,, scan,,3.0000," \
    "$(cells 1,4-6 '^(barrier|scan|reduce,(8|64)),')"
expect "the table ends with the mean" 0 '^Geometric mean of 2 ratios: 1.000$' \
    papers bench --compare old.json new.csv
papers bench --compare --json old.csv new.csv >both.json
is "a comparison as JSON" "1 7 0.5" "$(json both.json '$j->{version}, 0 + @{$j->{results}}, $j->{results}[0]{ratio}')"
sed 's/"box": .*/"box": "usb"/' old.json >usb.json
expect "a change of set-up is shown" 0 '^setup box: .* -> usb$' papers bench --compare old.json usb.json

# refused NAME MESSAGE LINE...
refused() {
    printf '%s\n' "${@:3}" >bad
    expect "$1" 1 "$2" papers bench --compare old.csv bad
}
header=op,bytes,nodes,median_us
refused "a bad number" 'bad, line 3: median_us .*"fast"' $header any,0,2,1 scan,8,2,fast
refused "a comma too many" 'line 2: it has more than' $header scan,1,024,2,1
refused "a missing field" 'line 2: a result needs' $header scan,8,2
refused "a repeated row" 'line 3: .*comes twice' $header scan,8,2,1 scan,8,2,2
refused "a row of totals" 'line 3: there is no operation called "total"' $header any,0,2,1 Total,0,2,1
refused "markup as a name" 'line 2: op must be a short name' $header '<b>,8,2,1'
refused "a later CSV" 'version 2, and this program reads version 1' $header,version scan,8,2,1,2
refused "a later JSON" 'line 2: .*version 2' '{' '"version": 2}'
refused "JSON cut short" 'cut short' "$(head -n 12 old.json)"
refused "another kind of file" 'holds no results' hello
refused "nothing in common" 'in common' $header any,0,2,1
done_testing
