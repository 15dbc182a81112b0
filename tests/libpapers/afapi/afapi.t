#!/bin/bash
. tests/tap.sh

node=$BUILD/tests/afapi_node

for size in 1 2 7 64; do
    expect "every call and type, on $size nodes and on parts of them" 0 finished \
        papers run -n "$size" "$node" functions
done
expect "thousands of masks on 4 nodes" 0 finished papers run -n 4 "$node" masks 5000
expect "thousands of masks on 8 nodes" 0 finished papers run -n 8 "$node" masks 2000
expect "masks on more nodes than there are groups" 0 finished papers run -n 40 "$node" masks 60
for size in 12 32 64; do
    expect "one of $size nodes meets the others in turn" 0 finished \
        papers run -n "$size" "$node" star 3
done
expect "masks, under the sanitizers" 0 finished papers run -n 7 "$BUILD/asan/tests/afapi_node" masks 300
expect "a handler gets each fault" 0 finished papers run -n 3 "$BUILD/asan/tests/afapi_node" faults
expect "a mask works again after a call on it has timed out" 0 finished \
    env PAPERS_TIMEOUT=2 papers run -n 3 "$node" late
expect "the default handler prints and exits" 1 'node 0: .*needs one p_bcastPut' "$node" unhandled
expect "65 nodes are refused" 3 'at most 64 nodes' papers run -n 65 "$node" functions
expect "p_init reports a bad variable" 3 PAPERS_SIZE env PAPERS_SIZE=many "$node" functions
done_testing
