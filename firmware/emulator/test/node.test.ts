// The models of a host's registers: what they cost, and that they punish misuse.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Cable } from '../src/cable.js';
import { Place } from '../src/cluster.js';
import { Box } from '../src/box.js';
import { Board, SPI_ADDRESS } from '../src/node/board.js';
import { BroadcomRegister as Bcm, Control } from '../src/node/broadcom-spi.js';
import { DesignwareRegister as Dw, FRAME_BITS_SHIFT, MODE_3 } from '../src/node/designware-spi.js';
import { NodeSession } from '../src/node/node-session.js';
import { ALL_WIRES, CS, MOSI, PI_INPUTS, RELEASE, SCLK } from '../src/pinmap.js';
import { Request, Step, STEP_SIZE } from '../src/protocol.js';
import { type Host, HOSTS } from '../src/settings.js';
import { Timeline } from '../src/timeline.js';
import { failWith } from './bench.js';

type Words = [step: Step, address: number, ...values: number[]];

const CABLE_NS = 9;
const BROADCOM_LEVELS = 0x34;
const store = (register: number, value: number): Words => [
  Step.Store,
  SPI_ADDRESS + register,
  value,
  1,
];
const load = (register: number): Words => [Step.Load, SPI_ADDRESS + register, 0xffffffff, 0, 1];
const spend = (ns: number): Words => [Step.Spin, 0, 0, ns];

function idleBox(): Box {
  return new Box(new Timeline(), new Uint8Array(), 0, failWith, 0);
}

/** A host whose MISO follows its MOSI. */
class Rig {
  readonly timeline = new Timeline();
  readonly cable = new Cable(this.timeline, CABLE_NS);
  readonly place = new Place(idleBox(), this.cable, 0);
  readonly misuses: string[] = [];
  /** When CS changed, as the box saw it. */
  readonly selects: number[] = [];
  private readonly session: NodeSession;

  constructor(host: Host) {
    const { timeline, cable } = this;
    const board = new Board(timeline, cable, host, (what) => this.misuses.push(what));
    let select = CS;
    cable.up.listeners.push(() => {
      if (cable.up.levels & SCLK) return;
      cable.down.drive(cable.up.levels & MOSI, ALL_WIRES, timeline.now);
    });
    cable.up.listeners.push(() => {
      if ((cable.up.levels & CS) !== select) this.selects.push(timeline.now);
      select = cable.up.levels & CS;
    });
    this.session = new NodeSession(this.place, board, false);
  }

  play(...steps: Words[]): { ns: number; values: number[] } {
    const payload = Buffer.alloc(steps.length * STEP_SIZE);
    steps.forEach(([step, address, ...values], index) => {
      [(address << 8) | step, 0, ...values].forEach((word, at) =>
        payload.writeUInt32LE(word >>> 0, index * STEP_SIZE + 4 * at),
      );
    });
    const began = this.timeline.now;
    const result = { ns: NaN, values: [] as number[] };
    this.session.serve(Request.Steps, payload, (_, time, reply) => {
      result.ns = time - began;
      result.values = [...new Uint32Array(Uint8Array.from(reply).buffer)];
    });
    this.timeline.runFor(1e6);
    return result;
  }
}

const BCM_MODE = Control.Phase | Control.Polarity;
const BCM_AT_REST = [
  store(Bcm.Control, BCM_MODE | Control.Words | Control.RaisesSelect | Control.Done),
  store(Bcm.Divisor, 24),
];
const bcmStart = (count: number): Words =>
  store(Bcm.Fifo, (count << 16) | Control.Active | BCM_MODE);
const DW_READY = [
  store(Dw.Control, (15 << FRAME_BITS_SHIFT) | MODE_3),
  store(Dw.Divisor, 10),
  store(Dw.Enable, 1),
];

test("a Pi 4's controller shifts DLEN bytes with no idle clock, and raises CS", () => {
  const rig = new Rig(HOSTS.pi4);
  const { ns, values } = rig.play(
    ...BCM_AT_REST,
    bcmStart(5),
    store(Bcm.Fifo, 0x44332211),
    store(Bcm.Fifo, 0x7755),
    [Step.Load, SPI_ADDRESS, Control.Done, 0, 1000],
    load(Bcm.Fifo),
    load(Bcm.Fifo),
  );
  assert.deepEqual(values, [Control.Done, 0x44332211, 0x55]);
  assert.deepEqual(rig.selects, [60 + CABLE_NS, 80 + 24 + 40 * 48 + CABLE_NS]);
  assert.equal(ns, 5 * 20 + (22 + 2) * 90);
  assert.deepEqual(rig.place.counts, { writes: 5, reads: 3, polls: 21, misuses: 0 });
  assert.deepEqual(rig.misuses, []);
});

