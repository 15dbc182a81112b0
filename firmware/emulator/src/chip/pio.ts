// A PIO block and its registers. It replaces rp2040js's, which runs from a wall-clock timer and
// knows no delays, dividers or joined FIFOs.

import { BasePeripheral, type RP2040 } from 'rp2040js';
import { PioMachine, PioShared } from './pio-machine.js';
import { PioRunner } from './pio-runner.js';

export enum PioRegister {
  Control = 0x000,
  FifoStatus = 0x004,
  FifoDebug = 0x008,
  FifoLevels = 0x00c,
  Tx = 0x010,
  Rx = 0x020,
  Flags = 0x030,
  ForceFlags = 0x034,
  SyncBypass = 0x038,
  PadValues = 0x03c,
  PadDirections = 0x040,
  Dimensions = 0x044,
  Program = 0x048,
  Machines = 0x0c8,
  RawInterrupts = 0x128,
  Interrupts = 0x12c,
}

export enum MachineRegister {
  Divider = 0,
  ExecControl = 4,
  ShiftControl = 8,
  Address = 12,
  Instruction = 16,
  PinControl = 20,
}

export const MACHINE_STRIDE = 24;
const INTERRUPT_STRIDE = 12;
const FIRST_IRQ = 7;
const JOIN_TX = 1 << 30;
const JOIN_RX = 1 << 31;
const STICKY_OR_INLINE_ENABLE = 3 << 17;
const RX_UNDERFLOW = 1 << 8;
const TX_OVERFLOW = 1 << 16;

export interface PioHost {
  /** The first cycle that the block has not yet run. */
  readonly frontier: number;
  pinsChanged(): void;
  request(request: number): boolean;
  dueIn(cycle: number): void;
}

export class Pio extends BasePeripheral {
  readonly shared = new PioShared();
  dueCycle = Infinity;
  bypass = 0;
  private readonly runners: PioRunner[];
  private readonly enables = [0, 0];
  private readonly forces = [0, 0];
  private raw = 0;

  constructor(
    mcu: RP2040,
    private readonly index: number,
    private readonly host: PioHost,
  ) {
    super(mcu, `PIO${index}`);
    this.runners = [0, 1, 2, 3].map((i) => new PioRunner(new PioMachine(this.shared, i)));
    this.shared.onUndefined = this.warn.bind(this);
    this.updateRequests();
  }

  /** Takes the number of a DMA request within this block. */
  requestsWaiting(request: number): number {
    const { rx, tx } = this.runners[request & 3].machine;
    return request & 4 ? rx.level : tx.room;
  }

  step(cycle: number): void {
    const { values, directions } = this.shared;
    for (const runner of this.runners) if (runner.dueCycle <= cycle) runner.step();
    this.commit(values, directions);
  }

  setInputs(inputs: number): void {
    const changed = inputs ^ this.shared.inputs;
    if (changed === 0) return;
    for (const runner of this.runners) {
      if (runner.machine.pinsRead & changed) runner.wake(this.host.frontier);
    }
    this.shared.inputs = inputs;
    this.reschedule();
  }

  /** Shows the other machines, and the chip, what has been done since the pins were as given. */
  private commit(values: number, directions: number): void {
    const { shared } = this;
    const changed = (values ^ shared.values) | (directions ^ shared.directions);
    const flagsChanged = shared.nextFlags !== shared.flags;
    if (changed !== 0 || flagsChanged) {
      const { values: newValues, directions: newDirections, nextFlags } = shared;
      for (const runner of this.runners) {
        if (flagsChanged || runner.machine.pinsWritten & changed) runner.wake(this.host.frontier);
      }
      shared.values = newValues;
      shared.directions = newDirections;
      shared.flags = shared.nextFlags = nextFlags;
      if (changed !== 0) this.host.pinsChanged();
    }
    if (shared.fifosChanged || flagsChanged) this.updateRequests();
    this.reschedule();
  }

