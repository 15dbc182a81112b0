// One PIO state machine's instruction set, cycle by cycle (RP2040 datasheet, 3.4 and 3.5).

import { Fifo } from './fifo.js';

/** What the four machines of a block share. */
export class PioShared {
  readonly program = new Uint16Array(32);
  inputs = 0;
  values = 0;
  directions = 0;
  /** The IRQ flags as this cycle sees them, and as the next will. */
  flags = 0;
  nextFlags = 0;
  debug = 0;
  fifosChanged = false;
  /** The DMA requests that this cycle raises: four for TX FIFOs, and then four for RX. */
  requests = 0;
  onUndefined: (what: string) => void = () => undefined;
}

export const NO_INSTRUCTION = -1;
const OUT = 3;
const AUTOPUSH = 1 << 16;
const AUTOPULL = 1 << 17;
const IN_SHIFTS_RIGHT = 1 << 18;
const OUT_SHIFTS_RIGHT = 1 << 19;
const SIDE_SET_IS_OPTIONAL = 1 << 30;
const SIDE_SETS_DIRECTIONS = 1 << 29;
const RX_STALL = 1;
const TX_STALL = 1 << 24;

const lowBits = (count: number): number => (count === 0 ? 0 : -1 >>> (32 - count)) | 0;
const rotateLeft = (value: number, by: number): number => (value << by) | (value >>> (32 - by));

function reverseBits(value: number): number {
  let reversed = 0;
  for (let bit = 0; bit < 32; bit++) reversed = (reversed << 1) | ((value >>> bit) & 1);
  return reversed;
}

export class PioMachine {
  execControl = 0x1f000;
  shiftControl = IN_SHIFTS_RIGHT | OUT_SHIFTS_RIGHT;
  pinControl = 5 << 26;
  readonly tx = new Fifo();
  readonly rx = new Fifo();

  pc = 0;
  x = 0;
  y = 0;
  isr = 0;
  osr = 0;
  shiftedIn = 0;
  shiftedOut = 32;
  /** What runs next in place of the instruction at `pc`. */
  injected = NO_INSTRUCTION;
  awaitsFlag = false;

  /** Set by anything that the machine does to the world outside it. */
  acted = false;
  /** Every pin that it has ever read, or written. */
  pinsRead = 0;
  pinsWritten = 0;

  private jumped = false;
  private toInject = NO_INSTRUCTION;
  private delayed = false;

  constructor(
    private readonly shared: PioShared,
    private readonly index: number,
  ) {}

  restart(): void {
    this.isr = this.shiftedIn = 0;
    this.shiftedOut = 32;
    this.injected = NO_INSTRUCTION;
    this.awaitsFlag = false;
  }

  /** Runs one instruction, and returns how many of the machine's cycles it takes: 0 for a stall. */
  tick(): number {
    const wasInjected = this.injected !== NO_INSTRUCTION;
    const instruction = wasInjected ? this.injected : this.shared.program[this.pc];
    const { values, directions } = this.shared;
    this.jumped = false;
    this.toInject = NO_INSTRUCTION;
    if (this.delayed) this.autopull();
    const completed = this.execute(instruction);
    const delay = this.sideSet((instruction >> 8) & 31);
    // Side-set may have undone what the instruction did to a pin.
    if (values !== this.shared.values || directions !== this.shared.directions) this.acted = true;
    if (instruction >> 13 !== OUT) this.autopull();
    this.delayed = completed && delay > 0;
    if (!completed) return 0;
    if (!(this.jumped as boolean) && !wasInjected) {
      const wraps = this.pc === ((this.execControl >> 12) & 31);
      this.pc = (wraps ? this.execControl >> 7 : this.pc + 1) & 31;
    }
    this.injected = this.toInject;
    return this.injected === NO_INSTRUCTION ? 1 + delay : 1;
  }

