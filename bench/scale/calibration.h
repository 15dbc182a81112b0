/* What each step of an operation takes, in nanoseconds, as the emulator's waveforms show it. */
#ifndef BENCH_SCALE_CALIBRATION_H
#define BENCH_SCALE_CALIBRATION_H

#include "waveform.h"

enum { CARGOES = CARGO_ACK }; /* those that carry an operation */

/* The end of a cable that clocks it: a node, or a box on its uplink. */
struct initiator_costs {
    int64_t write_byte, read_byte, read_ack;
    int64_t notice; /* from an offer to the start of its read */
};

struct costs {
    struct initiator_costs node, box;
    int64_t take;             /* of a frame that leads to no other */
    int64_t offer;            /* of one frame to one port */
    int64_t load;             /* of a queued message, until its write on the uplink starts */
    int64_t join;             /* of a request that the engine merges into a queued one */
    int64_t split;            /* of each reply beyond the first that one value gives */
    int64_t patience;         /* idle time before a box offers a bare acknowledgement */
    int64_t turn;             /* of a box's loop, when it finds nothing to do */
    int64_t climb[CARGOES];   /* from the end of a frame to the start of the one on the uplink */
    int64_t answer[CARGOES];  /* in the root, from the end of a frame to the offer */
    int64_t descend[CARGOES]; /* from the end of a read on the uplink to the offer */
    int64_t wire_up, wire_root, wire_down; /* a barrier's edge, through a box and a cable */
};

/* The layouts that common.sh emulates: (l), (lll), and (l)l with the second node late. */
enum { CHAIN, FAN, LATE, WAVEFORMS };

struct costs costs_measure(const struct waveform waveforms[WAVEFORMS]);
void costs_print(const struct costs *c);

#endif
