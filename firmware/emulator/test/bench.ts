// A bare chip for tests to poke at, with a program of a few instructions in place of firmware.

import assert from 'node:assert/strict';
import { Chip } from '../src/chip/chip.js';
import { Crystal } from '../src/chip/crystal.js';
import { MACHINE_STRIDE, type MachineRegister, PioRegister } from '../src/chip/pio.js';
import { PIO_BASE, type Silicon } from '../src/chip/silicon.js';
import { CYCLE_NS, Timeline } from '../src/timeline.js';

export const THUMB = { wfi: 0xbf30, wfe: 0xbf20, maskInterrupts: 0xb672, back: 0xe7fd };
export const IO_BANK = 0x40014000;
export const PADS_BANK = 0x4001c000;

export function failWith(message: string): never {
  throw new Error(message);
}

export function seeded(seed: number): (below: number) => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (below) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % below;
  };
}

export class Bench {
  readonly timeline = new Timeline();
  readonly chip: Chip;
  readonly log: string[] = [];
  /** Each change of the chip's outputs: the cycle, and the levels. */
  readonly outputs: [number, number][] = [];

  constructor(code = [THUMB.wfi, THUMB.back], ppm = 0) {
    const image = new Uint8Array(Uint16Array.from(code).buffer);
    this.chip = new Chip(
      this.timeline,
      image,
      new Uint8Array(8),
      (line) => this.log.push(line),
      new Crystal(ppm),
    );
    this.chip.reset();
    this.chip.onOutputs = ({ levels }, at) => {
      if (levels !== (this.outputs.at(-1)?.[1] ?? 0)) this.outputs.push([at / CYCLE_NS, levels]);
    };
  }

  get silicon(): Silicon {
    assert.ok(this.chip.silicon);
    return this.chip.silicon;
  }

  read(address: number): number {
    return this.silicon.bus.readUint32(address);
  }

  write(address: number, value: number): void {
    this.silicon.bus.writeUint32(address, value >>> 0);
  }

  run(cycles: number): void {
    this.timeline.runFor(cycles * CYCLE_NS);
  }

  atCycle(cycle: number, action: () => void): void {
    this.timeline.at(cycle * CYCLE_NS, action);
  }

  setPin(pin: number, level: number): void {
    this.chip.drivePins(1 << pin, level << pin, 1 << pin);
  }

  configure(machine: number, register: MachineRegister, value: number): void {
    this.write(PIO_BASE + PioRegister.Machines + machine * MACHINE_STRIDE + register, value);
  }

  /** Loads PIO0, and gives it pins 0 to 3 as outputs. */
  load(program: number[]): void {
    program.forEach((instruction, at) => {
      this.write(PIO_BASE + PioRegister.Program + 4 * at, instruction);
    });
    for (let pin = 0; pin < 4; pin++) this.write(IO_BANK + 8 * pin + 4, 6 | (3 << 12));
  }

  enable(machines: number): void {
    this.write(PIO_BASE + PioRegister.Control, machines);
  }
}