  private execute(instruction: number): boolean {
    const kind = (instruction >> 5) & 7;
    const operand = instruction & 31;
    switch (instruction >> 13) {
      case 0:
        if (this.holds(kind)) this.jump(operand);
        return true;
      case 1:
        return this.wait(kind >> 2, kind & 3, operand);
      case 2:
        return this.shiftIn(kind, operand || 32);
      case OUT:
        return this.shiftOut(kind, operand || 32);
      case 4:
        return kind & 4 ? this.pull(kind) : this.push(kind);
      case 5:
        this.move(kind, operand >> 3, this.read(operand & 7, 32));
        return true;
      case 6:
        return this.signal(kind, this.flagBit(operand));
      default:
        this.set(kind, operand);
        return true;
    }
  }

  private sideSet(field: number): number {
    const width = this.pinControl >>> 29;
    if (width === 0) return field;
    const optional = this.execControl & SIDE_SET_IS_OPTIONAL ? 1 : 0;
    if (!optional || field & 16) {
      const toDirections = (this.execControl & SIDE_SETS_DIRECTIONS) !== 0;
      this.drive(
        toDirections,
        (this.pinControl >> 10) & 31,
        width - optional,
        field >> (5 - width),
      );
    }
    return field & lowBits(5 - width);
  }

  private drive(toDirections: boolean, base: number, count: number, data: number): void {
    const { shared } = this;
    const mask = rotateLeft(lowBits(count), base);
    const before = toDirections ? shared.directions : shared.values;
    const after = (before & ~mask) | (rotateLeft(data, base) & mask);
    this.pinsWritten |= mask;
    if (toDirections) shared.directions = after;
    else shared.values = after;
  }

  private driveOut(toDirections: boolean, data: number): void {
    this.drive(toDirections, this.pinControl & 31, (this.pinControl >> 20) & 63, data);
  }

  private readPins(base: number, count: number): number {
    this.pinsRead |= rotateLeft(lowBits(count), base);
    return rotateLeft(this.shared.inputs, (32 - base) & 31) & lowBits(count);
  }

  private get inBase(): number {
    return (this.pinControl >> 15) & 31;
  }

  private get pushThreshold(): number {
    return (this.shiftControl >> 20) & 31 || 32;
  }

  private get osrEmpty(): boolean {
    return this.shiftedOut >= ((this.shiftControl >> 25) & 31 || 32);
  }

  private jump(address: number): void {
    this.pc = address & 31;
    this.jumped = true;
  }

  private holds(condition: number): boolean {
    const { x, y } = this;
    switch (condition) {
      case 0:
        return true;
      case 1:
        return x === 0;
      case 2:
        this.x = (x - 1) | 0;
        return x !== 0;
      case 3:
        return y === 0;
      case 4:
        this.y = (y - 1) | 0;
        return y !== 0;
      case 5:
        return x !== y;
      case 6:
        return this.readPins((this.execControl >> 24) & 31, 1) !== 0;
      default:
        return !this.osrEmpty;
    }
  }

  private flagBit(operand: number): number {
    return 1 << (operand & 16 ? (operand & 4) | ((operand + this.index) & 3) : operand & 7);
  }

  private setFlags(flags: number): void {
    if (flags !== this.shared.nextFlags) this.acted = true;
    this.shared.nextFlags = flags;
  }

  private wait(level: number, source: number, operand: number): boolean {
    if (source !== 2)
      return this.readPins((operand + (source ? this.inBase : 0)) & 31, 1) === level;
    const bit = this.flagBit(operand);
    if ((this.shared.flags & bit ? 1 : 0) !== level) return false;
    if (level) this.setFlags(this.shared.nextFlags & ~bit);
    return true;
  }

  private signal(kind: number, bit: number): boolean {
    const { shared } = this;
    if (kind & 2) {
      this.setFlags(shared.nextFlags & ~bit);
      return true;
    }
    if (this.awaitsFlag) {
      this.awaitsFlag = (shared.flags & bit) !== 0;
    } else {
      this.setFlags(shared.nextFlags | bit);
      this.awaitsFlag = (kind & 1) !== 0;
    }
    return !this.awaitsFlag;
  }

  private read(source: number, count: number): number {
    switch (source) {
      case 0:
        return this.readPins(this.inBase, count);
      case 1:
        return this.x;
      case 2:
        return this.y;
      case 5:
        return (this.execControl & 16 ? this.rx : this.tx).level < (this.execControl & 15) ? -1 : 0;
      case 6:
        return this.isr;
      case 7:
        if (this.shiftControl & AUTOPULL && this.osrEmpty)
          this.shared.onUndefined('with autopull, reading an empty OSR races with its refill');
        return this.osr;
      default:
        return 0;
    }
  }

