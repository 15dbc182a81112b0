# Gives each row of papers bench's CSV a rival: one MPI call on gigabit Ethernet, modelled. A call
# takes a round for each doubling of its ranks. The time of a round is assumed.
BEGIN { round_us = 50; bytes_per_us = 117; print "op,bytes,nodes,median_us,path" }

NR > 1 {
    for (rounds = 0; 2 ^ rounds < $3; rounds++) continue
    moved = $1 ~ /gather|scatter|alltoall/ ? $2 * ($3 - 1) : $2 * rounds
    print $1 "," $2 "," $3 "," $4 ",box"
    print $1 "," $2 "," $3 "," rounds * round_us + moved / bytes_per_us ",mpi"
}
