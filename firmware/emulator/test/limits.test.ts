// The shipped image on a link cable, at each timing limit of docs/link.md and beyond it. The node
// here never retries, so one wrong bit fails a trial.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import cables from '../../../hw/cables.json';
import type { Cable } from '../src/cable.js';
import { flashImage } from '../src/chip/uf2.js';
import { Cluster } from '../src/cluster.js';
import { shiftByte, type SpiPins } from '../src/guest/spi-shifter.js';
import { planBoxes } from '../src/layout.js';
import { ALL_WIRES, ATTN, CS, RELEASE, SCLK } from '../src/pinmap.js';
import { CABLE_NS } from '../src/settings.js';
import { CYCLE_NS, MICROSECOND } from '../src/timeline.js';
import { failWith, seeded } from './bench.js';
import { constant, frameSeed, hello, messageOf, notice, opening, sealed } from './frames.js';

const LIMITS = {
  upNs: constant('LINK_UP_PERIOD_NS'),
  downNs: constant('LINK_DOWN_PERIOD_NS'),
  /** From the fall of CS to the clock's first edge, and from one transfer's end to the next. */
  setUpNs: 10,
  gapNs: 30,
};
type Timing = typeof LIMITS;

const image = flashImage(readFileSync(process.argv[2]));
const MODE = 3;
const PATIENCE_NS = 100 * MICROSECOND;

class Node implements SpiPins {
  readonly cluster: Cluster;
  timing = LIMITS;
  readonly cable: Cable;
  private readonly random = seeded(4);
  private sent = 0;
  private received = 0;

  constructor(cableNs = CABLE_NS) {
    this.cluster = new Cluster(planBoxes('l', 1), image, cableNs, failWith);
    this.cable = this.cluster.places[0].cable ?? failWith('no cable');
    this.drive(CS | SCLK, 0);
    this.cluster.boot();
  }

  get inputs(): number {
    return this.cable.down.levels;
  }

  hold(levels: number, ns: number): void {
    this.drive(levels, ns);
  }

  /** Starts a session, with a frame of the greatest length each way, read in pieces. */
  open(bare = false): void {
    const filling = Array.from({ length: constant('ENGINE_MESSAGE_MAX') - opening().length }, () =>
      this.random(256),
    );
    const message = [...opening(undefined, bare), ...filling];
    // A read with nothing on offer, so that the write follows another transfer.
    this.read(1);
    this.transfer(notice(message), this.timing.upNs);
    this.sent = this.received = 0;
    assert.deepEqual(this.take(), message);
  }

  join(bare: boolean): void {
    this.open(bare);
    assert.equal(this.ask(hello)[0], constant('MSG_WELCOME'));
    assert.equal(this.ask([constant('MSG_JOIN'), 1, 0, 0, 0])[0], constant('MSG_START'));
    // Other news comes with the first release, so that one is in a frame.
    let answer = this.ask([constant('MSG_BARRIER'), 0]);
    while (answer[0] !== constant('MSG_RELEASE'))
      answer = this.take(frameSeed(this.received++, this.sent));
  }

  barrier(bare: boolean): void {
    const hash = (counts: number): number => Math.imul(counts, 0x9e3779b1);
    const token = hash((this.sent++ << 16) | this.received) >>> 16;
    const bytes = [0x80 | (token >> 9), (token >> 1) & 0xff, (token << 7) & 0xff];
    const released = ~this.inputs & RELEASE;
    this.transfer(bare ? bytes.slice(0, 1) : bytes, this.timing.upNs);
    this.await(RELEASE, released);
    const expected = hash(this.received++);
    if (!bare) assert.deepEqual(this.read(2), [(expected >> 8) & 0xff, expected & 0xff]);
  }

  /** Waits until the box's clock is at that phase. */
  align(phase: number): void {
    const { timeline } = this.cluster;
    timeline.runFor((phase + CYCLE_NS - (timeline.now % CYCLE_NS)) % CYCLE_NS);
  }