  private reschedule(): void {
    let due = Infinity;
    for (const runner of this.runners) due = Math.min(due, runner.dueCycle);
    const sooner = due < this.dueCycle;
    this.dueCycle = due;
    if (sooner) this.host.dueIn(due);
  }

  private updateRequests(): void {
    let raw = (this.shared.flags & 15) << 8;
    for (let i = 0; i < 4; i++) {
      const { rx, tx } = this.runners[i].machine;
      raw |= ((rx.empty ? 0 : 1) | (tx.full ? 0 : 16)) << i;
    }
    for (let rest = this.shared.requests; rest !== 0; rest &= rest - 1)
      this.host.request(this.index * 8 + 31 - Math.clz32(rest & -rest));
    this.shared.requests = 0;
    this.raw = raw;
    this.shared.fifosChanged = false;
    for (let line = 0; line < 2; line++) {
      this.rp2040.setInterrupt(FIRST_IRQ + this.index * 2 + line, this.interruptStatus(line) !== 0);
    }
  }

  private interruptStatus(line: number): number {
    return (this.raw & this.enables[line]) | this.forces[line];
  }

  private gather(field: (runner: PioRunner) => number, stride: number): number {
    let bits = 0;
    for (let i = 0; i < 4; i++) bits |= field(this.runners[i]) << (i * stride);
    return bits;
  }

  override readUint32(address: number): number {
    return this.read(address & 0xfff) >>> 0;
  }

  private read(offset: PioRegister): number {
    if (offset >= PioRegister.Interrupts) {
      const at = offset - PioRegister.Interrupts;
      const line = at < INTERRUPT_STRIDE ? 0 : 1;
      return [this.enables[line], this.forces[line], this.interruptStatus(line)][(at >> 2) % 3];
    }
    if (offset === PioRegister.RawInterrupts) return this.raw;
    if (offset >= PioRegister.Machines) return this.readMachine(offset - PioRegister.Machines);
    if (offset >= PioRegister.Rx && offset < PioRegister.Flags) return this.take((offset >> 2) & 3);
    switch (offset) {
      case PioRegister.Control:
        return this.gather((runner) => +runner.enabled, 1);
      case PioRegister.FifoStatus:
        return this.gather(fifoStatus, 1);
      case PioRegister.FifoDebug:
        return this.shared.debug;
      case PioRegister.FifoLevels:
        return this.gather(({ machine }) => machine.tx.level | (machine.rx.level << 4), 8);
      case PioRegister.Flags:
        return this.shared.flags;
      case PioRegister.SyncBypass:
        return this.bypass;
      case PioRegister.PadValues:
        return this.shared.values;
      case PioRegister.PadDirections:
        return this.shared.directions;
      case PioRegister.Dimensions:
        return (32 << 16) | (4 << 8) | 4;
      default:
        return 0;
    }
  }

  private take(index: number): number {
    const runner = this.runners[index];
    if (runner.machine.rx.empty) {
      this.shared.debug |= RX_UNDERFLOW << index;
      return -1;
    }
    runner.wake(this.host.frontier);
    const word = runner.machine.rx.pop();
    this.updateRequests();
    this.reschedule();
    return word;
  }

  private give(index: number, word: number): void {
    const runner = this.runners[index];
    runner.wake(this.host.frontier);
    if (runner.machine.tx.full) this.shared.debug |= TX_OVERFLOW << index;
    else runner.machine.tx.push(word);
  }

  private readMachine(at: number): number {
    const runner = this.runners[Math.floor(at / MACHINE_STRIDE)];
    const { machine } = runner;
    const register: MachineRegister = at % MACHINE_STRIDE;
    runner.wake(this.host.frontier);
    this.reschedule();
    switch (register) {
      case MachineRegister.Divider:
        return runner.divider * 0x10000;
      case MachineRegister.ExecControl:
        return machine.execControl | (+runner.forced << 31);
      case MachineRegister.ShiftControl:
        return machine.shiftControl;
      case MachineRegister.Address:
        return machine.pc;
      case MachineRegister.Instruction:
        return this.shared.program[machine.pc];
      case MachineRegister.PinControl:
        return machine.pinControl;
    }
  }

