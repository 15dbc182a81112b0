/* A tree of engines joined by in-memory cables, with a transport for each node. */
#ifndef TESTS_FIRMWARE_ENGINE_CLUSTER_H
#define TESTS_FIRMWARE_ENGINE_CLUSTER_H

#include "driver/box/client/transport.h"
#include "engine/engine.h"

struct board {
    struct engine engine;
    struct board *parent;
    unsigned parent_port;
    bool plugged; /* its uplink */
    struct board *child[ENGINE_PORTS];
    struct cable *cable[ENGINE_PORTS];
};

/* A node's end. */
struct cable {
    struct transport transport;
    struct cluster *cluster;
    struct board *board;
    unsigned port;
    bool live;
};

struct cluster {
    int node_count, board_count;
    struct cable *cables;  /* in the order that gives ranks */
    struct board **boards; /* the root first */
    uint64_t random;
    uint64_t activity; /* counts messages */
    struct {
        unsigned countdown; /* in messages, on any cable */
        uint8_t at, flips;
    } damage;

    /* Other cables may take the place of those in memory. */
    void *cabling;
    struct transport *(*connect)(struct cluster *c, int node);
    void (*step)(struct cluster *c, unsigned percent);
};

struct cluster *cluster_new(int nodes, uint64_t seed);
void cluster_free(struct cluster *c);
unsigned cluster_random(struct cluster *c, unsigned choices);

struct transport *cluster_connect(struct cluster *c, int node);

/* The box sees the node's port go down, and the node's transport fails. */
void cluster_cut(struct cluster *c, int node);

/* Makes a box receive a message on a port, or send one that its engine never meant to. */
void cluster_inject(struct board *b, unsigned port, const uint8_t *message, unsigned length);
void cluster_forge(struct board *b, unsigned port, const uint8_t *message, unsigned length);

void cluster_plug(struct board *b, bool plugged);
void cluster_reset(struct board *b);

/* Each cable between boxes carries one message each way, with this chance in a hundred. */
void cluster_step(struct cluster *c, unsigned percent);
void cluster_settle(struct cluster *c);

#endif
