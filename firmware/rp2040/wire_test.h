/*
 * For `papers doctor`: a port whose inputs keep moving, and carry nothing sound, blinks what it
 * sees on all three of its outputs. So one working wire each way is enough to name the others.
 *
 * It shows one slot a tick, over and over: WIRE_TEST_GAP slots low; one high; one for each output,
 * with only that one high; and one for each state of its inputs, high if it has seen that state.
 */
#ifndef PAPERS_WIRE_TEST_H
#define PAPERS_WIRE_TEST_H

#include <stdbool.h>
#include <stdint.h>

enum {
    WIRE_TEST_TICK_MS = 20,
    WIRE_TEST_ONSET = 32, /* ticks; longer than a link that finds its rate, or a heartbeat's gap */
    WIRE_TEST_QUIET = 2,  /* ticks that end it */
    WIRE_TEST_GAP = 12,
    WIRE_TEST_OUTPUTS_AT = WIRE_TEST_GAP + 1,
    WIRE_TEST_STATES_AT = WIRE_TEST_OUTPUTS_AT + 3,
    WIRE_TEST_SLOTS = WIRE_TEST_STATES_AT + 8,
};

/* The main loop sets a port's bit as it clears the edge latch of its CS. */
extern uint32_t wire_test_selected;

/* `heard` is whether a good frame or token has come since the last tick. */
void wire_test_tick(unsigned port, bool heard);

#endif
