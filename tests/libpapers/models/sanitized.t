#!/bin/bash
# suite: sanitized
# limit: 600
. tests/tap.sh

for kind in asan tsan; do
    MODELS_ROUNDS=100 MODELS_NODE=$BUILD/$kind/tests/models_node \
        subtest "the models under $kind" tests/libpapers/models/models.t
done
done_testing
