// The Cortex-M0+. rp2040js's core takes exceptions for free, forgets an interrupt whose line drops,
// and wakes from WFI straight into a masked handler; these are mended here.

import type { RP2040 } from 'rp2040js';
import { Thumb } from './thumb.js';

const FIRST_IRQ = 16;
const ENTRY_CYCLES = 15;
const RETURN_CYCLES = 10;
const SLEEP_CYCLES = 2;
const WFE = 0xbf20;
const WFI = 0xbf30;
const SEV = 0xbf40;
const SEND_EVENT_ON_PEND = 1 << 4;

export class Cpu {
  /** The instruction that it sleeps in, or 0. */
  private sleepingIn = 0;
  private halted = false;
  private lines = 0;
  private extraCycles = 0;
  private readonly core: RP2040['core'];
  private readonly thumb: Thumb;
  /** The System Control Register. */
  control = 0;

  constructor(
    private readonly mcu: RP2040,
    private readonly onWake: () => void,
  ) {
    this.core = mcu.core;
    this.thumb = new Thumb(mcu);
    this.chargeForExceptions();
  }

  get asleep(): boolean {
    return this.sleepingIn !== 0 || this.halted;
  }

  get midStore(): boolean {
    return this.thumb.waitingAt !== 0;
  }

  /** What its next step asks of the bus first, or 0. It fetches two instructions at a time. */
  get nextAddress(): number {
    const pc = this.core.registers[15];
    return this.thumb.waitingAt || (pc & 2 ? 0 : pc);
  }

  halt(): void {
    this.halted = true;
  }

  /** Runs one instruction, or half of a store to a peripheral, or enters one handler, and returns the cycles that took. */
  step(): number {
    const { core } = this;
    if (this.midStore) return this.thumb.finishStore();
    if (core.interruptsUpdated && core.checkForInterrupts()) return ENTRY_CYCLES;
    const cycles = this.thumb.execute();
    return cycles !== 0 ? cycles : this.executeRare();
  }

  setLine(irq: number, level: boolean): void {
    const bit = 1 << irq;
    const rising = level && !(this.lines & bit);
    this.lines = level ? this.lines | bit : this.lines & ~bit;
    if (rising) this.pend(bit);
  }

  pend(bits: number): void {
    const { core } = this;
    if (bits & ~core.pendingInterrupts && this.control & SEND_EVENT_ON_PEND) {
      core.eventRegistered = true;
    }
    core.pendingInterrupts |= bits;
    core.interruptsUpdated = true;
    this.wakeIfDue();
  }

  pendSysTick(): void {
    const { core } = this;
    if (!core.pendingSystick && this.control & SEND_EVENT_ON_PEND) core.eventRegistered = true;
    core.pendingSystick = core.interruptsUpdated = true;
    this.wakeIfDue();
  }

  unpend(bits: number): void {
    this.core.pendingInterrupts &= ~bits | this.lines;
  }

  private wakeIfDue(): void {
    const { core } = this;
    if (this.sleepingIn === 0) return;
    const interrupted =
      (core.pendingInterrupts & core.enabledInterrupts) !== 0 || core.pendingSystick;
    if (this.sleepingIn === WFE) {
      if (!core.eventRegistered && (core.PM || !interrupted)) return;
      core.eventRegistered = false;
    } else if (!interrupted) {
      return;
    }
    this.sleepingIn = 0;
    this.onWake();
  }

  private executeRare(): number {
    const { core } = this;
    const opcode = this.mcu.readUint16(core.PC & ~1);
    if (opcode !== WFE && opcode !== WFI && opcode !== SEV) {
      this.extraCycles = 0;
      const cycles = core.executeInstruction();
      return cycles + this.extraCycles;
    }
    core.PC += 2;
    if (opcode === SEV) {
      core.eventRegistered = true;
      return 1;
    }
    this.sleepingIn = opcode;
    this.wakeIfDue();
    return SLEEP_CYCLES;
  }

  private chargeForExceptions(): void {
    const { core } = this;
    const enter = core.exceptionEntry.bind(core);
    const leave = core.exceptionReturn.bind(core);
    const bitOf = (exception: number): number =>
      exception >= FIRST_IRQ ? 1 << (exception - FIRST_IRQ) : 0;
    core.exceptionEntry = (exception: number): void => {
      core.pendingInterrupts &= ~bitOf(exception);
      enter(exception);
    };
    core.exceptionReturn = (how: number): void => {
      core.pendingInterrupts |= this.lines & bitOf(core.IPSR);
      this.extraCycles = RETURN_CYCLES;
      leave(how);
    };
  }
}
