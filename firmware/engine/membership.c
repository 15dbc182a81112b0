/*
 * A group's life. The root pairs its members' openings and gives it a handle, which is the same in
 * every box. It breaks for good when a member has gone and has no entry left to count, and its
 * handle is free once every member that opened it has closed it.
 */
#include "engine_parts.h"
#include "mask.h"

static struct engine_group *create(struct engine *e, unsigned handle, unsigned size)
{
    struct engine_group *g = &e->group[handle];

    __builtin_memset(g, 0, offsetof(struct engine_group, openers) + sizeof g->openers);
    g->state = GROUP_FORMING;
    g->handle = (uint8_t)handle;
    g->size = (uint16_t)size;
    g->fresh = true;
    if (handle >= e->group_top)
        e->group_top = (uint8_t)(handle + 1);
    return g;
}

static void halt(struct engine *e, struct engine_group *g, unsigned state)
{
    engine_table_release(e, g);
    g->state = (uint8_t)state;
    g->awaited = 0;
}

static void destroy(struct engine *e, struct engine_group *g)
{
    halt(e, g, GROUP_FREE);
    g->leaving = 0;
    while (e->group_top > 0 && e->group[e->group_top - 1].state == GROUP_FREE)
        e->group_top--;
}

void engine_forget_groups(struct engine *e)
{
    while (e->group_top > 0)
        destroy(e, &e->group[e->group_top - 1]);
    e->tombstones.count = 0;
}

static void add_member(struct engine_group *g, unsigned port, unsigned member)
{
    if (g->members[port] == 0 || member < g->first[port])
        g->first[port] = (uint16_t)member;
    if (member > g->last[port])
        g->last[port] = (uint16_t)member;
    g->members[port]++;
    g->unclosed[port]++;
    g->branches |= port_bit(port);
}

static void report_scattered(struct engine *e, struct engine_group *g)
{
    if (!g->scattered && !is_root(e))
        engine_send_byte(e, port_bit(e->uplink), MSG_SCATTERED, g->handle);
    g->scattered = true;
}

static void make_ready(struct engine *e, struct engine_group *g)
{
    FOR_EACH_PORT (port, g->branches) {
        unsigned at = g->branch_count++;
        for (; at > 0 && g->first[g->order[at - 1]] > g->first[port]; at--)
            g->order[at] = g->order[at - 1];
        g->order[at] = (uint8_t)port;
        if (g->last[port] - g->first[port] + 1 != g->members[port])
            report_scattered(e, g);
    }
    for (unsigned at = 0; at < g->branch_count; at++)
        g->place[g->order[at]] = (uint8_t)at;
    g->state = GROUP_READY;
    g->awaited = g->branches;
}

void engine_start_job_group(struct engine *e)
{
    struct engine_group *job = create(e, JOB_HANDLE, e->size);

    for (unsigned rank = 0; rank < e->size; rank++)
        if (e->route[rank] != ENGINE_NO_PORT)
            add_member(job, e->route[rank], rank);
    job->opened = e->size;
    make_ready(e, job);
}

void engine_announce_linear(struct engine *e, struct engine_group *g)
{
    g->linear = true;
    engine_send_byte(e, g->branches & e->in_job, MSG_LINEAR, g->handle);
}

/* ---- Breaking and closing ---- */

static void free_everywhere(struct engine *e, struct engine_group *g)
{
    engine_send_byte(e, g->branches & e->in_job & e->boxes, MSG_FREE, g->handle);
    destroy(e, g);
}

/* The members that have yet to open a broken group will not get its handle. */
static void stop_forming(struct engine *e, struct engine_group *g)
{
    struct tombstone tombstone = {.key = g->key,
                                  .missing = (uint16_t)(g->size - g->opened),
                                  .failed_member = g->failed_member,
                                  .status = g->status};

    __builtin_memcpy(tombstone.openers, g->openers, sizeof g->openers);
    /* After a death every opening fails, however it is paired. */
    if (g->status != MEMBER_DEAD)
        tombstones_add(&e->tombstones, tombstone);
    g->closed = (uint16_t)(g->closed + tombstone.missing);
    g->opened = g->size;
}

