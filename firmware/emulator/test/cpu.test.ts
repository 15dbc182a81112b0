import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RP2040 } from 'rp2040js';
import { Thumb } from '../src/chip/thumb.js';
import { Bench, seeded, THUMB } from './bench.js';

const RAM = 0x20000000;
const CODE = RAM + 0x8000;
const VECTORS = RAM + 0x100;
const HANDLER = RAM + 0x400;
const NVIC = { enable: 0xe000e100, pending: 0xe000e200, unpend: 0xe000e280 };
const IRQ = 3;
const SET_R4 = 0x2401;

test('the fast path agrees with rp2040js on every opcode that it takes', () => {
  const random = seeded(1);
  const [fast, plain] = [new RP2040(), new RP2040()];
  const thumb = new Thumb(fast);
  const edges = [0, 1, 31, 32, 33, 0x7fffffff, 0x80000000, 0xffffffff];
  const quiet = (): void => undefined;
  const complaints: string[] = [];
  const complain = (part: string): void => void complaints.push(part);
  fast.logger = plain.logger = { debug: quiet, info: quiet, warn: complain, error: complain };
  for (let at = 0; at < 0x1000; at++) fast.sram[at] = plain.sram[at] = random(256);
  let taken = 0;
  for (let opcode = 0; opcode < 0x10000; opcode++) {
    // rp2040js forgets to write back the base of an STM that also stores it.
    if (opcode >> 11 === 0x18 && (opcode >> ((opcode >> 8) & 7)) & 1) continue;
    const addresses = opcode >= 0x5000;
    const value = (): number => {
      if (addresses) return (random(2) ? RAM : 0) + 4 * random(64);
      return random(2) ? edges[random(edges.length)] : random(2 ** 32);
    };
    const registers = [...Array.from({ length: 13 }, value), RAM + 0x800, CODE + 1, CODE];
    const [flags, second] = [random(16) << 28, 0xf800 | random(0x800)];
    for (const { core, sramView } of [fast, plain]) {
      core.registers.set(registers);
      core.APSR = flags;
      sramView.setUint32(CODE - RAM, opcode | (second << 16), true);
    }
    const cycles = thumb.execute() + (thumb.waitingAt ? thumb.finishStore() : 0);
    if (cycles === 0) assert.deepEqual([...fast.core.registers], registers);
    if (complaints.splice(0).length > 0 || cycles === 0) continue;
    taken++;
    const movesLrOrPc = (opcode & 0xf700) === 0xb500;
    const expected = plain.core.executeInstruction() + +movesLrOrPc;
    const state = ({ core }: RP2040, time: number): string =>
      `${opcode.toString(16)}: ${time} ${core.APSR} ${core.PC & ~1} ${core.registers.slice(0, 15).join()}`;
    assert.equal(state(fast, cycles), state(plain, expected));
  }
  assert.deepEqual(fast.sram, plain.sram);
  assert.ok(taken > 45000, `only ${taken} opcodes were compared`);
});

/** A chip whose handler for IRQ counts its calls in r5. */
function withHandler(code: number[]): Bench {
  const bench = new Bench(code);
  bench.write(0xe000ed08, VECTORS);
  bench.write(VECTORS + 4 * (16 + IRQ), HANDLER + 1);
  bench.write(HANDLER, 0x4770_3501);
  return bench;
}

test('an interrupt costs 15 cycles to enter, and a short pulse is not forgotten', () => {
  const bench = withHandler([THUMB.wfi, THUMB.back]);
  const { cpu, bus } = bench.silicon;
  bench.write(NVIC.enable, 1 << IRQ);
  bench.atCycle(100, () => {
    cpu.setLine(IRQ, true);
    cpu.setLine(IRQ, false);
  });
  bench.run(114);
  assert.equal(bus.core.registers[5], 0);
  bench.run(1);
  assert.equal(bus.core.registers[5], 1);
  bench.run(200);
  assert.equal(bus.core.registers[5], 1);
});

test('a line that stays high interrupts again', () => {
  const bench = withHandler([THUMB.wfi, THUMB.back]);
  bench.write(NVIC.enable, 1 << IRQ);
  bench.silicon.cpu.setLine(IRQ, true);
  bench.run(200);
  assert.ok(bench.silicon.bus.core.registers[5] > 2);
});

test('a masked interrupt ends WFI without being taken', () => {
  const bench = withHandler([THUMB.maskInterrupts, THUMB.wfi, SET_R4, THUMB.back]);
  const { cpu, bus } = bench.silicon;
  bench.write(NVIC.enable, 1 << IRQ);
  bench.run(50);
  assert.equal(bus.core.registers[4], 0);
  cpu.setLine(IRQ, true);
  bench.run(50);
  assert.deepEqual([...bus.core.registers.slice(4, 6)], [1, 0]);
});

test('a disabled interrupt ends WFE only with SEVONPEND, and only by becoming pending', () => {
  const bench = withHandler([THUMB.wfe, SET_R4, THUMB.wfe, THUMB.back]);
  const { cpu, bus } = bench.silicon;
  const pulse = (): void => {
    bench.run(20);
    cpu.setLine(IRQ, true);
    cpu.setLine(IRQ, false);
    bench.run(20);
  };
  pulse();
  bench.write(0xe000ed10, 1 << 4);
  pulse();
  assert.equal(bus.core.registers[4], 0);
  bench.write(NVIC.unpend, 1 << IRQ);
  pulse();
  assert.equal(bus.core.registers[4], 1);
});

test('an access costs 1 cycle on SIO, 2 on AHB-Lite, and 4 or 5 on APB, whatever its width', () => {
  const [loads, stores] = [
    [0x6808, 0x8808, 0x7808],
    [0x6008, 0x8008, 0x7008],
  ];
  for (const [address, opcodes, cycles] of [
    [0xd0000010, [loads[0], stores[0]], 1],
    [0x50000000, [...loads, ...stores], 2],
    [0x4005800c, loads, 4],
    [0x4005800c, stores, 5],
  ] as const) {
    for (const opcode of opcodes) {
      const bench = new Bench([opcode, THUMB.wfi]);
      const starts: number[] = [];
      bench.silicon.bus.core.registers[1] = address;
      bench.chip.trace = () => starts.push(bench.silicon.cycle);
      bench.run(20);
      assert.deepEqual([opcode, ...starts], [opcode, 0, cycles]);
    }
  }
});

test('a store reaches a peripheral only in its last cycle', () => {
  const bench = new Bench([0x6008, THUMB.wfi]);
  const scratch = 0x4005800c;
  bench.silicon.bus.core.registers.set([7, scratch]);
  bench.run(3);
  assert.equal(bench.read(scratch), 0);
  bench.run(1);
  assert.equal(bench.read(scratch), 7);
});

test('an unaligned store, and a breakpoint, are reported as crashes', () => {
  for (const [code, cause] of [
    [[0x4668, 0x3801, 0x6000], /unaligned access/],
    [[0xbe00], /breakpoint/],
  ] as const) {
    const bench = new Bench([...code]);
    bench.run(20);
    assert.match(bench.log.join(), cause);
    assert.equal(bench.chip.counts.crashes, 1);
  }
});
