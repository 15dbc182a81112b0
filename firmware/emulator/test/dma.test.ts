import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CHANNEL_STRIDE, DMA_BASE, DMA_CONTROL, DmaRegister, UNPACED } from '../src/chip/dma.js';
import { MachineRegister, PioRegister } from '../src/chip/pio.js';
import { FIRST_WRAP_REQUEST, PWM_BASE } from '../src/chip/pwm.js';
import { PIO_BASE } from '../src/chip/silicon.js';
import { Bench, IO_BANK, THUMB } from './bench.js';

const RAM = 0x20000000;
const [FROM, TO] = [RAM + 0x100, RAM + 0x200];
const [READ, WRITE, COUNT, CONTROL_TRIGGER, CONTROL, READ_TRIGGER] = [0, 4, 8, 12, 16, 0x3c];
const { enable, incrementRead, incrementWrite, ringOnWrite, byteSwap, busy, sniff } = DMA_CONTROL;
const COPY = incrementRead | incrementWrite;
const [HALVES, WORDS] = [1 << 2, 2 << 2];
const ring = (bits: number): number => bits << 6;

class DmaBench extends Bench {
  constructor(code?: number[]) {
    super(code);
    this.silicon.bus.sram.set(Buffer.from('123456789abcdefg'), FROM - RAM);
  }

  set(channel: number, register: number, value: number): void {
    this.write(DMA_BASE + channel * CHANNEL_STRIDE + register, value);
  }

  get(channel: number, register: number): number {
    return this.read(DMA_BASE + channel * CHANNEL_STRIDE + register);
  }

  prepare(
    channel: number,
    count: number,
    control: number,
    { from = FROM, to = TO, request = UNPACED, next = channel } = {},
  ): void {
    this.set(channel, READ, from);
    this.set(channel, WRITE, to);
    this.set(channel, COUNT, count);
    this.set(channel, CONTROL, enable | control | (next << 11) | (request << 15));
  }

  start(channels: number): void {
    this.write(DMA_BASE + DmaRegister.Trigger, channels);
  }

  get copied(): string {
    return Buffer.from(this.silicon.bus.sram.subarray(TO - RAM, TO - RAM + 32))
      .toString()
      .replace(/\0+$/, '');
  }
}

test('DMA copies in each size, swaps bytes, and wraps either address', () => {
  for (const [count, control, expected] of [
    [5, COPY, '12345'],
    [3, COPY | byteSwap, '123'],
    [3, COPY | HALVES | byteSwap, '214365'],
    [2, COPY | WORDS | byteSwap, '43218765'],
    [3, incrementWrite | HALVES, '121212'],
    [3, incrementRead, '3'],
    [6, COPY | ring(2), '123412'],
    [3, COPY | HALVES | ring(2) | ringOnWrite, '5634'],
  ] as const) {
    const bench = new DmaBench();
    bench.prepare(3, count, control);
    bench.start(1 << 3);
    bench.run(20);
    assert.deepEqual([bench.copied, ...bench.log], [expected]);
  }
});

test("a channel's registers follow its reads and writes, and then it sleeps", () => {
  const bench = new DmaBench();
  const seen: string[] = [];
  bench.prepare(0, 2, COPY);
  bench.set(0, READ_TRIGGER, FROM);
  for (let cycle = 0; cycle < 7; cycle++) {
    bench.run(cycle ? 1 : 0);
    const isBusy = +((bench.get(0, CONTROL) & busy) !== 0);
    seen.push(
      [bench.get(0, READ) - FROM, bench.get(0, WRITE) - TO, bench.get(0, COUNT), isBusy].join(''),
    );
  }
  assert.deepEqual(seen, ['0021', '0021', '0021', '1021', '2021', '2111', '2200']);
  assert.equal(bench.chip.dueAt, Infinity);
});

test("a ring's address reads as outside it while a transfer wraps, as in erratum E12", () => {
  const bench = new DmaBench();
  bench.prepare(0, 1, COPY | HALVES | ring(2) | ringOnWrite, { to: TO + 2 });
  bench.start(1);
  bench.run(2);
  assert.equal(bench.get(0, WRITE), TO - 2);
  bench.run(9);
  assert.equal(bench.get(0, WRITE), TO);
});

test('channels share one transfer a cycle, and a round has one of low priority', () => {
  for (const [priority, left] of [
    [0, [90, 90, 90]],
    [DMA_CONTROL.highPriority, [85, 92, 93]],
  ] as const) {
    const bench = new DmaBench();
    for (const channel of [0, 1, 2]) bench.prepare(channel, 100, channel ? 0 : priority);
    bench.start(7);
    bench.run(34);
    assert.deepEqual(
      [0, 1, 2].map((channel) => bench.get(channel, COUNT)),
      left,
    );
  }
});

