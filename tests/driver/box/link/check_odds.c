/* How often a damaged frame, or a false token, passes its check. */
#include "tests/tap.h"
#include "wired_cluster.h"

#include <string.h>

enum { TRIALS = 1 << 22, EXPECTED = TRIALS >> 16 };

static struct link_window window_at(uint32_t counts)
{
    struct link_window w;

    link_window_start(&w, counts & 0xffff, counts >> 16);
    return w;
}

static bool passes(const struct link_window *w, const struct frame *frame)
{
    return frame_count_is_valid(frame->count) &&
           link_crc(link_window_seed(w, frame), frame, frame_size(frame)) == 0;
}

/* What the far end of that window would send, if it were so many messages behind. */
static struct frame frame_for(const struct link_window *w, unsigned length, unsigned sent_behind,
                              unsigned received_behind)
{
    struct link_window far = {0};
    unsigned seed;

    link_window_start(&far, w->received - sent_behind, w->sent - received_behind);
    struct frame *frame = link_window_add(&far);
    frame_set_length(frame, length);
    for (unsigned i = 0; i < length; i++)
        frame->message[i] = (uint8_t)(mix(w->counts, i) % NOTICE_OPEN);
    frame = link_window_next(&far, &seed);
    frame_seal(frame, seed);
    return *frame;
}

/* Too few would mean that the trial is at fault. */
static void check_odds(uint64_t passed, const char *what)
{
    check(passed >= EXPECTED / 2 && is_within_chance((struct damage_tally){TRIALS, passed}),
          "of %d %s, %llu pass; 1 in 65,536 is %d", TRIALS, what, (unsigned long long)passed,
          EXPECTED);
}

static void test_chance(void)
{
    uint64_t random_frames = 0, low = 0, high = 0, arrivals = 0, idle_arrivals = 0, releases = 0;

    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        uint64_t numbers = mix(trial, 0), bytes = mix(trial, 1);
        struct link_responder box = {.window = window_at((uint32_t)numbers)};
        struct frame frame;

        memcpy(&frame, &bytes, sizeof bytes);
        frame.count = (uint8_t)(FRAME_MIN - 1 + 2 * (trial % 3));
        random_frames += passes(&box.window, &frame);
        low += passes(&box.window, &(struct frame){FRAME_MIN - 1, 0, {0, 0}});
        high += passes(&box.window, &(struct frame){FRAME_MIN - 1, 0xff, {0xff, 0xff}});
        arrivals += link_responder_expects(&box, bytes & 0xffff);
        idle_arrivals += link_responder_expects(&box, 0xffff);
        releases += release_token(box.window.counts) == (bytes & 0xffff);
    }
    check_odds(random_frames, "random frames with a valid count");
    check_odds(low, "frames whose wire sticks low after the count");
    check_odds(high, "whose wire sticks high");
    check_odds(arrivals, "random arrivals");
    check_odds(idle_arrivals, "arrivals from a wire that is stuck high");
    check_odds(releases, "random releases");
}

static void test_tokens(void)
{
    static bool seen[1 << TOKEN_BITS];
    bool distinct = true;

    for (uint32_t count = 0; count <= UINT16_MAX; count++) {
        distinct &= !seen[release_token(count)];
        seen[release_token(count)] = true;
    }
    check(distinct, "no release's token comes again within 65,536 messages");

    distinct = true;
    for (uint64_t trial = 0; trial < 4096; trial++) {
        uint32_t counts = (uint32_t)mix(trial, 2);
        for (uint32_t behind = 1; behind < 64; behind++)
            distinct &=
                arrival_token(counts) != arrival_token(counts - (behind / 8 << 16) - behind % 8);
    }
    check(distinct, "nor is an arrival's right if its node is up to seven messages behind");
}

/* The numbers go round every carry. */
static void test_small_errors(void)
{
    static const unsigned edges[] = {0, 8, 0x100, 0x800, 0x8000, 0x1230};
    enum { PHASES = 8 * LENGTH(edges) };
    uint64_t sound = 0, single = 0, in_control = 0, late = 0;

    for (unsigned i = 0; i < PHASES * PHASES; i++) {
        unsigned up = i / PHASES, down = i % PHASES;
        struct link_window w = window_at((edges[up / 8] + up % 8 - 4) << 16 |
                                         (uint16_t)(edges[down / 8] + down % 8 - 4));
        struct frame good = frame_for(&w, 1 + i % 16, i % 3, i % 5);

        sound += passes(&w, &good);
        for (unsigned bit = 8; bit < 8 * frame_size(&good); bit++) {
            struct frame bad = good;
            ((uint8_t *)&bad)[bit / 8] ^= (uint8_t)(1U << bit % 8);
            single += passes(&w, &bad) && !frame_is_notice(&bad);
        }
        for (unsigned error = 1; error <= UINT8_MAX; error++) {
            struct frame bad = good;
            bad.control ^= (uint8_t)error;
            in_control += passes(&w, &bad);
        }
        for (unsigned behind = 8; behind < 64; behind++) {
            struct frame numbered = frame_for(&w, 2, behind, 0),
                         acknowledging = frame_for(&w, 2, 0, behind);
            late += (uint64_t)passes(&w, &numbered) + passes(&w, &acknowledging);
        }
    }
    check(sound == (uint64_t)PHASES * PHASES,
          "a sound frame passes, even if it is a little behind");
    check(single == 0, "none passes with a flipped bit after its count");
    check(in_control == 0, "nor with any error in its control byte");
    check(late == 0, "nor if either of its numbers is a lap or more behind");
}

int main(void)
{
    check(link_crc(0xffff, "123456789", 9) == 0x29b1, "the CRC is CRC-16/CCITT");
    test_chance();
    test_tokens();
    test_small_errors();
    return done_testing();
}
