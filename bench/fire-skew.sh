#!/bin/bash
# fire-skew.sh [NODES]: the spread of a command's start on shm, under `papers fire` and after
# `papers barrier &&`. The command is date, and its start is the time that it prints.
# shellcheck disable=SC2016 # the nodes' own shells expand these
set -euo pipefail
PATH=$(realpath "${BUILD:-build}/bin"):$PATH
export PAPERS_BOX=shm LC_ALL=C
nodes=${1:-2} rounds=50 passes=3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Reads the nodes' times, a line each, and prints each round's spread in microseconds.
spreads() {
    sort -n | awk -v nodes="$nodes" '{ time = substr($1, 6) / 1000 }
        NR % nodes == 1 { first = time } NR % nodes == 0 { print time - first }'
}

for ((pass = 0; pass < passes; pass++)); do
    papers run -n "$nodes" sh -c 'for round in $(seq "$0"); do
        sleep 0.015; papers barrier && date +%s%N; done' $rounds | spreads >>"$scratch/barrier"
    # A pass in which a node skips a round cannot be paired up, and is run again.
    for ((try = 0; try < 10; try++)); do
        papers run -n "$nodes" papers fire --every 20ms --tolerance 15ms --count $rounds \
            -- date +%s%N >"$scratch/times"
        (($(wc -l <"$scratch/times") != nodes * rounds)) || break
    done
    ((try < 10)) || { echo "fire-skew.sh: the machine is too busy" >&2 && exit 1; }
    spreads <"$scratch/times" >>"$scratch/fire"
done

quantiles() { sort -g "$1" | awk '{ x[NR] = $1 } END { print x[int(NR / 2)], x[int(NR * 0.9)], x[NR] }'; }

echo "The spread of a command's start over $nodes nodes, in us (measured)"
{ quantiles "$scratch/barrier" && quantiles "$scratch/fire"; } | awk '
    BEGIN { printf "%-26s %8s %8s %8s\n", "", "median", "90%", "worst" }
    { printf "%-26s %8.1f %8.1f %8.1f\n", NR == 1 ? "papers barrier && command" : "papers fire -- command", $1, $2, $3
      median[NR] = $1 }
    END { ratio = median[2] / median[1]
          printf "ratio of the medians: %.3f (target: 0.2 or less)\n", ratio; exit ratio > 0.2 }'
