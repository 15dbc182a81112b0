# shellcheck shell=bash disable=SC2154,SC2034
# What the tests of papers bench and papers tune share. CSV under test goes in $scratch/out.

# cells FIELDS [PATTERN]: those columns of the matching rows, on one line, less repeats.
cells() { tail -n +2 "$scratch/out" | grep -E -- "${2-}" | cut -d, -f"$1" | uniq | xargs; }

# is NAME EXPECTED ACTUAL
is() { check "$1" test "$3" = "$2"; }

# json FILE EXPRESSION: prints what Perl makes of the expression, with the document in $j.
json() { perl -MJSON::PP -0777 -ne "\$j = decode_json \$_; print join ' ', $2" "$1"; }

# to_csv COMMAND...
to_csv() { "$@" --csv >"$scratch/out" 2>"$scratch/progress" || sed 's/^/# /' "$scratch/progress" >&2; }

every_op=barrier,any,bcast,putget,reduce,scan,gather,alltoall,fetchadd,signal
every_op=$every_op,exscan,rootreduce,rootgather,scatter,reducescatter,mix
one_core=$(sed -nE 's/^Cpus_allowed_list:\s*([0-9]+).*/\1/p' /proc/self/status)