test("a Pi 5's stores arrive late, and a load waits for them", () => {
  const rig = new Rig(HOSTS.pi5);
  const { ns, values } = rig.play(
    ...DW_READY,
    store(Dw.Data, 0x1234),
    store(Dw.Slaves, 1),
    spend(18 * 50),
    load(Dw.Data),
  );
  assert.deepEqual([values, rig.misuses], [[0x1234], []]);
  assert.equal(rig.selects[0], 5 * 25 + 545 + CABLE_NS);
  assert.equal(ns, 5 * 25 + 18 * 50 + 1090);
});

test("a Pi 5's CS rises whenever its FIFO runs dry", () => {
  const rig = new Rig(HOSTS.pi5);
  rig.play(...DW_READY, store(Dw.Slaves, 1), store(Dw.Data, 1), spend(2000), store(Dw.Data, 2));
  assert.equal(rig.selects.length, 4);
});

test('each misuse of a controller is noticed', () => {
  const byte = [...BCM_AT_REST, bcmStart(1), store(Bcm.Fifo, 0)];
  const frame = [...DW_READY, store(Dw.Data, 0), store(Dw.Slaves, 1)];
  const tooMany = (step: Words, count: number): Words[] => Array<Words>(count).fill(step);
  const cases: [Host, RegExp, Words[]][] = [
    [HOSTS.pi4, /empty FIFO/, [...byte, load(Bcm.Fifo)]],
    [HOSTS.pi4, /cut short/, [...byte, BCM_AT_REST[0]]],
    [HOSTS.pi4, /during a transfer/, [...byte, store(Bcm.Divisor, 16)]],
    [HOSTS.pi4, /DONE was not written/, [...byte, spend(1000), store(Bcm.Fifo, 0)]],
    [HOSTS.pi4, /full FIFO/, [...BCM_AT_REST, bcmStart(99), ...tooMany(store(Bcm.Fifo, 0), 18)]],
    [HOSTS.pi5, /odd divisor/, [store(Dw.Divisor, 7)]],
    [HOSTS.pi4, /not mode 3/, [bcmStart(1), store(Bcm.Fifo, 0)]],
    [HOSTS.pi5, /empty FIFO/, [...frame, spend(16 * 50), load(Dw.Data)]],
    [HOSTS.pi5, /cut short/, [...frame, store(Dw.Enable, 0)]],
    [HOSTS.pi5, /changed while enabled/, [...DW_READY, store(Dw.Divisor, 8)]],
    [HOSTS.pi5, /SER was cleared/, [...frame, store(Dw.Slaves, 0)]],
    [HOSTS.pi5, /while disabled/, [store(Dw.Data, 0)]],
    [HOSTS.pi5, /not mode 3/, frame.slice(1)],
  ];
  for (const [host, complaint, steps] of cases) {
    const rig = new Rig(host);
    rig.play(...steps);
    assert.match(rig.misuses.join(), complaint);
  }
});

test('a poll sees a change on its next lap, and a frozen node later', () => {
  for (const [frozenUntil, wanted] of [
    [0, 12 * 90],
    [5000, 5045],
  ]) {
    const rig = new Rig(HOSTS.pi4);
    rig.timeline.at(1000, () => {
      rig.place.frozenUntil = frozenUntil;
      rig.cable.down.drive(RELEASE, ALL_WIRES, 1000);
    });
    const bit = 1 << PI_INPUTS[2];
    assert.deepEqual(rig.play([Step.Load, BROADCOM_LEVELS, bit, 0, 1000]), {
      ns: wanted,
      values: [bit],
    });
  }
});

test("a node's clock follows its own crystal", () => {
  for (const ppm of [-100, 37.5]) {
    const place = new Place(idleBox(), undefined, ppm);
    assert.equal(place.clock(2e9), 2e9 + 2000 * ppm);
    for (const clock of [0, 12345, 1e9 + 7]) {
      const time = place.timeWhen(clock);
      assert.ok(place.clock(time - 1) < clock && clock <= place.clock(time));
    }
  }
});
