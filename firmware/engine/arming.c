/* When the board's wire barrier stands in for the job's barrier, and when it must not. */
#include "engine_parts.h"

static void set_wire(struct engine *e, unsigned ports)
{
    uint8_t type = ports ? MSG_ARM : MSG_DISARM;

    e->wire_ports = (uint8_t)ports;
    e->disarm_asked = false;
    e->wire_waiting = 0;
    engine_send(e, e->in_job, &type, 1);
}

void engine_consider_arming(struct engine *e)
{
    /* A job that keeps sending signals would only be disarmed again. */
    if (e->wire_possible && !e->wire_ports && !e->signalled && !e->group[JOB_HANDLE].leaving)
        set_wire(e, e->group[JOB_HANDLE].branches);
    e->signalled = false;
}

void engine_disarm(struct engine *e)
{
    uint8_t type = MSG_DISARM;

    if (!e->wire_ports || e->disarm_asked)
        return;
    if (engine_pass_up(e, &type, 1))
        e->disarm_asked = true;
    else
        set_wire(e, 0);
}

bool engine_on_arm(struct engine *e, unsigned port, const void *message, unsigned length)
{
    (void)port, (void)message, (void)length;
    if (!e->wire_possible)
        return false;
    set_wire(e, e->group[JOB_HANDLE].branches);
    return true;
}

bool engine_on_disarm(struct engine *e, unsigned port, const void *message, unsigned length)
{
    (void)message, (void)length;
    if (port == e->uplink)
        set_wire(e, 0);
    else
        engine_disarm(e);
    return true;
}

bool engine_on_releases(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct msg_releases answer = *(const struct msg_releases *)message;

    if (engine_route(e, answer.rank) != port)
        return false;
    answer.releases = e->wire_releases;
    return engine_pass_up(e, message, length) || engine_to_rank(e, port, &answer, length);
}

void engine_check_wire(struct engine *e)
{
    struct engine_group *job = &e->group[JOB_HANDLE];

    if (e->wire_ports) {
        /* Some wait on the wire and some in a round, so neither can end. */
        if (e->wire_waiting && group_entered(job))
            engine_disarm(e);
        return;
    }

    /* A live node enters again by message. For one that has gone, its arrival has to do. */
    unsigned gone = job->leaving & job->awaited;
    unsigned arrived = gone & e->wire_waiting;
    e->wire_waiting = 0;
    if (gone != arrived) {
        engine_retire(e, job, gone & ~arrived);
        return;
    }
    FOR_EACH_PORT (port, arrived)
        engine_enter_barrier(e, job, port);
}
