#include "channel.h"

#include "libpapers/internal.h"

#include <stdlib.h>
#include <string.h>

/*
 * A signal's code is PAPERS_SIGNAL_RESERVED, the channel's number, a form and a tag. The forms 0 to
 * 8 are whole frames of that many bytes. A longer frame is a head, whose tag is the frame's size,
 * and then bodies. Its place in the order is that of its last signal.
 */
enum { WORD = 8, FORM_HEAD, FORM_BODY, FORM_SYNC };
enum { FORM_BITS = 4, NUMBER_SHIFT = CHANNEL_TAG_BITS + FORM_BITS };

_Static_assert(PAPERS_MAX_CHANNELS << NUMBER_SHIFT == ~PAPERS_SIGNAL_RESERVED + 1,
               "the channels share out the reserved codes");

struct assembly {
    unsigned char *data;
    size_t size, filled;
};

/* The posted signals of one frame. */
struct pending_frame {
    struct pending_frame *next;
    size_t count;
    bool whole; /* all were posted, and the frame counts as sent */
    papers_request_t *requests[];
};

static uint32_t code_of(const struct channel *channel, uint32_t form, uint32_t tag)
{
    return PAPERS_SIGNAL_RESERVED | (uint32_t)channel->number << NUMBER_SHIFT |
           form << CHANNEL_TAG_BITS | tag;
}

static size_t word_or_less(size_t size)
{
    return size < WORD ? size : WORD;
}

/* ---- Receiving ---- */

/* Adds a signal to a long frame, and says whether that completes it. */
static bool assemble(struct channel *channel, struct assembly *assembly, uint32_t form,
                     uint32_t tag, uint64_t word)
{
    if (form == FORM_HEAD) {
        free(assembly->data);
        *assembly = (struct assembly){.data = malloc(tag), .size = tag};
        if (!assembly->data)
            channel->lost_frame = true;
    }
    size_t size = word_or_less(assembly->size - assembly->filled);
    if (assembly->data)
        memcpy(assembly->data + assembly->filled, &word, size);
    assembly->filled += size;
    return size > 0 && assembly->filled == assembly->size;
}

static void on_signal(const papers_signal_t *signal, void *context)
{
    struct channel *channel = context;
    /* A group that shares no member with this one may be using the same number. */
    int sender = signal->sender < channel->rank_count ? channel->ranks[signal->sender] : -1;
    if (sender < 0)
        return;

    uint32_t form = signal->code >> CHANNEL_TAG_BITS & ((1U << FORM_BITS) - 1);
    uint32_t tag = signal->code & ((1U << CHANNEL_TAG_BITS) - 1);
    if (form <= WORD) {
        channel->deliver(&(struct frame){sender, tag, form, &signal->value}, channel->context);
    } else if (form != FORM_SYNC) {
        struct assembly *assembly = &channel->assemblies[sender];
        if (!assemble(channel, assembly, form, tag, signal->value))
            return;
        if (assembly->data)
            channel->deliver(&(struct frame){sender, tag, assembly->size, assembly->data},
                             channel->context);
        free(assembly->data);
        assembly->data = NULL;
    }
    if (sender == channel->rank)
        channel->came_back++;
}

/* ---- Sending ---- */

static bool is_running(const struct pending_frame *pending)
{
    return pending->count > 0 && pending->requests[pending->count - 1];
}

/* Takes the results of a frame's signals, through papers_test() or papers_wait(). */
static int finish(struct channel *channel, struct pending_frame *pending,
                  int (*complete)(papers_request_t **))
{
    int result = is_running(pending) ? complete(&pending->requests[pending->count - 1]) : 0;
    if (is_running(pending))
        return result;
    /* They end in order, so none of these waits. */
    for (size_t i = 0; i + 1 < pending->count; i++) {
        int earlier = papers_test(&pending->requests[i]);
        result = earlier ? earlier : result;
    }
    /* A frame that lacks a signal never comes back, so nobody may wait for it. */
    if (result && pending->whole)
        channel->came_back++;
    return result;
}

