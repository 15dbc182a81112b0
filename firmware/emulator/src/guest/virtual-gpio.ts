// The far end of the guest's GPIO chips and SPI controllers. tests/guest/rig_uart.c describes the bytes.

import type { Socket } from 'node:net';
import { onToken } from '../barrier-probe.js';
import type { Cable } from '../cable.js';
import type { Place } from '../cluster.js';
import { ALL_WIRES, CS, MOSI, SCLK } from '../pinmap.js';
import type { Figures } from '../samples.js';
import { MICROSECOND, MILLISECOND } from '../timeline.js';
import type { GuestClock } from './clock.js';
import { shiftByte } from './spi-shifter.js';

enum Verb {
  Write,
  Drive,
  PullDown,
  Read,
  Watch,
  Tick,
  Shift,
}

const CHIPS = 4;
const EDGE_FLAG = 0x80;
const SHIFT_HEAD = 4;
const SHIFT_ANSWERS = 4;
const OPERATION_NS = 150;
/** The lines of one write do not change together. */
const STAGGER_NS = 20;
/** A read between transfers is a poll: it waits this long for news, to save round trips. */
const POLL_NS = 50 * MICROSECOND;
const DELAYED_POLL_NS = MICROSECOND;
/** Ticks that piled up while the emulator was starved of CPU are dropped. */
const MOST_TICKS_MS = 60;

class Chip {
  place: Place | undefined;
  latch = 0;
  driven = 0;
  pulledDown = 0;
  watched = 0;
  polling = false;
  seen = 0;
  arrivals = 0;

  /** A wire that nothing drives or pulls floats high, so that a missing pull-down shows. */
  get wires(): number {
    const { levels, driven } = this.place?.cable?.down ?? { levels: 0, driven: 0 };
    return levels | (ALL_WIRES & ~driven & ~this.pulledDown);
  }
}

export class GpioBridge {
  private readonly chips = Array.from({ length: CHIPS }, () => new Chip());
  private socket: Socket | undefined;
  private writes = 0;

  constructor(private readonly clock: GuestClock) {}

  serve(socket: Socket): void {
    this.socket = socket;
    let shift: number[] = [];
    socket.on('data', (bytes: Buffer) => {
      let tickedMs = 0;
      for (const byte of bytes) {
        const verb: Verb = byte >> 5;
        if (shift.length > 0 || verb === Verb.Shift) {
          if (shift.push(byte) !== SHIFT_HEAD + shift[SHIFT_HEAD - 1]) continue;
          this.shift(shift);
          shift = [];
        } else if (verb !== Verb.Tick) {
          this.perform(verb, this.chips[(byte >> 3) % CHIPS], byte & 7);
        } else if ((tickedMs += byte & 31) <= MOST_TICKS_MS) {
          this.clock.tick((byte & 31) * MILLISECOND);
        }
      }
    });
  }

  /** Chip i gets node i's cable, if it has one. */
  cableTo(places: readonly Place[]): void {
    if (places.slice(CHIPS).some((place) => place.cable))
      throw new Error(`only the first ${CHIPS} nodes can have link cables`);
    this.chips.forEach((chip, index) => {
      chip.place = places.at(index);
      const cable = chip.place?.cable;
      if (!cable) return;
      const watch = onToken(() => chip.arrivals++);
      cable.up.listeners.push(() => watch(cable.up.levels, 0));
      cable.down.listeners.push(() => this.noteEdges(chip, index));
      this.drive(chip, cable, chip.latch);
    });
  }

  /** How many arrivals each node has sent as tokens. */
  figures(): Figures {
    return Object.fromEntries(this.chips.map((chip, i) => [`node${i}.arrivals`, chip.arrivals]));
  }

  clearFigures(): void {
    for (const chip of this.chips) chip.arrivals = 0;
  }

  private noteEdges(chip: Chip, index: number): void {
    const { timeline } = this.clock;
    const edges = (chip.wires ^ chip.seen) & chip.watched;
    chip.seen = chip.wires;
    if (chip.polling) timeline.limit = Math.min(timeline.limit, timeline.now + OPERATION_NS);
    if (edges !== 0) this.clock.deliver(() => this.say(EDGE_FLAG | (index << 3) | edges));
  }

  private say(...bytes: number[]): void {
    this.socket?.write(Uint8Array.from(bytes));
  }

  private perform(verb: Verb, chip: Chip, wires: number): void {
    if (verb === Verb.Read) this.read(chip);
    else if (verb === Verb.Write) this.write(chip, wires, chip.driven);
    else if (verb === Verb.Drive) this.write(chip, chip.latch, wires);
    else if (verb === Verb.PullDown) chip.pulledDown = wires;
    else chip.watched = wires;
  }

  private read(chip: Chip): void {
    if (chip.latch & CS || !(chip.driven & CS)) {
      chip.polling = true;
      this.clock.spend(this.clock.delayMs > 0 ? DELAYED_POLL_NS : POLL_NS);
    }
    chip.polling = false;
    if (chip.place) chip.place.counts.reads++;
    this.say(chip.wires);
  }

  private write(chip: Chip, latch: number, driven: number): void {
    const { place } = chip;
    const changed = latch ^ chip.latch;
    // Of several lines, the lowest and the highest take turns at going first.
    const first =
      this.writes++ % 2 ? changed & -changed : changed & (4 >> (Math.clz32(changed) - 29));
    chip.driven = driven;
    if (place?.cable) {
      place.counts.writes++;
      if (first !== changed) {
        this.drive(chip, place.cable, chip.latch ^ first);
        this.clock.spend(STAGGER_NS);
      }
      this.drive(chip, place.cable, latch);
      this.clock.spend(OPERATION_NS);
    }
    chip.latch = latch;
  }

  private shift([head, periodLow, periodHigh, , ...bytes]: number[]): void {
    const chip = this.chips[(head >> 3) % CHIPS];
    const cable = chip.place?.cable;
    const pins = {
      hold: (levels: number, ns: number): void => {
        if (cable) this.drive(chip, cable, (chip.latch & ~(MOSI | SCLK)) | levels);
        this.clock.spend(ns);
      },
      get inputs(): number {
        return chip.wires;
      },
    };
    const received = bytes.map((byte) =>
      shiftByte(pins, byte, periodLow | (periodHigh << 8), head & 3),
    );
    if (head & SHIFT_ANSWERS) this.say(...received.flatMap((byte) => [byte >> 4, byte & 15]));
  }

  private drive(chip: Chip, cable: Cable, levels: number): void {
    cable.up.drive(levels & chip.driven, chip.driven, this.clock.timeline.now);
  }
}
