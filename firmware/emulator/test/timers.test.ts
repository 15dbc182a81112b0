import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SYSTICK_BASE, TIMER_BASE, TimerRegister } from '../src/chip/timers.js';
import { assemble } from '../src/emulator.js';
import { readSettings } from '../src/settings.js';
import { Bench, THUMB } from './bench.js';

const [CONTROL, RELOAD, CURRENT] = [0, 4, 8].map((offset) => SYSTICK_BASE + offset);

test('SysTick counts down through 0 to its reload value, and flags that once', () => {
  const bench = new Bench();
  const seen: string[] = [];
  bench.run(10);
  bench.write(RELOAD, 2);
  bench.write(CURRENT, 99);
  bench.write(CONTROL, 5);
  for (let cycle = 0; cycle < 6; cycle++) {
    seen.push(`${bench.read(CURRENT)}${bench.read(CONTROL) >> 16 ? '!' : ''}`);
    bench.run(1);
  }
  assert.deepEqual(seen, ['0', '2', '1', '0!', '2', '1']);
});

test("SysTick's interrupt wakes the processor", () => {
  const bench = new Bench([THUMB.maskInterrupts, THUMB.wfi, 0x2401, THUMB.back]);
  const { registers } = bench.silicon.bus.core;
  bench.write(RELOAD, 99);
  bench.write(CONTROL, 7);
  bench.run(99);
  assert.equal(registers[4], 0);
  bench.run(1);
  assert.equal(registers[4], 1);
});

test('an alarm fires as the timer reaches it, and not before', () => {
  const bench = new Bench();
  bench.run(150);
  bench.write(TIMER_BASE + TimerRegister.Alarms + 4, 2);
  bench.run(249);
  assert.equal(bench.read(TIMER_BASE + TimerRegister.RawInterrupts), 0);
  bench.run(1);
  assert.equal(bench.read(TIMER_BASE + TimerRegister.RawInterrupts), 2);
  assert.equal(bench.read(TIMER_BASE + TimerRegister.RawLow), 2);
});

test('the timer, SysTick and the processor all follow the crystal', () => {
  for (const ppm of [-500, 0, 1000]) {
    const bench = new Bench([0x3001, THUMB.back], ppm);
    bench.write(RELOAD, 0xffffff);
    bench.write(CONTROL, 5);
    bench.timeline.runFor(6e6 - 1);
    const cycles = 1.2 * (1e6 + ppm);
    assert.deepEqual(
      [
        bench.read(TIMER_BASE + TimerRegister.RawLow),
        0x1000000 - bench.read(CURRENT),
        bench.silicon.bus.core.registers[0],
      ],
      [cycles / 200, cycles, cycles / 3],
    );
  }
});

test("PAPERS_EMU_DRIFT bounds each clock's error, and the seed chooses it", () => {
  const errors = (drift?: string, seed?: string): number[] => {
    const settings = readSettings({ PAPERS_EMU_DRIFT: drift, PAPERS_EMU_SEED: seed });
    const figures = assemble(settings, process.argv[2], false, 5).cluster.figures();
    return Object.keys(figures)
      .filter((name) => name.endsWith('.ppm'))
      .map((name) => Math.abs(Number(figures[name])));
  };
  assert.deepEqual(errors(), [0, 0, 0, 0, 0, 0, 0]);
  assert.equal(new Set(errors('50')).size, 7);
  assert.ok(Math.max(...errors('50')) > 25 && Math.max(...errors('50')) <= 50);
  assert.deepEqual(errors('±50 PPM', '0'), errors('50'));
  assert.notDeepEqual(errors('50', '1'), errors('50'));
  assert.throws(() => errors('5%'), /PAPERS_EMU_DRIFT in ppm must be a number from 0 to 1000/);
});
