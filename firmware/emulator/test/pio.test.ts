import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RP2040 } from 'rp2040js';
import { PioMachine, PioShared } from '../src/chip/pio-machine.js';
import { MACHINE_STRIDE, MachineRegister, PioRegister } from '../src/chip/pio.js';
import { PIO_BASE } from '../src/chip/silicon.js';
import { Bench, IO_BANK, PADS_BANK, seeded } from './bench.js';

const setPins = (value: number, delay = 0): number => 0xe000 | (delay << 8) | value;
const jump = (to: number): number => to;
const waitForPin = (pin: number, level: number): number => 0x2000 | (level << 7) | pin;
const SIO_INPUTS = 0xd0000004;

const gaps = ({ outputs }: Bench): number[] =>
  outputs.slice(1, 5).map(([cycle], index) => cycle - outputs[index][0]);

test('delays and the clock divider both count', () => {
  for (const [divider, expected] of [
    [1, [4, 3, 4, 3]],
    [3, [12, 9, 12, 9]],
    [1.5, [6, 4, 6, 5]],
  ] as const) {
    const bench = new Bench();
    bench.load([setPins(1, 3), setPins(0, 1), jump(0)]);
    bench.configure(0, MachineRegister.Divider, divider * 0x10000);
    bench.enable(1);
    bench.run(100);
    assert.deepEqual(gaps(bench), expected);
  }
});

test('WAIT takes a cycle of its own, after two in the synchroniser', () => {
  for (const [bypass, answerAt] of [
    [0, 104],
    [1 << 8, 102],
  ]) {
    const bench = new Bench();
    bench.load([waitForPin(8, 1), setPins(1), jump(2)]);
    bench.write(PIO_BASE + PioRegister.SyncBypass, bypass);
    bench.enable(1);
    bench.atCycle(100, () => bench.setPin(8, 1));
    bench.run(200);
    assert.deepEqual(bench.outputs, [[answerAt, 1]]);
  }
});

test('a chip reads back its own outputs and its pulls, unless it is overdriven from outside', () => {
  const bench = new Bench();
  bench.write(IO_BANK + 8 * 5 + 4, 5 | (3 << 8) | (3 << 12));
  bench.write(PADS_BANK + 4 + 4 * 6, 0x48);
  bench.run(5);
  assert.equal(bench.read(SIO_INPUTS), (1 << 5) | (1 << 6));
  bench.setPin(6, 0);
  bench.run(5);
  assert.equal(bench.read(SIO_INPUTS), 1 << 5);
  bench.chip.drivePins(1 << 6, 0, 0);
  bench.run(5);
  assert.equal(bench.read(SIO_INPUTS), (1 << 5) | (1 << 6));
});

test('a joined FIFO holds eight words, and a plain one four', () => {
  for (const [join, depth] of [
    [0, 4],
    [1 << 30, 8],
  ]) {
    const bench = new Bench();
    bench.configure(0, MachineRegister.ShiftControl, join);
    for (let word = 0; word < 10; word++) bench.write(PIO_BASE + PioRegister.Tx, word);
    assert.equal(bench.read(PIO_BASE + PioRegister.FifoLevels), depth);
  }
});

test('an IRQ flag reaches another machine in the next cycle', () => {
  const bench = new Bench();
  const [raiseFlag, waitForFlag] = [0xc004, 0x20c4];
  bench.load([waitForPin(8, 1), raiseFlag, jump(2), waitForFlag, setPins(1), jump(5)]);
  bench.configure(1, MachineRegister.Instruction, jump(3));
  bench.enable(3);
  bench.atCycle(100, () => bench.setPin(8, 1));
  bench.run(200);
  assert.deepEqual(bench.outputs, [[106, 1]]);
  assert.equal(bench.read(PIO_BASE + PioRegister.Flags), 0);
});

test('a relative IRQ adds the machine to the low two bits of its number', () => {
  const bench = new Bench();
  const raiseRelative = (flag: number): number => 0xc010 | flag;
  bench.configure(3, MachineRegister.Instruction, raiseRelative(6));
  bench.configure(2, MachineRegister.Instruction, raiseRelative(0));
  assert.equal(bench.read(PIO_BASE + PioRegister.Flags), (1 << 5) | (1 << 2));
});

test('OUT to more pins than it has bits for clears the rest', () => {
  const bench = new Bench();
  const [fillOsr, outPins] = [0xa0eb, 0x6000];
  bench.load([fillOsr, outPins | 2, outPins | 1, jump(3)]);
  bench.configure(0, MachineRegister.PinControl, 2 << 20);
  bench.enable(1);
  bench.run(20);
  assert.deepEqual(bench.outputs, [
    [2, 3],
    [3, 1],
  ]);
});

test('autopull refills between OUTs, PULL then keeps the word, and MOV to OSR fills it', () => {
  const shared = new PioShared();
  const machine = new PioMachine(shared, 0);
  const doubts: string[] = [];
  const [nop, pull, outX, clearOsr] = [0xa042, 0x80a0, 0x6020, 0xa0e3];
  const run = (instruction: number): number[] => {
    machine.injected = instruction;
    return [machine.tick(), machine.osr, machine.tx.level];
  };
  shared.onUndefined = (what) => doubts.push(what);
  machine.shiftControl |= 1 << 17;
  assert.deepEqual(run(pull), [0, 0, 0]);
  for (const word of [1, 2, 3]) machine.tx.push(word);
  assert.deepEqual([nop, pull, outX, clearOsr, nop, outX, outX].map(run), [
    [1, 1, 2],
    [1, 1, 2],
    [1, 2, 1],
    [1, 0, 1],
    [1, 0, 1],
    [1, 3, 0],
    [1, 0, 0],
  ]);
  machine.tx.push(4);
  assert.deepEqual([outX, outX | 1].map(run), [
    [0, 4, 0],
    [1, 2, 0],
  ]);
  assert.equal(doubts.length, 0);
  run(pull);
  assert.match(doubts.join(), /partly shifted/);
});