  private ask(message: number[]): number[] {
    const control = (this.sent & 7) | ((this.received & 7) << 3);
    this.transfer(
      sealed(message, control, frameSeed(this.sent++, this.received)),
      this.timing.upNs,
    );
    return this.take(frameSeed(this.received++, this.sent));
  }

  private take(seed?: number): number[] {
    this.await(ATTN, ATTN);
    const frame = this.read(1 + this.random(4));
    while (frame.length <= frame[0])
      frame.push(...this.read(1 + this.random(Math.min(20, frame[0] + 1 - frame.length))));
    return messageOf(frame, seed);
  }

  private read(count: number): number[] {
    return this.transfer([...new Uint8Array(count)], this.timing.downNs);
  }

  /** The shortest wait of all: the next transfer starts as soon as the wire has changed. */
  private await(wire: number, level: number): void {
    const { timeline } = this.cluster;
    for (let waited = 0; (this.inputs & wire) !== level; waited++) {
      if (waited === PATIENCE_NS) assert.fail('no answer');
      timeline.runFor(1);
    }
  }

  private transfer(bytes: number[], periodNs: number): number[] {
    this.drive(SCLK, this.timing.setUpNs);
    const received = bytes.map((byte) => shiftByte(this, byte, periodNs, MODE));
    this.drive(CS | SCLK, this.timing.gapNs);
    return received;
  }

  private drive(levels: number, ns: number): void {
    const { timeline } = this.cluster;
    this.cable.up.drive(levels, ALL_WIRES, timeline.now);
    timeline.runFor(ns);
  }
}

/** Frames, and both kinds of barrier, started at each phase of the box's clock. */
function trial(timing: Partial<Timing>, cableNs?: number): Node {
  const node = new Node(cableNs);
  node.timing = { ...LIMITS, ...timing };
  for (let phase = 0; phase < CYCLE_NS; phase++) {
    for (const bare of [false, true]) {
      node.align(phase);
      node.join(bare);
      for (let round = 0; round < 10; round++) {
        node.align(round);
        node.barrier(bare);
      }
    }
  }
  return node;
}

test('the box keeps up with every timing limit at once', () => {
  trial({});
});

test('and with each period just above the least, and with a slow node', () => {
  for (let more = 1; more < CYCLE_NS; more++)
    trial({ upNs: LIMITS.upNs + more, downNs: LIMITS.downNs + more });
  trial({ upNs: 2000, downNs: 2000, setUpNs: 1000, gapNs: 1000 });
});

for (const beyond of [{ upNs: 25 }, { downNs: 36 }, { gapNs: 2 }]) {
  test(`it does not keep up with ${JSON.stringify(beyond)}`, () => {
    assert.throws(() => trial(beyond), assert.AssertionError);
  });
}

test('each cable carries the periods that the hardware guide gives for it', () => {
  for (const { delayNs, upPeriodNs, downPeriodNs } of Object.values(cables))
    trial({ upNs: upPeriodNs, downNs: downPeriodNs }, delayNs);
  assert.throws(() => trial({}, cables['3 m'].delayNs), assert.AssertionError);
});

test("the probe times a barrier from its token's last counted edge", () => {
  for (const [bare, bits] of [
    [false, 17],
    [true, 2],
  ] as const) {
    const node = new Node();
    const { cluster, cable } = node;
    node.join(bare);
    cluster.clearFigures();
    const { setUpNs, upNs } = LIMITS;
    const edgeAt = cluster.timeline.now + setUpNs + bits * upNs - upNs / 2 + CABLE_NS;
    const before = node.inputs;
    let releasedAt: number | undefined;
    cable.down.listeners.push(() => {
      if ((node.inputs ^ before) & RELEASE) releasedAt ??= cluster.timeline.now - CABLE_NS;
    });
    node.barrier(bare);
    assert.equal(
      cluster.figures()['box0.release_cycles.max'],
      Math.ceil(((releasedAt ?? 0) - edgeAt) / CYCLE_NS),
    );
  }
});
