#include "models_node.h"

#include <stdlib.h>

static papers_mailbox_t *make_mailbox(papers_message_fn *handler, void *context)
{
    papers_mailbox_t *mailbox;
    OK(papers_mailbox_alloc(job, handler, context, &mailbox));
    return mailbox;
}

static void fill(unsigned char *data, size_t length, int seed)
{
    for (size_t i = 0; i < length; i++)
        data[i] = (unsigned char)((size_t)seed + i * 7 + i / 256);
}

static void all_pairs(void)
{
    enum { LONGEST = 27 };
    papers_mailbox_t *mailbox = make_mailbox(NULL, NULL);
    unsigned char data[LONGEST], wanted[LONGEST];
    for (int round = 0; round < rounds; round++)
        for (int receiver = 0; receiver < size; receiver++) {
            fill(data, LONGEST, round + 3 * rank + 5 * receiver);
            OK(papers_send(mailbox, receiver, round % 256, data, (size_t)round * 5 % LONGEST));
            random_delay();
        }
    for (int sender = size - 1; sender >= 0; sender--)
        for (int round = 0; round < rounds; round++) {
            papers_envelope_t envelope;
            OK(papers_receive(mailbox, sender, PAPERS_ANY, data, LONGEST, &envelope));
            EQUAL(envelope.sender, sender);
            EQUAL(envelope.tag, round % 256);
            EQUAL(envelope.size, round * 5 % LONGEST);
            fill(wanted, LONGEST, round + 3 * sender + 5 * rank);
            OK(memcmp(data, wanted, envelope.size));
        }
    OK(papers_barrier(job));
    EQUAL(papers_receive_try(mailbox, PAPERS_ANY, PAPERS_ANY, data, LONGEST, NULL), PAPERS_PENDING);
    OK(papers_mailbox_free(mailbox));
}

/* More than the box holds, and with many rounds the longest that there can be. */
static size_t flood_length(void)
{
    return rounds >= 100 ? PAPERS_MAX_MESSAGE : (size_t)papers_signal_window(job) * 8 + 9;
}

/* Both send before either receives. */
static void both_ways_full(void)
{
    static unsigned char data[PAPERS_MAX_MESSAGE], wanted[PAPERS_MAX_MESSAGE];
    papers_mailbox_t *mailbox = make_mailbox(NULL, NULL);
    fill(data, flood_length(), rank);
    OK(papers_send(mailbox, rank ^ 1, 0, data, flood_length()));
    OK(papers_receive(mailbox, rank ^ 1, 0, data, sizeof data, NULL));
    fill(wanted, flood_length(), rank ^ 1);
    OK(memcmp(data, wanted, flood_length()));
    OK(papers_mailbox_free(mailbox));
}

static void reply_at_length(papers_mailbox_t *mailbox, const papers_envelope_t *envelope,
                            const void *data, void *context)
{
    (void)context;
    static unsigned char reply[PAPERS_MAX_MESSAGE];
    fill(reply, flood_length(), *(const int *)data);
    OK(papers_send(mailbox, envelope->sender, envelope->tag, reply, flood_length()));
    FAILS(papers_receive(mailbox, rank, 0, NULL, 0, NULL), PAPERS_ESTATE, "handler");
}

/* Handlers overfill the box with replies: first both at once, then one that is at a barrier. */
static void handlers_reply(void)
{
    static unsigned char data[PAPERS_MAX_MESSAGE], wanted[PAPERS_MAX_MESSAGE];
    papers_mailbox_t *mailbox = make_mailbox(reply_at_length, NULL);
    for (int askers = 2; askers > 0; askers--) {
        if (rank < askers) {
            int seed = 10 * askers + rank;
            OK(papers_send_active(mailbox, rank ^ 1, 9, &seed, sizeof seed));
            OK(papers_receive(mailbox, rank ^ 1, 9, data, sizeof data, NULL));
            fill(wanted, flood_length(), seed);
            OK(memcmp(data, wanted, flood_length()));
        }
        OK(papers_barrier(job));
    }
    OK(papers_mailbox_free(mailbox));
}

