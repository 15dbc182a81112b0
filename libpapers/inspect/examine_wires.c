/* Turns the wire test into words and pin numbers. */
#include "examine.h"

#include "driver/box/link/link.h"
#include "rp2040/pinmap.h"
#include "wire_survey.h"
#include "wording.h"

#include <string.h>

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
    WIRE(0, MOSI), WIRE(0, SCLK), WIRE(0, CS), WIRE(1, MISO), WIRE(1, ATTN), WIRE(1, RELEASE),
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

/* With several faults in one direction, this still names each wire that does nothing. */
static void report_muddle(const struct wiring *wiring, unsigned live, unsigned first)
{
    bool all_live = live == (1U << WIRES_EACH_WAY) - 1;
    if (all_live)
        say(FAULT, "%s, %s and %s are mixed up, or there is no common ground", wires[first].name,
            wires[first + 1].name, wires[first + 2].name);
    for (unsigned bit = 0, wire = first; bit < WIRES_EACH_WAY; bit++, wire++) {
        if (!(live >> bit & 1))
            say(FAULT, "%s, on %s, is open or stuck", wires[wire].name, wiring->end[wire]);
        if (all_live || !(live >> bit & 1))
            prescribe_route(wiring, wire);
    }
}

/* `first` is the first wire of the finding's direction. */
static void report_direction(const struct wiring *wiring, const struct wire_finding *finding,
                             unsigned first)
{
    if (finding->fault == WIRE_MUDDLED) {
        report_muddle(wiring, finding->live, first);
        return;
    }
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

static void report_no_answer(const struct wiring *wiring, bool still)
{
    say(FAULT, still ? "no box answers: MISO, ATTN and RELEASE never change"
                     : "MISO, ATTN or RELEASE changes, but not as a box answers the wire test");
    say(CURE, "power the box, and see that its LED is lit; if not, or if it has the firmware of "
              "0.1.0, `papers flash` it");
    say(CURE, "with an adapter, see that its four holes line up with the Pi's");
    say(CURE, "use a port that is not an uplink, join the grounds, and check each wire:");
    for (unsigned wire = 0; wire < CABLE_WIRES; wire++)
        prescribe_route(wiring, wire);
}

bool examine_wires(struct link_port *port, const struct wiring *wiring)
{
    struct wire_report report;
    int error = survey_wires(port, &report);
    if (error) {
        say(FAULT, "the lines failed during the wire test: %s", strerror(-error));
        say(CURE, "look at `sudo dmesg` for the driver's complaint");
        return false;
    }
    /* The test relies on this host's timing, and the link does not. */
    if ((report.outcome != WIRES_ANSWER || report.up.fault == WIRE_MUDDLED) &&
        link_probe(port, 1, &(struct link_report){0}) == 0) {
        say(NOTE, "five wires carry frames, but RELEASE is untested: this host's timing is too "
                  "uneven for the wire test");
        say(CURE, "try again while the host is idle");
        return true;
    }
    if (report.outcome != WIRES_ANSWER) {
        report_no_answer(wiring, report.outcome == WIRES_STILL);
        return false;
    }
    report_direction(wiring, &report.up, 0);
    report_direction(wiring, &report.down, WIRES_EACH_WAY);
    /* Such a swap joins the two inputs, and each then rests at its pull. */
    if (may_be_open(&report.up, 0) && may_be_open(&report.down, WIRES_EACH_WAY))
        say(NOTE, "%s and %s would also read so if they were swapped with each other",
            wires[report.up.wire].name, wires[WIRES_EACH_WAY + report.down.wire].name);
    return report.up.fault == WIRE_SOUND && report.down.fault == WIRE_SOUND;
}