/* Call with the lock held. */
static void keep(struct channel *channel, struct pending_frame *pending)
{
    pending->next = NULL;
    *(channel->oldest ? &channel->newest->next : &channel->oldest) = pending;
    channel->newest = pending;
}

/* Frees the kept frames that have gone out. Handlers run meanwhile, so the lock is let go. */
static int reap(struct channel *channel, int (*complete)(papers_request_t **))
{
    int result = 0;
    pthread_mutex_lock(&channel->lock);
    while (channel->oldest && result == 0) {
        struct pending_frame *pending = channel->oldest;
        channel->oldest = pending->next;
        pthread_mutex_unlock(&channel->lock);
        result = finish(channel, pending, complete);
        pthread_mutex_lock(&channel->lock);
        if (!is_running(pending)) {
            free(pending);
        } else if (channel->oldest) {
            pending->next = channel->oldest;
            channel->oldest = pending;
        } else {
            keep(channel, pending);
        }
    }
    pthread_mutex_unlock(&channel->lock);
    return result == PAPERS_PENDING ? 0 : result;
}

/* A frame that fails half way is never delivered: the sender's next head replaces it. */
static int post(struct channel *channel, struct pending_frame *pending, uint32_t form,
                const struct frame *frame)
{
    size_t offset = 0;
    do {
        uint64_t word = 0;
        if (frame->size)
            memcpy(&word, (const char *)frame->data + offset, word_or_less(frame->size - offset));
        uint32_t tag = form == FORM_HEAD ? (uint32_t)frame->size : frame->tag;
        int error = papers_signal_post(channel->group, code_of(channel, form, tag), word,
                                       &pending->requests[pending->count]);
        if (error)
            return error;
        pending->count++;
        form = FORM_BODY;
        offset += WORD;
    } while (offset < frame->size);
    return 0;
}

struct echo {
    struct channel *channel;
    uint64_t count;
};

static int echoed(void *context)
{
    const struct echo *echo = context;
    return echo->channel->came_back >= echo->count ? 0 : PAPERS_PENDING;
}

static int send_frame(struct channel *channel, uint32_t form, const struct frame *frame)
{
    int error = reap(channel, papers_test);
    if (error)
        return error;
    struct pending_frame *pending =
        calloc(1, sizeof *pending + (frame->size / WORD + 1) * sizeof *pending->requests);
    if (!pending)
        return fault_no_memory();

    pthread_mutex_lock(&channel->lock);
    error = post(channel, pending, form, frame);
    pending->whole = !error;
    channel->sent += pending->whole;
    struct echo echo = {channel, channel->sent};
    bool waits = !error && !papers_in_handler();
    if (!waits)
        keep(channel, pending);
    pthread_mutex_unlock(&channel->lock);
    if (!waits)
        return error;

    error = finish(channel, pending, papers_wait);
    if (is_running(pending)) {
        pthread_mutex_lock(&channel->lock);
        keep(channel, pending);
        pthread_mutex_unlock(&channel->lock);
        return error;
    }
    free(pending);
    if (!error && echoed(&echo) == PAPERS_PENDING)
        error = papers_wait_until(channel->group, echoed, &echo);
    return error ? error : channel_health(channel);
}

int channel_send(struct channel *channel, uint32_t tag, const void *data, size_t size)
{
    if (size > PAPERS_MAX_MESSAGE)
        return fault_set(PAPERS_ELIMIT, "%zu bytes are too many to send at once: the limit is %d",
                         size, PAPERS_MAX_MESSAGE);
    return send_frame(channel, size <= WORD ? (uint32_t)size : FORM_HEAD,
                      &(struct frame){.tag = tag, .size = size, .data = data});
}

/* ---- Waiting ---- */

