# Reads an emulator's report, and then clock_samples' lines. A node's own clock and its crystal's
# error give the true time of a sample, and so what the root box's clock showed then.
function magnitude(x) { return x < 0 ? -x : x }
function larger(a, b) { return a > b ? a : b }

NR == FNR { split($0, pair, "="); report[pair[1]] = pair[2]; next }
{
    ppm = report["node" int($1 / share) ".ppm"]
    error = $4 - $3 * (1e6 + report["box0.ppm"]) / (1e6 + ppm)
    if (!($2 in highest) || error > highest[$2]) highest[$2] = error
    if (!($2 in lowest) || error < lowest[$2]) lowest[$2] = error
    apart = larger(apart, highest[$2] - lowest[$2])
    off = larger(off, magnitude(error))
    bound = larger(bound, $5)
    beyond += magnitude(error) > $5
    drift = larger(drift, magnitude(ppm - report["box0.ppm"]))
    samples++
}
END {
    printf "%d ns apart, %d from the box, bound %d, %d of %d beyond theirs, %d ppm\n",
        apart, off, bound, beyond, samples, drift
}
