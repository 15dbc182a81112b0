/*
 * A cluster of engines whose cables carry the real link, bit by bit. The box's side follows
 * downlinks.c, barrier.c and uplink.c, and a node's follows cable.c.
 *
 * A witness knows what each end really sent. Damage that passes a check is counted, and ends the
 * job there. So anything else that goes wrong is the link's fault, and no matter of chance.
 */
#ifndef TESTS_DRIVER_BOX_LINK_WIRED_CLUSTER_H
#define TESTS_DRIVER_BOX_LINK_WIRED_CLUSTER_H

#include "engine/link/initiator.h"
#include "engine/link/responder.h"
#include "noisy_cable.h"
#include "tests/firmware/engine/script.h"

enum { WIRED_CABLES_MAX = 20 };

struct wired_link {
    struct noisy_cable cable;
    struct transport transport;
    struct link_initiator initiator;
    struct link_responder responder;
    struct wired_cluster *wired;
    struct board *board;
    struct board *child; /* NULL if a node is at the lower end */
    bool up, released;
    uint16_t acknowledged; /* at the broker's last look */
    int64_t looked, used;  /* when that was, and the last transfer */
    uint64_t transfers;
    uint64_t messages; /* that have reached the lower end */
};

/* Of the frames and tokens that came as far as a check. */
struct damage_tally {
    uint64_t corrupted, passed;
};

/* A chance of 1 in 65,536 for each, give or take three standard deviations. */
static inline bool is_within_chance(struct damage_tally tally)
{
    double mean = (double)tally.corrupted / 65536, excess = (double)tally.passed - mean - 1;

    return tally.corrupted > 0 && (excess <= 0 || excess * excess <= 9 * mean);
}

struct wired_cluster {
    struct cluster *cluster;
    int count;
    struct wired_link links[WIRED_CABLES_MAX]; /* the nodes' come first, in order */
    bool bare;
    bool wraps; /* the nodes' numbers start just short of 65,536 */
    struct damage_tally frames, tokens;
    uint64_t quick_releases;
    uint64_t activity; /* the cluster's, at the last step */
    int64_t stalled;   /* for how long no message has moved */
};

struct wired_cluster *wired_cluster_new(int nodes, uint64_t seed);
void wired_cluster_free(struct wired_cluster *w);

static inline bool wired_cluster_was_fooled(const struct wired_cluster *w)
{
    return w->frames.passed || w->tokens.passed;
}

/* As after a loss of power. Nobody is told. */
void wired_cluster_reset(struct wired_cluster *w, struct board *b);

/* Runs the script, with a call of `between` after each turn. False if it hangs, or is fooled. */
bool wired_cluster_run(struct wired_cluster *w, struct script *s,
                       void (*between)(struct wired_cluster *, struct script *));

void wired_link_open(struct wired_link *l);

#endif