static int refuse_in_handler(void)
{
    if (papers_in_handler())
        return fault_set(PAPERS_ESTATE, "a handler cannot wait for writes, messages or orders");
    return 0;
}

int channel_sync(struct channel *channel)
{
    int error = refuse_in_handler();
    return error ? error : send_frame(channel, FORM_SYNC, &(struct frame){0});
}

struct watch {
    struct channel *channel;
    int sender;
    int (*condition)(void *);
    void *context;
    bool sender_gone;
};

static int watch_sender(void *context)
{
    struct watch *watch = context;
    int result = watch->condition(watch->context);
    if (result != PAPERS_PENDING)
        return result;
    watch->sender_gone = members_present(watch->channel->group, watch->sender) != 0;
    if (watch->sender_gone)
        return 0;
    result = channel_health(watch->channel);
    return result ? result : PAPERS_PENDING;
}

int channel_wait(struct channel *channel, int sender, int (*condition)(void *), void *context)
{
    int result = condition(context);
    if (result != PAPERS_PENDING)
        return result;
    struct watch watch = {channel, sender, condition, context, false};
    result = refuse_in_handler();
    if (!result)
        result = papers_wait_until(channel->group, watch_sender, &watch);
    if (!watch.sender_gone)
        return result;

    /* The news of its going can overtake its last frames. */
    result = channel_sync(channel);
    if (!result)
        result = condition(context);
    return result == PAPERS_PENDING ? members_present(channel->group, sender) : result;
}

/* ---- Opening and closing ---- */

/* This process's channels. It may hold several nodes, which their job ranks tell apart. */
static struct channel *open_channels;
static pthread_mutex_t open_channels_lock = PTHREAD_MUTEX_INITIALIZER;

/* Call with open_channels_lock held. */
static uint32_t numbers_taken(int job_rank)
{
    uint32_t taken = 0;
    for (const struct channel *other = open_channels; other; other = other->next_open)
        if (other->job_rank == job_rank)
            taken |= UINT32_C(1) << other->number;
    return taken;
}

static int set_handler(struct channel *channel, papers_handler_fn *handler)
{
    uint32_t first = code_of(channel, 0, 0);
    return papers_signal_handle(channel->group, first, first + ((1U << NUMBER_SHIFT) - 1), handler,
                                channel);
}

static void release_number(struct channel *channel)
{
    if (channel->number < 0)
        return;
    set_handler(channel, NULL);
    pthread_mutex_lock(&open_channels_lock);
    struct channel **link = &open_channels;
    while (*link != channel)
        link = &(*link)->next_open;
    *link = channel->next_open;
    pthread_mutex_unlock(&open_channels_lock);
    channel->number = -1;
}

/* PAPERS_PENDING if another thread has just taken the number. */
static int claim_number(struct channel *channel, int number)
{
    pthread_mutex_lock(&open_channels_lock);
    bool available = !(numbers_taken(channel->job_rank) >> number & 1);
    if (available) {
        channel->number = number;
        channel->next_open = open_channels;
        open_channels = channel;
    }
    pthread_mutex_unlock(&open_channels_lock);
    return available ? set_handler(channel, on_signal) : PAPERS_PENDING;
}

/* Collective. Listens on a number that is free on all members; PAPERS_PENDING asks for a retry. */
static int agree_on_number(struct channel *channel)
{
    pthread_mutex_lock(&open_channels_lock);
    uint32_t taken = numbers_taken(channel->job_rank);
    pthread_mutex_unlock(&open_channels_lock);
    int error = BLOCKING(channel->group, papers_reduce_one(channel->group, &taken, PAPERS_OR));
    /* The poll drops what members sent on this number in other groups, before now. */
    if (error || (error = papers_signal_poll(channel->group, NULL)))
        return error;
    if (taken == UINT32_MAX)
        return fault_set(PAPERS_ELIMIT,
                         "the nodes have no room for another shared object, mailbox or control: "
                         "the limit is %d",
                         PAPERS_MAX_CHANNELS);

    int claim = claim_number(channel, __builtin_ctz(~taken));
    uint8_t outcomes = (claim < 0) << 1 | (claim == PAPERS_PENDING);
    error = BLOCKING(channel->group, papers_reduce_one(channel->group, &outcomes, PAPERS_OR));
    if (error || !outcomes)
        return error;
    release_number(channel);
    return outcomes > 1 ? fault_set(PAPERS_ELIMIT, "a node has too many signal handlers")
                        : PAPERS_PENDING;
}

