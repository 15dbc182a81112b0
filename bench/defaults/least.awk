# Merges the profiles of several runs: the first one's head, and each rule at its least.
/^papers-profile/ { profiles++ }
/^# From papers tune/ { $0 = "# Measured by papers tune " options (runs > 1 ? "; the least of " runs " runs." : ".") }
!/^MPI_/ { if (profiles == 1) print; next }

{
    rule = $1 " " $2
    bytes = $3 == "never" ? 0 : $3 == "always" ? 2 ^ 24 : $3 + 0
    if (!(rule in least)) order[++rules] = rule
    else if (bytes >= least[rule]) next
    least[rule] = bytes
    line[rule] = $0
}

END { for (i = 1; i <= rules; i++) print line[order[i]] }