/* Tells the members once. The news follows the last result down, so it fails no finished round. */
static void announce_broken(struct engine *e, struct engine_group *g, unsigned status,
                            unsigned failed_member)
{
    struct msg_broken broken = {MSG_BROKEN, g->handle, (uint8_t)status, (uint16_t)failed_member};

    if (g->status != MEMBER_ALIVE)
        return;
    g->status = (uint8_t)status;
    g->failed_member = (uint16_t)failed_member;
    if (is_root(e))
        stop_forming(e, g);
    halt(e, g, GROUP_BROKEN);
    engine_send(e, g->branches & e->in_job, &broken, sizeof broken);
}

static void count_out(struct engine *e, struct engine_group *g, unsigned status, unsigned member,
                      unsigned count)
{
    struct msg_quit quit = {{MSG_QUIT, g->handle, (uint8_t)status, (uint16_t)member},
                            (uint16_t)count};

    halt(e, g, GROUP_BROKEN);
    if (engine_pass_up(e, &quit, sizeof quit))
        return;
    announce_broken(e, g, status, member);
    g->closed = (uint16_t)(g->closed + count);
}

static void retire_each(struct engine *e, struct engine_group *g, unsigned ports)
{
    FOR_EACH_PORT (port, g->leaving & ports) {
        count_out(e, g, g->died & port_bit(port) ? MEMBER_DEAD : MEMBER_LEFT, g->first[port],
                  g->unclosed[port]);
        g->unclosed[port] = 0;
        g->leaving &= (uint8_t)~port_bit(port);
    }
}

/* In a broken group no entry counts any more. */
static void settle(struct engine *e, struct engine_group *g)
{
    retire_each(e, g, g->leaving);
    if (is_root(e) && g->closed == g->size && g->handle != JOB_HANDLE)
        free_everywhere(e, g);
}

void engine_retire(struct engine *e, struct engine_group *g, unsigned ports)
{
    /* The dead go first: one of them is better to blame than a node that left. */
    retire_each(e, g, ports & g->died);
    retire_each(e, g, ports);
    settle(e, g);
}

static void leave(struct engine *e, struct engine_group *g, unsigned port, unsigned status)
{
    if (g->unclosed[port] == 0 || g->leaving & port_bit(port))
        return;
    g->leaving |= port_bit(port);
    if (status == MEMBER_DEAD)
        g->died |= port_bit(port);
    if (!(group_entered(g) & port_bit(port)))
        engine_retire(e, g, port_bit(port));
}

void engine_leave_groups(struct engine *e, unsigned port, unsigned status)
{
    for (unsigned handle = 0; handle < e->group_top; handle++)
        if (e->group[handle].state != GROUP_FREE)
            leave(e, &e->group[handle], port, status);
}

static struct engine_group *group_named(struct engine *e, const void *message)
{
    return engine_group(e, ((const struct msg_byte *)message)->value);
}

static bool is_sound(const struct engine_group *g, const struct msg_broken *cause)
{
    return g && cause->member < g->size && cause->status >= MEMBER_LEFT &&
           cause->status <= MEMBER_NO_ROOM;
}

bool engine_on_close(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct engine_group *g = group_named(e, message);

    (void)length;
    if (g)
        leave(e, g, port, MEMBER_LEFT);
    return g != NULL;
}

bool engine_on_quit(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_quit *quit = message;
    struct engine_group *g = group_named(e, message);

    (void)length;
    if (!is_sound(g, &quit->cause) || quit->count > g->unclosed[port])
        return false;
    g->unclosed[port] = (uint16_t)(g->unclosed[port] - quit->count);
    count_out(e, g, quit->cause.status, quit->cause.member, quit->count);
    settle(e, g);
    return true;
}

bool engine_on_broken(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_broken *broken = message;
    struct engine_group *g = group_named(e, message);

    (void)port, (void)length;
    if (!is_sound(g, broken))
        return false;
    announce_broken(e, g, broken->status, broken->member);
    settle(e, g);
    return true;
}

/* The root does not know who the members are, so one of them says that another has gone. */
bool engine_on_check(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_broken *check = message;
    struct engine_group *g = group_named(e, message);

    if (!is_sound(g, check) || g->unclosed[port] == 0)
        return false;
    if (!engine_pass_up(e, check, length) && g->state == GROUP_FORMING &&
        !mask_has(g->openers, check->member))
        announce_broken(e, g, check->status, check->member);
    return true;
}

