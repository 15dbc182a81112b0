/*
 * Go-back-N with the barrier's tokens, as in firmware/engine/link. A transfer may be lost, which is
 * also what a failed check makes of it. The box answers each message, and a message may be the
 * job's barrier. Each BREAK_ macro takes out one rule.
 */
#define MESSAGES 4
#define WINDOW 2
#define LOSSES 3

mtype = { FRAME, EMPTY, TOKEN };

/* The kind, a number, an acknowledgement, and RETRY. A token stands for its two numbers. */
chan up = [1] of { mtype, byte, byte, bool };
chan down = [2] of { mtype, byte, byte, bool };

#define NODE 0
#define BOX 1

byte sent[2], received[2], acknowledged[2], next[2];
bool owes[2], retries[2];
byte losses, barrier = 255;

inline put(end, wire, kind, number) {
    if
    :: wire!kind, number, received[end], retries[end]
    :: losses < LOSSES -> losses++
    fi;
    owes[end] = false;
    retries[end] = false
}

#define has_frame(end) (next[end] != sent[end] || owes[end] || retries[end])

inline transmit(end, wire) {
    if
    :: next[end] != sent[end] -> put(end, wire, FRAME, next[end]); next[end]++
    :: else -> put(end, wire, EMPTY, acknowledged[end])
    fi
}

inline acknowledge(end, count) {
    assert(count <= received[1 - end]);
    acknowledged[end] = (count > acknowledged[end] -> count : acknowledged[end]);
    next[end] = (count > next[end] -> count : next[end])
}

inline deliver(end) {
    assert(number == received[end] && number < sent[1 - end]);
    received[end]++
}

inline take(end) {
    acknowledge(end, ack);
    if
    :: retry -> next[end] = acknowledged[end]; owes[end] = true
    :: else
    fi;
    if
#ifdef BREAK_NUMBER
    :: kind == FRAME -> deliver(end)
#else
    :: kind == FRAME && number == received[end] -> deliver(end)
    :: kind == FRAME && number > received[end] -> retries[end] = true
#endif
    :: else
    fi
}

#define has_room(end) (sent[end] - acknowledged[end] < WINDOW)
#define in_barrier (barrier != 255 && received[NODE] <= barrier)

active proctype node() {
    mtype kind;
    byte number, ack;
    bool retry;

    do
    :: atomic { sent[NODE] < MESSAGES && has_room(NODE) && !in_barrier -> sent[NODE]++ }
    :: atomic {
        sent[NODE] < MESSAGES && has_room(NODE) && !in_barrier && !has_frame(NODE) && nfull(up) ->
        barrier = sent[NODE];
        put(NODE, up, TOKEN, sent[NODE]);
        sent[NODE]++;
        next[NODE]++
    }
    :: atomic { has_frame(NODE) && nfull(up) -> transmit(NODE, up) }
    :: atomic {
        down?kind, number, ack, retry ->
        if
        :: kind == TOKEN && number == received[NODE] -> acknowledge(NODE, barrier + 1); deliver(NODE)
        :: kind == TOKEN && number != received[NODE] -> retries[NODE] = true
        :: else -> take(NODE)
        fi;
        kind = 0; number = 0; ack = 0; retry = false
    }
#ifndef BREAK_ASKING
    :: atomic { timeout && received[NODE] < MESSAGES -> next[NODE] = acknowledged[NODE]; retries[NODE] = true }
#endif
    :: timeout && received[NODE] == MESSAGES -> break
    od
}

active proctype box() {
    mtype kind;
    byte number, ack;
    bool retry;

end:
    do
    :: atomic { sent[BOX] < received[BOX] && has_room(BOX) -> sent[BOX]++ }
    :: atomic {
        sent[BOX] < received[BOX] && sent[BOX] == barrier && has_room(BOX) && !has_frame(BOX) && empty(down) ->
        put(BOX, down, TOKEN, sent[BOX]);
        sent[BOX]++;
        next[BOX]++
    }
    :: atomic { has_frame(BOX) && nfull(down) -> transmit(BOX, down) }
    :: atomic {
        up?kind, number, ack, retry ->
#ifdef BREAK_TOKEN
        ack = (kind == TOKEN -> sent[BOX] : ack);
#endif
        if
        :: kind != TOKEN -> take(BOX)
        :: kind == TOKEN && number == received[BOX] && ack == sent[BOX] -> acknowledge(BOX, sent[BOX]); deliver(BOX)
        :: else -> retries[BOX] = true
        fi;
        kind = 0; number = 0; ack = 0; retry = false
    }
    od
}