static bool list_members(struct channel *channel)
{
    int size = papers_size(channel->group);
    channel->rank_count = 1;
    for (int rank = 0; rank < size; rank++)
        if (papers_job_rank(channel->group, rank) >= channel->rank_count)
            channel->rank_count = papers_job_rank(channel->group, rank) + 1;
    channel->ranks = malloc((size_t)channel->rank_count * sizeof *channel->ranks);
    channel->assemblies = calloc((size_t)channel->rank_count, sizeof *channel->assemblies);
    if (!channel->ranks || !channel->assemblies)
        return false;
    memset(channel->ranks, -1, (size_t)channel->rank_count * sizeof *channel->ranks);
    for (int rank = 0; rank < size; rank++)
        channel->ranks[papers_job_rank(channel->group, rank)] = rank;
    return true;
}

int channel_open(struct channel *channel, papers_t *group, frame_fn *deliver, void *context)
{
    channel->group = group;
    channel->deliver = deliver;
    channel->context = context;
    channel->number = -1;
    channel->rank = papers_rank(group);
    channel->job_rank = papers_job_rank(group, channel->rank);
    pthread_mutex_init(&channel->lock, NULL);

    int result = members_agree(group, list_members(channel), 0, 0, "what to allocate");
    if (!result)
        do
            result = agree_on_number(channel);
        while (result == PAPERS_PENDING);
    if (result)
        channel_abandon(channel);
    return result;
}

void channel_abandon(struct channel *channel)
{
    release_number(channel);
    /* Requests that are still running go with their group. */
    while (channel->oldest) {
        struct pending_frame *pending = channel->oldest;
        channel->oldest = pending->next;
        free(pending);
    }
    for (int rank = 0; channel->assemblies && rank < channel->rank_count; rank++)
        free(channel->assemblies[rank].data);
    free(channel->assemblies);
    free(channel->ranks);
    pthread_mutex_destroy(&channel->lock);
}

/* Collective. Repeats until a round in which no member has sent anything new. */
static int settle(struct channel *channel, struct fault *unsent)
{
    int error = 0;
    for (int busy = 1; busy && !error;) {
        pthread_mutex_lock(&channel->lock);
        busy = channel->sent != channel->settled;
        channel->settled = channel->sent;
        pthread_mutex_unlock(&channel->lock);
        error = reap(channel, papers_wait);
        if (error == PAPERS_EBUSY) {
            /* That frame is lost, but the others are waiting for this node all the same. */
            *unsent = *fault_latest();
            busy = 1;
        } else if (error) {
            return group_give_up(channel->group, error);
        }
        error = BLOCKING(channel->group, papers_any(channel->group, busy, &busy));
        if (!error)
            error = papers_signal_poll(channel->group, NULL);
    }
    return error;
}

int channel_close(struct channel *channel)
{
    struct fault unsent = {0};
    int error = settle(channel, &unsent);
    release_number(channel);
    /*
     * Nobody may use the number again while a member still listens on it. papers_barrier() would
     * resume a barrier of the caller's that has timed out.
     */
    if (!error)
        error = BLOCKING(channel->group, papers_any(channel->group, 0, &(int){0}));
    if (!error)
        error = unsent.code ? fault_restore(&unsent) : channel_health(channel);
    channel_abandon(channel);
    return error;
}