  private noteStall(flag: number): void {
    this.shared.debug |= flag << this.index;
  }

  private emit(word: number): void {
    this.rx.push(word);
    this.shared.requests |= 16 << this.index;
    this.isr = this.shiftedIn = 0;
    this.acted = this.shared.fifosChanged = true;
  }

  private refill(): void {
    this.osr = this.tx.pop();
    this.shared.requests |= 1 << this.index;
    this.shiftedOut = 0;
    this.acted = this.shared.fifosChanged = true;
  }

  private autopull(): void {
    if (this.shiftControl & AUTOPULL && !this.tx.empty && this.osrEmpty) this.refill();
  }

  private shiftIn(source: number, count: number): boolean {
    let isr = this.read(source, count) & lowBits(count);
    if (count < 32) {
      const right = this.shiftControl & IN_SHIFTS_RIGHT;
      isr = right ? (this.isr >>> count) | (isr << (32 - count)) : (this.isr << count) | isr;
    }
    const shifted = Math.min(this.shiftedIn + count, 32);
    if (!(this.shiftControl & AUTOPUSH) || shifted < this.pushThreshold) {
      this.isr = isr;
      this.shiftedIn = shifted;
    } else if (this.rx.full) {
      this.noteStall(RX_STALL);
      return false;
    } else {
      this.emit(isr);
    }
    return true;
  }

  private shiftOut(target: number, count: number): boolean {
    if (this.shiftControl & AUTOPULL && this.osrEmpty) {
      if (this.tx.empty) this.noteStall(TX_STALL);
      else this.refill();
      return false;
    }
    const right = this.shiftControl & OUT_SHIFTS_RIGHT;
    const data = (right ? this.osr & lowBits(count) : this.osr >>> (32 - count)) | 0;
    this.osr = count === 32 ? 0 : right ? this.osr >>> count : this.osr << count;
    this.shiftedOut = Math.min(this.shiftedOut + count, 32);
    if (target === 4) this.driveOut(true, data);
    else if (target === 7) this.toInject = data & 0xffff;
    else this.move(target, 0, data);
    if (target === 6) this.shiftedIn = count;
    this.autopull();
    return true;
  }

  private push(options: number): boolean {
    if (options & 2 && this.shiftedIn < this.pushThreshold) return true;
    if (!this.rx.full) {
      this.emit(this.isr);
      return true;
    }
    this.noteStall(RX_STALL);
    if (options & 1) return false;
    this.isr = this.shiftedIn = 0;
    return true;
  }

  private pull(options: number): boolean {
    if (options & 2 && !this.osrEmpty) return true;
    if (this.shiftControl & AUTOPULL && !this.osrEmpty) {
      if (this.shiftedOut !== 0)
        this.shared.onUndefined('with autopull, a PULL may keep an OSR that is partly shifted out');
      return true;
    }
    if (!this.tx.empty) {
      this.refill();
    } else if (options & 1) {
      this.noteStall(TX_STALL);
      return false;
    } else {
      this.move(7, 0, this.x);
    }
    return true;
  }

  private move(target: number, operation: number, source: number): void {
    const data = operation === 1 ? ~source : operation === 2 ? reverseBits(source) : source;
    switch (target) {
      case 0:
        this.driveOut(false, data);
        break;
      case 1:
        this.x = data;
        break;
      case 2:
        this.y = data;
        break;
      case 4:
        this.toInject = data & 0xffff;
        break;
      case 5:
        this.jump(data);
        break;
      case 6:
        this.isr = data;
        this.shiftedIn = 0;
        break;
      case 7:
        this.osr = data;
        this.shiftedOut = 0;
        break;
    }
  }

  private set(target: number, data: number): void {
    if (target === 1 || target === 2) this.move(target, 0, data);
    else this.drive(target === 4, (this.pinControl >> 5) & 31, (this.pinControl >> 26) & 7, data);
  }
}