bool engine_on_free(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct engine_group *g = group_named(e, message);

    (void)port, (void)length;
    if (!g || g->handle == JOB_HANDLE)
        return false;
    free_everywhere(e, g);
    return true;
}

/* ---- Opening ---- */

/* The oldest group with this key that the member has not opened yet. */
static struct engine_group *find_forming(struct engine *e, const struct msg_open *open)
{
    struct engine_group *oldest = NULL;

    for (unsigned handle = 1; handle < e->group_top; handle++) {
        struct engine_group *g = &e->group[handle];
        if (g->state == GROUP_FORMING && g->size == open->size && g->key == open->key &&
            !mask_has(g->openers, open->member) && (!oldest || g->serial < oldest->serial))
            oldest = g;
    }
    return oldest;
}

static struct engine_group *create_forming(struct engine *e, const struct msg_open *open)
{
    unsigned handle = 1;

    while (engine_group(e, handle))
        handle++;
    if (handle == ENGINE_GROUPS) {
        struct tombstone refusal = {
            .key = open->key, .missing = (uint16_t)(open->size - 1), .status = MEMBER_NO_ROOM};
        mask_add(refusal.openers, open->member);
        tombstones_add(&e->tombstones, refusal);
        return NULL;
    }

    struct engine_group *g = create(e, handle, open->size);
    g->key = open->key;
    g->serial = e->groups_made++;
    return g;
}

static void announce_ready(struct engine *e, struct engine_group *g)
{
    engine_send_byte(e, g->branches & e->in_job, MSG_READY, g->handle);
    make_ready(e, g);
}

bool engine_on_open(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_open *open = message;
    struct msg_opened opened = {MSG_OPENED,   open->rank, open->tag,      open->size,
                                open->member, NO_HANDLE,  MEMBER_NO_ROOM, 0};

    if (engine_route(e, open->rank) != port || open->size > e->size || open->member >= open->size)
        return false;
    if (engine_pass_up(e, open, length))
        return true;

    uint16_t failed_member = 0;
    unsigned status = tombstones_take(&e->tombstones, open->key, open->member, &failed_member);
    struct engine_group *g = NULL;
    if (status != MEMBER_ALIVE) {
        opened.status = (uint8_t)status;
        opened.failed_member = failed_member;
    } else if ((g = find_forming(e, open)) || (g = create_forming(e, open))) {
        mask_add(g->openers, open->member);
        g->opened++;
        add_member(g, port, open->member);
        opened.handle = g->handle;
        opened.status = MEMBER_ALIVE;
    }
    engine_send(e, port_bit(port), &opened, sizeof opened);
    if (g && g->opened == g->size)
        announce_ready(e, g);
    return true;
}

bool engine_on_opened(struct engine *e, unsigned port, const void *message, unsigned length)
{
    const struct msg_opened *opened = message;

    if (opened->handle == NO_HANDLE)
        return engine_to_rank(e, port, message, length);
    if (opened->handle == JOB_HANDLE || opened->handle >= ENGINE_GROUPS || opened->size > e->size)
        return false;

    struct engine_group *g = engine_group(e, opened->handle);
    if (!g)
        g = create(e, opened->handle, opened->size);
    if (opened->member >= g->size || (g->state != GROUP_FORMING && g->state != GROUP_BROKEN))
        return false;

    unsigned branch = engine_route(e, opened->rank);
    if (branch == ENGINE_NO_PORT) {
        count_out(e, g, MEMBER_DEAD, opened->member, 1); /* it went while it was waiting for this */
        return true;
    }
    add_member(g, branch, opened->member);
    engine_send(e, port_bit(branch), opened, length);
    return true;
}

bool engine_on_ready(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct engine_group *g = group_named(e, message);

    (void)port, (void)length;
    if (g && g->state == GROUP_FORMING && g->branches)
        announce_ready(e, g);
    return g != NULL;
}

bool engine_on_scattered(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct engine_group *g = group_named(e, message);

    (void)port, (void)length;
    if (g)
        report_scattered(e, g);
    return g != NULL;
}

bool engine_on_linear(struct engine *e, unsigned port, const void *message, unsigned length)
{
    struct engine_group *g = group_named(e, message);

    (void)port, (void)length;
    if (g)
        engine_announce_linear(e, g);
    return g != NULL;
}
