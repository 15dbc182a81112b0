# shellcheck shell=bash
# Shared by the tests of papers-music, which then run in their scratch folder.
# shellcheck source=tests/tap.sh
. tests/tap.sh

PATH=$PATH:$BUILD/tests
cd "$scratch" || exit

# The tests listen for the plain tone, unless they name the real program.
mkdir bin
printf '#!/bin/sh\nexec "%s" --tone "$@"\n' "$BUILD/bin/papers-music" >bin/papers-music
chmod +x bin/papers-music
PATH=$scratch/bin:$PATH

# ALSA sees only the devices that a test defines, so nothing reaches a real card.
export ALSA_CONFIG_PATH=$scratch/alsa.conf
: >"$ALSA_CONFIG_PATH"

# write_midi FILE [START_MS:LENGTH_MS:KEY[:CHANNEL] | TIME_MS=HEX]...
# A channel counts from 0, and HEX is any message. What happens at one time keeps its order.
write_midi() {
    perl -e '
        my @events = sort { $a->[0] <=> $b->[0] } map {
            my ($start, $length, $key, $channel) = split /[:=]/;
            /=/ ? [$start, pack "H*", $length] : (
                [$start, pack "C3", 0x90 + $channel, $key, 100],
                [$start + $length, pack "C3", 0x90 + $channel, $key, 0])
        } @ARGV;
        my ($track, $now) = ("", 0);
        for (@events) {
            $track .= pack "wa*", $_->[0] - $now, $_->[1];
            $now = $_->[0];
        }
        print pack "a4Nn3 a4N/a*", "MThd", 6, 0, 1, 500, "MTrk", "$track\0\xff\x2f\0";
    ' "${@:2}" >"$1"
}

# column NUMBER LOG: one field of every note.
column() { tail -n +2 "$2" | cut -d, -f"$1"; }

same() { [[ $1 == "$2" ]]; }

# holds EXPRESSION: passes if awk finds it true.
holds() { awk "BEGIN { exit !($1) }"; }

median() { sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'; }

# skew median|worst: that figure from $output, in microseconds.
skew() { sed -n "s/^skew between nodes:.* $1 \([0-9.]*\) us.*/\1/p" <<<"$output"; }
