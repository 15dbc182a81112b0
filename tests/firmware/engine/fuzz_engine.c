/*
 * A libFuzzer target. It starts a job on two boxes, then sends the input's messages to any port of
 * either, and to the nodes' clients, or damages real ones, while the nodes run a program. Nothing
 * may crash or loop, and a fresh job must work afterwards.
 */
#include "script.h"

enum { NODES = 5 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_program(struct script *s)
{
    static const int members[] = {4, 0, 2, 1};
    struct team *team = script_team(s, members, LENGTH(members), 0);

    script_all(s, team, DO_OPEN);
    script_step(s, s->job, (struct step){.function = BARRIER});
    script_step(s, s->job, (struct step){SCAN, PAPERS_I32, PAPERS_SUM, 1, 1});
    script_step(s, team, (struct step){ALLTOALL, PAPERS_I64, 0, 2, 1});
    script_step(s, team, (struct step){PUTGET, PAPERS_I32, 0, 1, 1});
    script_step(s, team, (struct step){PUTGET, PAPERS_I32, 0, 1, 2});
    script_step(s, s->job, (struct step){GATHER, PAPERS_I64, 0, 8, 1});
    script_step(s, s->job, (struct step){BCAST, PAPERS_U8, 0, 50, 1});
    script_step(s, s->job, (struct step){MATCH, PAPERS_F32, 0, 1, 1});
    script_all(s, team, DO_CLOSE);
    script_cell(s, 0, PAPERS_FETCH_ADD, 0, 1);
    script_operation(s, s->job, 1, (struct operation){.kind = OPERATION_SIGNAL});
}

/* Each record is a target, a length, and that many bytes. Gives the bytes that it used. */
static size_t play(struct script *s, const uint8_t *data, size_t size)
{
    struct board *board = s->cluster->boards[data[0] >> 3 & 1];
    struct engine *e = &board->engine;
    unsigned port = (data[0] & 7U) % ENGINE_PORTS;
    size_t length = data[1] % (ENGINE_MESSAGE_MAX + 1U);

    switch (data[0] >> 4) {
    case 0:
    case 1:
        script_run_for(s, data[1] % 16);
        return 2;
    case 2:
        engine_port_down(e, port);
        return 2;
    case 3:
        engine_port_up(e, port);
        return 2;
    case 4:
        engine_tick(e, data[1] * 16U);
        return 2;
    case 5:
    case 6:
    case 7:
        s->cluster->damage.countdown = 1 + data[1] / 2U;
        s->cluster->damage.at = data[0] & 15;
        s->cluster->damage.flips = size > 2 ? data[2] : 1;
        for (int turn = 0; turn < 60 && s->cluster->damage.countdown > 0; turn++)
            script_run_for(s, 1);
        return 3;
    default:
        length = length < size - 2 ? length : size - 2;
        if (data[0] >> 4 < 10 && length > 0)
            cluster_forge(board, port, data + 2, (unsigned)length);
        else
            cluster_inject(board, port, data + 2, (unsigned)length);
        return 2 + length;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cluster *c = cluster_new(NODES, 1);
    struct script *s = script_new(c, NODES, false);

    s->percent = 100;
    s->unchecked = true;
    if (size > 0 && data[0] & 1)
        script_run(s);
    add_program(s);
    for (size_t at = 1; at + 2 <= size;)
        at += play(s, data + at, size - at);
    script_run_for(s, 40);
    c->damage.countdown = 0;
    script_free(s);

    /* Unplugging everything is allowed, but switching the boxes off is not. */
    for (int i = 0; i < c->board_count; i++)
        for (unsigned port = 0; port < ENGINE_PORTS; port++)
            engine_port_down(&c->boards[i]->engine, port);
    cluster_plug(c->boards[1], true);
    s = script_new(c, NODES, false);
    s->percent = 100;
    script_step(s, s->job, (struct step){REDUCE, PAPERS_I32, PAPERS_SUM, 1, 1});
    REQUIRE(script_succeeds(s));
    script_free(s);
    cluster_free(c);
    return 0;
}