  override writeUint32(offset: PioRegister, value: number): void {
    const { shared } = this;
    const { values, directions } = shared;
    if (offset >= PioRegister.Tx && offset < PioRegister.Rx) {
      this.give((offset >> 2) & 3, value);
    } else if (offset >= PioRegister.Interrupts) {
      const at = offset - PioRegister.Interrupts;
      const line = at < INTERRUPT_STRIDE ? 0 : 1;
      if (at % INTERRUPT_STRIDE === 0) this.enables[line] = value & 0xfff;
      else if (at % INTERRUPT_STRIDE === 4) this.forces[line] = value & 0xfff;
    } else if (offset >= PioRegister.Machines && offset < PioRegister.RawInterrupts) {
      this.writeMachine(offset - PioRegister.Machines, value | 0);
    } else {
      for (const runner of this.runners) runner.wake(this.host.frontier);
      this.writeBlock(offset, value | 0);
    }
    shared.fifosChanged = true;
    this.commit(values, directions);
  }

  private writeBlock(offset: PioRegister, value: number): void {
    const { shared } = this;
    if (offset >= PioRegister.Program) shared.program[(offset - PioRegister.Program) >> 2] = value;
    else if (offset === PioRegister.Control) this.control(value);
    else if (offset === PioRegister.FifoDebug) shared.debug &= ~this.rawWriteValue;
    else if (offset === PioRegister.Flags) shared.nextFlags &= ~this.rawWriteValue;
    else if (offset === PioRegister.ForceFlags) shared.nextFlags |= value & 0xff;
    else if (offset === PioRegister.SyncBypass) this.bypass = value;
  }

  private control(value: number): void {
    this.runners.forEach((runner, index) => {
      const enable = ((value >> index) & 1) !== 0;
      const restart = ((value >> index) & 0x10) !== 0;
      if (restart) {
        runner.machine.restart();
        runner.forced = false;
      }
      if (restart || (enable && !runner.enabled)) runner.resumeAt(this.host.frontier);
      runner.enabled = enable;
    });
  }

  private writeMachine(at: number, value: number): void {
    const runner = this.runners[Math.floor(at / MACHINE_STRIDE)];
    const { machine } = runner;
    const register: MachineRegister = at % MACHINE_STRIDE;
    runner.wake(this.host.frontier);
    switch (register) {
      case MachineRegister.Divider:
        runner.divider = (value >>> 16 || 0x10000) + ((value >> 8) & 0xff) / 256;
        break;
      case MachineRegister.ExecControl:
        if (value & STICKY_OR_INLINE_ENABLE) this.warn('sticky and gated output are not modelled');
        machine.execControl = value & 0x7fffffff;
        break;
      case MachineRegister.ShiftControl:
        if ((value ^ machine.shiftControl) & (JOIN_TX | JOIN_RX)) {
          machine.tx.resize(value & JOIN_RX ? 0 : value & JOIN_TX ? 8 : 4);
          machine.rx.resize(value & JOIN_TX ? 0 : value & JOIN_RX ? 8 : 4);
        }
        machine.shiftControl = value;
        break;
      case MachineRegister.Instruction:
        runner.force(value & 0xffff, this.host.frontier);
        break;
      case MachineRegister.PinControl:
        machine.pinControl = value;
        break;
      case MachineRegister.Address:
        break;
    }
  }
}

function fifoStatus({ machine: { rx, tx } }: PioRunner): number {
  return +rx.full | (+rx.empty << 8) | (+tx.full << 16) | (+tx.empty << 24);
}