test('a forced jump overrides a stalled wait', () => {
  const bench = new Bench();
  bench.load([waitForPin(8, 1), jump(1), setPins(2), jump(3)]);
  bench.enable(1);
  bench.run(50);
  bench.configure(0, MachineRegister.Instruction, jump(2));
  bench.run(50);
  assert.deepEqual(
    bench.outputs.map(([, levels]) => levels),
    [2],
  );
});

test('shifts, moves and jumps give what rp2040js gives', () => {
  const random = seeded(2);
  const theirs = new RP2040().pio[0].machines[0];
  const ours = new PioMachine(new PioShared(), 0);
  const pick = (choices: number[]): number => choices[random(choices.length)];
  const makers = [
    () => pick([1, 2, 3, 4, 5]) << 5,
    () => 0x4000 | (pick([1, 2, 3, 6, 7]) << 5) | random(32),
    () => 0x6000 | (pick([1, 2, 3, 6]) << 5) | random(32),
    () => 0xa000 | (pick([1, 2, 6, 7]) << 5) | (random(3) << 3) | pick([1, 2, 3, 6, 7]),
    () => 0xe000 | (pick([1, 2]) << 5) | random(32),
  ];
  for (let round = 0; round < 5000; round++) {
    const instruction = makers[random(makers.length)]();
    const word = (): number => (random(4) ? random(2 ** 32) : 0);
    theirs.shiftCtrl = ours.shiftControl = random(4) << 18;
    theirs.pc = ours.pc = 5;
    [theirs.x, theirs.y, theirs.inputShiftReg, theirs.outputShiftReg] = [
      word(),
      word(),
      word(),
      word(),
    ];
    [ours.x, ours.y] = [theirs.x | 0, theirs.y | 0];
    [ours.isr, ours.osr] = [theirs.inputShiftReg | 0, theirs.outputShiftReg | 0];
    ours.injected = instruction;
    ours.tick();
    theirs.executeInstruction(instruction);
    // rp2040js leaves the OSR as it was after shifting out all 32 bits; the datasheet empties it.
    const osr = (instruction & 0xe01f) === 0x6000 ? 0 : theirs.outputShiftReg;
    assert.deepEqual(
      [instruction, ours.pc, ours.x, ours.y, ours.isr, ours.osr],
      [instruction, theirs.pc, theirs.x | 0, theirs.y | 0, theirs.inputShiftReg | 0, osr | 0],
    );
  }
});

/** Two machines run a random program under random inputs, each on pins of its own. */
function randomRun(seed: number, keptAwake: boolean): unknown {
  const random = seeded(seed);
  const bench = new Bench();
  const received: number[] = [];
  const makers = [
    () => (random(8) << 5) | random(8),
    () => (6 << 5) | random(8),
    () => waitForPin(8 + random(2), random(2)),
    () => [0xa020, 0xa040, 0xa005, 0xa001, 0x4001, 0x6021, 0x8000, 0x8080, 0x80a0][random(9)],
    () => 0xe000 | (random(3) << 5) | random(4),
  ];
  bench.load(Array.from({ length: 8 }, () => makers[random(makers.length)]() | (random(3) << 8)));
  for (const machine of [0, 1]) {
    const ownPins = machine * 2;
    bench.configure(machine, MachineRegister.Divider, 0x10000 + random(3) * 0x6000);
    bench.configure(machine, MachineRegister.ExecControl, (9 << 24) | (7 << 12) | 1);
    bench.configure(
      machine,
      MachineRegister.PinControl,
      (2 << 26) | (2 << 20) | (8 << 15) | (ownPins << 5) | ownPins,
    );
  }
  bench.enable(3);
  for (let cycle = random(100); cycle < 1500; cycle += random(150)) {
    const [choice, machine, level] = [random(4), random(2), random(2)];
    bench.atCycle(cycle, () => {
      if (choice < 2) bench.setPin(8 + choice, level);
      else if (choice === 2) bench.write(PIO_BASE + PioRegister.Tx + 4 * machine, cycle);
      else received.push(bench.read(PIO_BASE + PioRegister.Rx + 4 * machine));
    });
  }
  const addresses = (): number[] =>
    [0, 1].map((machine) =>
      bench.read(
        PIO_BASE + PioRegister.Machines + machine * MACHINE_STRIDE + MachineRegister.Address,
      ),
    );
  // Looking at a machine wakes it.
  for (let cycle = 0; keptAwake && cycle < 1600; cycle++) bench.atCycle(cycle, addresses);
  bench.atCycle(1600, () => received.push(...addresses()));
  bench.run(1600);
  return [bench.outputs, received];
}

test('letting idle machines sleep changes nothing that they do', () => {
  for (let seed = 0; seed < 60; seed++) {
    assert.deepEqual(randomRun(seed, false), randomRun(seed, true), `seed ${seed}`);
  }
});

test('a polling loop costs nothing to emulate, even if it writes its pins', () => {
  const bench = new Bench();
  const sideSetHigh = 0x1000;
  bench.load([0xa020, setPins(0), jump(0)].map((instruction) => instruction | sideSetHigh));
  bench.configure(0, MachineRegister.PinControl, (1 << 29) | (1 << 26));
  bench.enable(1);
  bench.timeline.limit = 1e12;
  assert.ok(bench.timeline.run(100));
});
