#!/bin/bash
# suite: rig
# papers fire --rejoin, with several nodes away at once.
# shellcheck source=tests/cli/fire/nodes.sh
. tests/cli/fire/nodes.sh

check_two_deaths
done_testing
