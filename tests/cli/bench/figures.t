#!/bin/bash
# papers bench gives exact figures on a rigged clock, and notices each wrong answer. See rigged.c.
. tests/tap.sh
. tests/cli/bench/common.sh
rigged=("$BUILD/tests/papers-rigged" bench -n 2 --seconds 0.001)

RIG=clock to_csv "${rigged[@]}" --ops putget,scan --bytes 8,512
is "the clock's own 30 ns are in no median, p99 or worst" \
    "0.1160,0.1160,0.1160 1.1240,1.1240,1.1240" "$(cells 4-6 ^putget)"
is "the skew is the gap between the nodes' releases" 0.2500 "$(cells 7 ^putget)"
is "send, wait for others, box and receive" 0.0400,0.1950,0.2600,0.1000 "$(cells 8-11 ^putget)"
is "the start-up and per-byte costs" 0.1000,2.0000 "$(cells 12,13 ^putget)"
is "p99 and worst are single calls, on the slowest node" 3.0000,9.0000 "$(cells 5,6 ^scan,8,)"

RIG=reduce expect "one wrong bit in one call" 1 'reduce of 64 bytes, box, rank 1: wrong answer' \
    "${rigged[@]}" --ops reduce --bytes 64
RIG=fetchadd expect "a lost addition" 1 'fetchadd .*wrong answer' "${rigged[@]}" --ops fetchadd
RIG=barrier expect "a barrier that lets a node through" 1 'barrier .*wrong answer' \
    "${rigged[@]}" --ops barrier
expect "unrigged, all three are right" 0 '^fetchadd' "${rigged[@]}" --ops reduce,barrier,fetchadd --bytes 64
done_testing
