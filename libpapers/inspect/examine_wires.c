/* Turns the link's wire test into words and pin numbers. */
#include "examine.h"

#include "driver/box/link/wire_test.h"
#include "engine/link/frame.h"
#include "rp2040/pinmap.h"
#include "wording.h"

#include <string.h>

enum { STATES = sizeof(struct wire_report){0}.seen };

static const struct wire {
    const char *name;
    unsigned pi_gpio, cable_pin, pico_gpio[PINMAP_PORTS];
    bool pulled_high;
} wires[CABLE_WIRES] = {
#define WIRE(way, name)                                                                            \
    [(way)*WIRES_EACH_WAY + PINMAP_BIT_##name] = {                                                 \
        #name,                                                                                     \
        PINMAP_PI_GPIO_##name,                                                                     \
        PINMAP_CABLE_##name,                                                                       \
        {PINMAP_PORT0_##name, PINMAP_PORT1_##name, PINMAP_PORT2_##name, PINMAP_PORT3_##name},      \
        PINMAP_PULL_##name}
    WIRE(0, DATA),  WIRE(0, STROBE), WIRE(0, ARRIVE),
    WIRE(1, REPLY), WIRE(1, ATTN),   WIRE(1, RELEASE),
};

const char *wire_name(unsigned wire)
{
    return wires[wire].name;
}

void wiring_set_pi(struct wiring *wiring, unsigned wire, unsigned gpio)
{
    static const uint8_t header_pins[] = {27, 28, 3,  5,  7,  29, 31, 26, 24, 21, 19, 23, 32, 33,
                                          8,  10, 36, 11, 12, 35, 38, 40, 15, 16, 18, 22, 37, 13};
    wiring->end[wire][0] = '\0';
    if (gpio < sizeof header_pins)
        APPEND(wiring->end[wire], "header pin %u (GPIO%u)", header_pins[gpio], gpio);
    else
        APPEND(wiring->end[wire], "GPIO%u, which is not on the header", gpio);
}

void wiring_set_default(struct wiring *wiring)
{
    for (unsigned wire = 0; wire < CABLE_WIRES; wire++)
        wiring_set_pi(wiring, wire, wires[wire].pi_gpio);
}

static void prescribe_route(const struct wiring *wiring, unsigned wire)
{
    const unsigned *pico = wires[wire].pico_gpio;
    say(CURE, "join %s, by cable pin %u, to the Pico's GP%u, %u, %u or %u (port 0, 1, 2 or 3)",
        wiring->end[wire], wires[wire].cable_pin, pico[0], pico[1], pico[2], pico[3]);
}

static bool may_be_open(const struct wire_finding *finding, unsigned first)
{
    return finding->fault ==
           (wires[first + finding->wire].pulled_high ? WIRE_STUCK_HIGH : WIRE_STUCK_LOW);
}

static void report_stuck(const struct wiring *wiring, unsigned wire, bool high)
{
    bool open = high == wires[wire].pulled_high;
    say(FAULT, "%s, on %s, is %sstuck %s", wires[wire].name, wiring->end[wire],
        open ? "open, or " : "", high ? "high" : "low");
    if (open)
        prescribe_route(wiring, wire);
    say(CURE, "%slook for a short to %s, along cable pin %u", open ? "if it is joined, " : "",
        high ? "3.3 V" : "ground", wires[wire].cable_pin);
}

static void report_pair(const struct wiring *wiring, unsigned one, unsigned other, bool swapped)
{
    say(FAULT, "%s, on %s, and %s, on %s, are %s", wires[one].name, wiring->end[one],
        wires[other].name, wiring->end[other], swapped ? "swapped" : "shorted together");
    if (swapped)
        say(CURE, "exchange the two wires, at one end only");
    else
        say(CURE, "look for a solder bridge or a stray strand between cable pins %u and %u",
            wires[one].cable_pin, wires[other].cable_pin);
}

/* `first` is the first wire of the finding's direction. */
static void report_direction(const struct wiring *wiring, const struct wire_finding *finding,
                             unsigned first)
{
    for (unsigned bit = 0; bit < WIRES_EACH_WAY; bit++) {
        unsigned wire = first + bit;
        if (finding->fault == WIRE_SOUND || (bit != finding->wire && bit != finding->other))
            say(SOUND, "%-7s  %s", wires[wire].name, wiring->end[wire]);
        else if (finding->wire == finding->other)
            report_stuck(wiring, wire, finding->fault == WIRE_STUCK_HIGH);
        else if (bit == finding->wire)
            report_pair(wiring, wire, first + finding->other, finding->fault == WIRE_SWAPPED);
    }
}

/* With several faults in one direction, this still names each wire that does nothing. */
static bool report_dead_wires(const struct wiring *wiring, const uint8_t *seen)
{
    unsigned live = 0;
    for (unsigned state = 0; state < STATES; state++) {
        live |= (unsigned)(seen[state] ^ seen[0]) << WIRES_EACH_WAY;
        for (unsigned bit = 0; bit < WIRES_EACH_WAY; bit++)
            live |= (unsigned)(seen[state] != seen[state ^ 1U << bit]) << bit;
    }
    if (live == 0) {
        say(FAULT, "the box does not hear this node: two or more of its wires are faulty");
        return true;
    }
    for (unsigned wire = 0; wire < CABLE_WIRES; wire++) {
        if (live >> wire & 1)
            continue;
        say(FAULT, "%s, on %s, is open or stuck", wires[wire].name, wiring->end[wire]);
        prescribe_route(wiring, wire);
    }
    return live == (1U << CABLE_WIRES) - 1;
}

static void report_unexplained(const struct wiring *wiring, const uint8_t *seen)
{
    char got[2 * STATES + 1] = "";
    char due[2 * STATES + 1] = "";
    for (unsigned state = 0; state < STATES; state++) {
        APPEND(got, " %u", seen[state]);
        APPEND(due, " %u", link_test_pattern[state]);
    }
    say(NOTE, "the wire test read%s, where a sound cable gives%s", got, due);
    int faults_before = faults_found();
    if (!report_dead_wires(wiring, seen))
        return;
    if (faults_found() == faults_before)
        say(FAULT, "several wires are mixed up, or there is no common ground");
    say(CURE, "join the grounds, use a port that is not an uplink, and check each wire:");
    for (unsigned wire = 0; wire < CABLE_WIRES; wire++)
        prescribe_route(wiring, wire);
}

static void report_silence(const struct wiring *wiring)
{
    say(FAULT, "no box answers: REPLY, ATTN and RELEASE all stay low");
    say(CURE, "power the box, and see that its own LED is lit; if not, `papers flash` it");
    say(CURE, "plug the cable in at both ends, with its ground; REPLY belongs on %s",
        wiring->end[WIRES_EACH_WAY + PINMAP_BIT_REPLY]);
}

bool examine_wires(struct papers_pins *pins, const struct wiring *wiring)
{
    struct wire_report report;
    int error = link_test_wires(pins, &report);
    if (error) {
        say(FAULT, "the lines failed during the wire test: %s", strerror(-error));
        say(CURE, "look at `sudo dmesg` for the GPIO chip's complaint");
        return false;
    }
    if (report.outcome == WIRES_SILENT)
        report_silence(wiring);
    if (report.outcome == WIRES_UNEXPLAINED)
        report_unexplained(wiring, report.seen);
    if (report.outcome != WIRES_EXPLAINED)
        return false;

    report_direction(wiring, &report.up, 0);
    report_direction(wiring, &report.down, WIRES_EACH_WAY);
    /* Such a swap joins the two inputs, and each then rests at its pull. */
    if (may_be_open(&report.up, 0) && may_be_open(&report.down, WIRES_EACH_WAY))
        say(NOTE, "%s and %s would also read so if they were swapped with each other",
            wires[report.up.wire].name, wires[WIRES_EACH_WAY + report.down.wire].name);
    return report.up.fault == WIRE_SOUND && report.down.fault == WIRE_SOUND;
}