static void pass_on(papers_mailbox_t *mailbox, const papers_envelope_t *envelope, const void *data,
                    void *handled)
{
    ++*(int *)handled;
    EQUAL(envelope->sender, (rank + size - 1) % size);
    int hops = *(const int *)data - 1;
    if (hops > 0)
        OK(papers_send_active(mailbox, (rank + 1) % size, 0, &hops, sizeof hops));
}

static void chains_finish(void)
{
    int handled = 0;
    papers_mailbox_t *mailbox = make_mailbox(pass_on, &handled);
    OK(papers_send_active(mailbox, (rank + 1) % size, 0, &rounds, sizeof rounds));
    OK(papers_mailbox_free(mailbox));
    EQUAL(handled, rounds);
}

static void matching_and_errors(void)
{
    papers_mailbox_t *mailbox = make_mailbox(NULL, NULL);
    papers_envelope_t envelope;
    char text[16] = "";
    OK(papers_send(mailbox, rank, 1, "first of two", 13));
    OK(papers_send_active(mailbox, rank, PAPERS_MAX_TAG, "second", 7));
    OK(papers_receive(mailbox, PAPERS_ANY, PAPERS_MAX_TAG, text, sizeof text, NULL));
    OK(strcmp(text, "second"));
    FAILS(papers_receive(mailbox, rank, 1, text, 12, &envelope), PAPERS_ELIMIT, "13 bytes");
    EQUAL(envelope.size, 13);
    OK(papers_receive_try(mailbox, rank, 1, text, 13, NULL));
    OK(strcmp(text, "first of two"));

    FAILS(papers_send(mailbox, size, 0, text, 1), PAPERS_EINVAL, "no rank");
    FAILS(papers_send(mailbox, PAPERS_ANY, 0, text, 1), PAPERS_EINVAL, "no rank");
    FAILS(papers_send(mailbox, 0, PAPERS_MAX_TAG + 1, text, 1), PAPERS_EINVAL, "tag 256");
    FAILS(papers_send(mailbox, 0, 0, text, PAPERS_MAX_MESSAGE + 1), PAPERS_ELIMIT, "limit");
    FAILS(papers_receive(mailbox, -2, 0, text, 1, NULL), PAPERS_EINVAL, "no rank");
    FAILS(papers_receive(NULL, 0, 0, text, 1, NULL), PAPERS_EINVAL, "null");
    OK(papers_set_timeout(job, 0.01));
    EQUAL(papers_receive(mailbox, PAPERS_ANY, PAPERS_ANY, text, 1, NULL), PAPERS_ETIMEDOUT);
    OK(papers_set_timeout(job, PAPERS_FOREVER));
    OK(papers_send(mailbox, rank, 3, "never received", 15));
    OK(papers_mailbox_free(mailbox));
}

static void dead_sender(void)
{
    papers_mailbox_t *mailbox = make_mailbox(NULL, NULL);
    char text[16];
    if (rank == 1) {
        OK(papers_send(mailbox, 0, 0, "my last words", 14));
        die();
    }
    FAILS(papers_receive(mailbox, 1, 5, text, sizeof text, NULL), PAPERS_EDEAD, "rank 1");
    OK(papers_receive(mailbox, 1, 0, text, sizeof text, NULL));
    OK(strcmp(text, "my last words"));
    EQUAL(papers_receive(mailbox, PAPERS_ANY, 0, text, sizeof text, NULL), PAPERS_EDEAD);
    EQUAL(papers_send(mailbox, 1, 0, NULL, 0), PAPERS_EDEAD);
    EQUAL(papers_mailbox_free(mailbox), PAPERS_EDEAD);
}

const struct test_case message_cases[] = {{"messages-pairs", all_pairs},
                                          {"messages-full", both_ways_full},
                                          {"messages-replies", handlers_reply},
                                          {"messages-chains", chains_finish},
                                          {"messages-matching", matching_and_errors},
                                          {"messages-dead", dead_sender},
                                          {0}};