test('a channel starts the one that it chains to, and a write of 0 triggers nothing', () => {
  const bench = new DmaBench();
  bench.prepare(1, 2, COPY, { next: 2 });
  bench.prepare(2, 3, COPY, { to: TO + 2 });
  bench.set(1, READ_TRIGGER, 0);
  bench.run(20);
  assert.equal(bench.copied, '');
  bench.set(1, READ, FROM + 8);
  bench.set(1, CONTROL_TRIGGER, bench.get(1, CONTROL));
  bench.run(20);
  assert.deepEqual([bench.copied, bench.read(DMA_BASE + DmaRegister.RawInterrupts)], ['9a123', 6]);
});

test('an aborted channel stays busy until its transfers in flight have landed', () => {
  const bench = new DmaBench();
  bench.prepare(0, 16, COPY);
  bench.start(1);
  bench.run(3);
  bench.write(DMA_BASE + DmaRegister.Abort, 1);
  assert.ok(bench.get(0, CONTROL) & busy);
  bench.run(20);
  assert.deepEqual([bench.copied, bench.get(0, CONTROL) & busy], ['123', 0]);
});

test("the sniffer gives CRC-16/CCITT's published check values, by its seed", () => {
  for (const [seed, check] of [
    [0xffff, 0x29b1],
    [0x1d0f, 0xe5cc],
    [0, 0x31c3],
  ]) {
    const bench = new DmaBench();
    bench.write(DMA_BASE + DmaRegister.SniffControl, 1 | (8 << 1) | (2 << 5));
    bench.write(DMA_BASE + DmaRegister.SniffData, seed);
    bench.prepare(8, 9, COPY | sniff);
    bench.prepare(7, 9, COPY | sniff);
    bench.start(3 << 7);
    bench.run(40);
    assert.equal(bench.read(DMA_BASE + DmaRegister.SniffData) & 0xffff, check);
  }
});

test('paced channels carry words through a slow state machine, and lose none', () => {
  const bench = new DmaBench();
  const [pull, osrToIsr, push] = [0x80a0, 0xa0c7, 0x8020];
  bench.load([pull | (20 << 8), osrToIsr, push, 0]);
  bench.prepare(0, 8, incrementRead | HALVES, { to: PIO_BASE + PioRegister.Tx, request: 0 });
  bench.set(0, DmaRegister.Debug, 0);
  bench.prepare(1, 8, incrementWrite | HALVES, { from: PIO_BASE + PioRegister.Rx, request: 4 });
  bench.start(3);
  bench.enable(1);
  bench.run(300);
  assert.equal(bench.copied, '123456789abcdefg');
  assert.equal(bench.read(PIO_BASE + PioRegister.FifoDebug) & 0xffff00, 0);
  assert.equal(bench.chip.dueAt, Infinity);
});

test('the count of requests goes stale if the processor uses the FIFO, until it is cleared', () => {
  for (const cleared of [false, true]) {
    const bench = new DmaBench();
    bench.prepare(0, 8, WORDS, { to: PIO_BASE + PioRegister.Tx + 4, request: 1 });
    bench.write(PIO_BASE + PioRegister.Tx + 4, 0);
    if (cleared) bench.set(0, DmaRegister.Debug, 0);
    bench.start(1);
    bench.run(20);
    assert.equal(bench.read(PIO_BASE + PioRegister.FifoDebug), cleared ? 0 : 1 << 17);
  }
});

test('a pushed word takes the whole pipeline to reach memory', () => {
  const bench = new DmaBench();
  bench.prepare(0, 1, 0, { from: PIO_BASE + PioRegister.Rx, request: 4 });
  bench.start(1);
  bench.run(10);
  bench.configure(0, MachineRegister.Instruction, 0x8020);
  bench.run(5);
  assert.equal(bench.get(0, COUNT), 1);
  bench.run(1);
  assert.equal(bench.get(0, COUNT), 0);
});

test('a copy in the bank that holds its code slows the processor', () => {
  const laps = (from: number): number => {
    const countInR0 = 0x3001;
    const bench = new DmaBench([countInR0, THUMB.back]);
    bench.prepare(0, 1000, WORDS, { from });
    bench.start(1);
    bench.run(599);
    return bench.silicon.bus.core.registers[0];
  };
  assert.deepEqual([laps(FROM), laps(0x20041000)], [200, 151]);
});

test('PWM takes each width at a wrap, and an idle channel counts the wraps', () => {
  const pulses = (cleared: boolean): number[] => {
    const bench = new DmaBench();
    const compare = PWM_BASE + 12;
    bench.silicon.bus.sram.set(new Uint8Array(Uint16Array.of(10, 30, 20, 0).buffer), FROM - RAM);
    bench.write(IO_BANK + 8 + 4, 4);
    bench.write(PWM_BASE + 16, 49);
    bench.write(PWM_BASE, 1);
    bench.prepare(9, 4, incrementRead | HALVES, { to: compare, request: FIRST_WRAP_REQUEST });
    bench.run(10010);
    assert.equal(bench.chip.dueAt, Infinity);
    if (cleared) bench.set(9, DmaRegister.Debug, 0);
    bench.start(1 << 9);
    bench.run(1000);
    return bench.outputs.map(([cycle]) => cycle - 10001);
  };
  assert.deepEqual(pulses(true), [100, 110, 150, 180, 200, 220]);
  assert.deepEqual(pulses(false), []);
});
