/*
 * The link's handshake, as in firmware/engine/link/initiator.c and responder.c.
 *
 * Checked: each end is given the other's messages once and in order; the node gives up only if the
 * box was reset; and otherwise nothing stops until every message has arrived. The wires may spoil
 * or swallow a frame in either direction, and the node may time out at any moment, FAULTS times
 * in all. A CRC is taken to catch every spoilt frame.
 *
 * Each BREAK_* macro takes one rule out, so that the test can see the check fail.
 */
#define UP 2
#define DOWN 5
#define WINDOW 3
#define FAULTS 3

mtype = {
    NONE, BAD, MESSAGE, POLL, OPEN, RESUME,        /* frames up */
    TOKEN, ACK, STATUS, LOST, WELCOME, STRANGER,   /* frames down, with MESSAGE */
    READY, AWAITING, BROKEN, CLEARING, SYNCING, FAILED
};

/* The frame that the box has yet to take, and the one on offer. */
mtype up = NONE, down = NONE;
byte up_sequence, up_ack, up_value, down_sequence, down_count, down_value;
bool wedged; /* the port lost an edge, and takes nothing but a break */
byte faults;
bool was_reset;

mtype stage = BROKEN;
byte sent, received, taken, reported;
bool opened, written, poll_due;

mtype debt = LOST;
byte box_received, box_acknowledged, box_sent, box_queued;
bool box_open, in_step;

inline write(kind, sequence, value)
{
    up_sequence = sequence; up_ack = taken % 4; up_value = value;
    if
    :: wedged -> skip
    :: !wedged -> up = kind
    :: !wedged && faults < FAULTS -> faults++; up = BAD
    :: faults < FAULTS -> faults++; wedged = true
    fi
}

inline take_sync()
{
    if
    :: down == WELCOME ->
        if
#ifndef BREAK_RESUME
        :: down_count == sent + 1 -> sent++
#endif
        :: else
        fi;
#ifndef BREAK_RESUME
        assert(down_count == sent);
#endif
        opened = true; written = false; poll_due = true; stage = READY
    :: down == STRANGER -> assert(was_reset); stage = FAILED
    :: else -> stage = BROKEN
    fi
}

inline take_frame()
{
    if
    :: down == ACK && written -> sent++; written = false; stage = READY
    :: down == TOKEN || ((down == MESSAGE || down == STATUS) && down_sequence == received) ->
        if
        :: down_count % 2 != sent % 2 -> assert(written); sent++; written = false
        :: else
        fi;
        if
        :: down != STATUS -> assert(down_value == received && received - taken < WINDOW); received++
        :: else
        fi;
        stage = READY
    :: else -> stage = BROKEN
    fi
}

#define DONE (stage == FAILED || (sent == UP && taken == DOWN && stage == READY))

active proctype node()
{
    do
    :: atomic { DONE -> break }
    :: atomic { stage == BROKEN ->
        /* A frame that came whole before the break may still be taken, hiding the break. */
        if
        :: up != NONE
        :: up = BAD
        fi;
        wedged = false; stage = CLEARING }
    :: atomic { stage != BROKEN && stage != FAILED && down != NONE && up == NONE && !wedged ->
        if
        :: true
        :: faults < FAULTS -> faults++; down = BAD
        fi;
        if
        :: stage == CLEARING -> write((opened -> RESUME : OPEN), 0, received); stage = SYNCING
        :: stage == SYNCING -> take_sync()
        :: else -> take_frame()
        fi;
        down = NONE; down_sequence = 0; down_count = 0; down_value = 0 }
    :: atomic { stage == READY && !written && sent < UP ->
        write(MESSAGE, sent, sent); written = true; poll_due = false; reported = taken;
        stage = AWAITING }
    :: atomic { stage == READY && !written && poll_due ->
        write(POLL, sent, 0); poll_due = false; reported = taken; stage = AWAITING }
    :: atomic { taken < received -> taken++; poll_due = poll_due || taken - reported >= WINDOW }
    :: atomic { stage != BROKEN && stage != FAILED && faults < FAULTS -> faults++; stage = BROKEN }
    :: atomic { timeout && (stage != READY || written) -> stage = BROKEN }
#ifndef BREAK_POLL
    :: atomic { timeout && stage == READY && !written && !poll_due &&
                (box_sent > received || !in_step || wedged) -> poll_due = true }
#endif
    od;
    assert(stage == FAILED || was_reset || box_received == UP)
}

inline take_up()
{
    if
    :: up == OPEN ->
        box_open = true; in_step = true; debt = WELCOME; down = NONE;
        box_received = 0; box_acknowledged = 0; box_sent = 0; box_queued = 0
    :: up == RESUME && box_open ->
        assert(box_acknowledged <= up_value && up_value <= box_queued);
        box_sent = up_value; in_step = true; debt = WELCOME; down = NONE
    :: up == RESUME && !box_open -> debt = STRANGER; down = NONE
#ifdef BREAK_RESUME
    :: (up == MESSAGE || up == POLL) && in_step ->
#else
    :: (up == MESSAGE || up == POLL) && in_step && up_sequence == box_received ->
#endif
        box_acknowledged = box_acknowledged + (up_ack + 4 - box_acknowledged % 4) % 4;
        assert(box_acknowledged <= box_sent);
        if
        :: up == POLL -> debt = STATUS
        :: else -> assert(up_value == box_received); box_received++; debt = ACK
        fi
    :: else -> in_step = false; debt = LOST; down = NONE
    fi;
    up = NONE; up_sequence = 0; up_ack = 0; up_value = 0
}

inline compose()
{
    down_count = box_received; down_sequence = box_sent;
    if
    :: in_step && debt != WELCOME && box_sent < box_queued ->
        if
        :: down = MESSAGE
#ifdef BREAK_TOKEN
        :: down = TOKEN
#else
        :: box_sent == box_acknowledged -> down = TOKEN
#endif
        fi;
        down_value = box_sent; box_sent++
    :: else -> down = debt
    fi;
    debt = NONE
}

active proctype box()
{
end:
    do
    :: atomic { up != NONE -> take_up() }
    :: atomic { in_step && box_queued < DOWN && box_queued - box_acknowledged < WINDOW ->
        box_queued++ }
    :: atomic { down == NONE && (debt != NONE || (in_step && box_sent < box_queued)) -> compose() }
    :: atomic { down != NONE && faults < FAULTS -> faults++; down = NONE } /* noise clocks it out */
    :: atomic { !was_reset && faults < FAULTS ->
        faults++; was_reset = true; box_open = false; in_step = false; wedged = false;
        debt = LOST; up = NONE; down = NONE }
    od
}
