// The RP2040's USB controller in device mode, one token at a time (RP2040 datasheet, 4.1.2).
// rp2040js's completes an IN transfer with no host asking for it, and cannot stall.

import { BasePeripheral, type RP2040 } from 'rp2040js';

export enum Handshake {
  Ack,
  Nak,
  Stall,
  /** No such device or endpoint. */
  Silence,
}

export interface Packet {
  readonly data: Buffer;
  readonly toggle: number;
}

export interface UsbListener {
  /** The pull-up on D+, or the interrupts wanted, may have changed. */
  controlChanged(): void;
  /** The firmware has handed a buffer to the controller, or stalled an endpoint. */
  endpointChanged(address: number): void;
  readonly frameNumber: number;
}

enum Register {
  Address = 0x00,
  MainControl = 0x40,
  FrameNumber = 0x48,
  SieControl = 0x4c,
  SieStatus = 0x50,
  BufferStatus = 0x58,
  Abort = 0x60,
  AbortDone = 0x64,
  StallArm = 0x68,
  RawInterrupts = 0x8c,
  InterruptEnables = 0x90,
  InterruptForces = 0x94,
  Interrupts = 0x98,
}

export const DIRECTION_IN = 0x80;
const IRQ = 5;
const PULL_UP = 1 << 16;
const EP0_INTERRUPT_PER_BUFFER = 1 << 29;
const STATUS = { suspended: 1 << 4, setup: 1 << 17, busReset: 1 << 19 };
const INTERRUPT = {
  buffer: 1 << 4,
  busReset: 1 << 12,
  suspend: 1 << 14,
  setup: 1 << 16,
  frame: 1 << 17,
};
const ENDPOINT = { enable: 1 << 31, double: 1 << 30, perBuffer: 1 << 29, perPair: 1 << 28 };
const BUFFER = {
  full: 1 << 15,
  toggle: 1 << 13,
  rewind: 1 << 12,
  stall: 1 << 11,
  available: 1 << 10,
};
const LENGTH_MASK = 0x3ff;
const BUFFER_CONTROLS_AT = 0x80;
const EP0_BUFFER_AT = 0x100;
const BUFFER_SIZE = 64;

/** Endpoints in the controller's order: 0 IN, 0 OUT, 1 IN, and so on. */
const slotOf = (address: number): number => (address & 15) * 2 + (address & DIRECTION_IN ? 0 : 1);

export class UsbController extends BasePeripheral {
  listener: UsbListener | undefined;
  private readonly registers = new Int32Array(0x40);
  private readonly memory: Buffer;
  /** For each endpoint, which of its two buffers is next. */
  private readonly half = new Uint8Array(32);
  /** A frame's interrupt stays raised until its number is read, even if it is not enabled. */
  private frameRead = 0;

  constructor(mcu: RP2040) {
    super(mcu, 'USB');
    this.memory = Buffer.from(mcu.usbDPRAM.buffer);
  }

  get attached(): boolean {
    return (
      (this.get(Register.MainControl) & 1) !== 0 && (this.get(Register.SieControl) & PULL_UP) !== 0
    );
  }

  get wantsFrames(): boolean {
    return (this.get(Register.InterruptEnables) & INTERRUPT.frame) !== 0;
  }

  busReset(): void {
    this.raise(Register.SieStatus, STATUS.busReset);
  }

  suspend(): void {
    this.raise(Register.SieStatus, STATUS.suspended);
  }

  startFrame(): void {
    this.updateInterrupt();
  }

  answersTo(device: number): boolean {
    return this.attached && (this.get(Register.Address) & 0x7f) === device;
  }

  setup(request: Buffer): void {
    request.copy(this.memory);
    this.registers[Register.StallArm >> 2] = 0;
    this.raise(Register.SieStatus, STATUS.setup);
  }

  /** How a token for this endpoint would be answered now. */
  poll(address: number): Handshake {
    const slot = slotOf(address);
    if (!(this.endpointControl(slot) & ENDPOINT.enable)) return Handshake.Silence;
    const stallArmed = slot > 1 || (this.get(Register.StallArm) >> slot) & 1;
    if (this.memory.readUInt16LE(BUFFER_CONTROLS_AT + slot * 4) & BUFFER.stall && stallArmed) {
      return Handshake.Stall;
    }
    const aborted = (this.get(Register.Abort) >> slot) & 1;
    return this.bufferControl(slot) & BUFFER.available && !aborted ? Handshake.Ack : Handshake.Nak;
  }

  peek(address: number): Packet {
    const slot = slotOf(address);
    const control = this.bufferControl(slot);
    const at = this.bufferAt(slot);
    return {
      data: Buffer.from(this.memory.subarray(at, at + (control & LENGTH_MASK))),
      toggle: control & BUFFER.toggle ? 1 : 0,
    };
  }

  /** The host has acknowledged what `peek` gave it. */
  completeIn(address: number): void {
    const slot = slotOf(address);
    this.release(slot, this.bufferControl(slot) & ~BUFFER.full);
  }

  /** Returns false if the packet's toggle marks it as a repeat, which is dropped. */
  completeOut(address: number, packet: Packet): boolean {
    const slot = slotOf(address);
    const control = this.bufferControl(slot);
    if (packet.toggle !== (control & BUFFER.toggle ? 1 : 0)) return false;
    packet.data.copy(this.memory, this.bufferAt(slot));
    this.release(slot, (control & ~LENGTH_MASK) | BUFFER.full | packet.data.length);
    return true;
  }

  memoryWritten(offset: number, value: number): void {
    if (offset < BUFFER_CONTROLS_AT || offset >= EP0_BUFFER_AT) return;
    const slot = (offset - BUFFER_CONTROLS_AT) >> 2;
    if (value & BUFFER.rewind) this.half[slot] = 0;
    if (value & (BUFFER.stall | BUFFER.available | (BUFFER.available << 16))) {
      this.listener?.endpointChanged((slot >> 1) | (slot & 1 ? 0 : DIRECTION_IN));
    }
  }

  override readUint32(address: number): number {
    const offset: Register = address & 0xff;
    if (offset === Register.FrameNumber) {
      this.frameRead = this.frameNumber;
      this.updateInterrupt();
      return this.frameRead & 0x7ff;
    }
    if (offset === Register.RawInterrupts) return this.rawInterrupts;
    if (offset === Register.Interrupts) return this.interrupts;
    return this.get(offset === Register.AbortDone ? Register.Abort : offset) >>> 0;
  }

  override writeUint32(offset: Register, value: number): void {
    const clears = offset === Register.SieStatus || offset === Register.BufferStatus;
    this.registers[offset >> 2] = clears ? this.get(offset) & ~this.rawWriteValue : value;
    this.updateInterrupt();
    if (!clears) this.listener?.controlChanged();
  }

  private get frameNumber(): number {
    return this.listener?.frameNumber ?? 0;
  }

  private get(register: Register): number {
    return this.registers[register >> 2];
  }

  private raise(register: Register, bits: number): void {
    this.registers[register >> 2] |= bits;
    this.updateInterrupt();
  }

  private get rawInterrupts(): number {
    const status = this.get(Register.SieStatus);
    return (
      (this.get(Register.BufferStatus) ? INTERRUPT.buffer : 0) |
      (status & STATUS.busReset ? INTERRUPT.busReset : 0) |
      (status & STATUS.suspended ? INTERRUPT.suspend : 0) |
      (status & STATUS.setup ? INTERRUPT.setup : 0) |
      (this.frameRead !== this.frameNumber ? INTERRUPT.frame : 0)
    );
  }

  private get interrupts(): number {
    return (
      (this.rawInterrupts & this.get(Register.InterruptEnables)) |
      this.get(Register.InterruptForces)
    );
  }

  private updateInterrupt(): void {
    this.rp2040.setInterrupt(IRQ, this.interrupts !== 0);
  }

  private endpointControl(slot: number): number {
    if (slot > 1) return this.memory.readInt32LE(slot * 4);
    const interrupts = this.get(Register.SieControl) & EP0_INTERRUPT_PER_BUFFER;
    return ENDPOINT.enable | (interrupts ? ENDPOINT.perBuffer : 0) | EP0_BUFFER_AT;
  }

  private bufferControlAt(slot: number): number {
    return BUFFER_CONTROLS_AT + slot * 4 + this.half[slot] * 2;
  }

  private bufferControl(slot: number): number {
    return this.memory.readUInt16LE(this.bufferControlAt(slot));
  }

  private bufferAt(slot: number): number {
    return (this.endpointControl(slot) & 0xfc0) + this.half[slot] * BUFFER_SIZE;
  }

  private release(slot: number, control: number): void {
    const endpoint = this.endpointControl(slot);
    const endsPair = this.half[slot] === 1;
    this.memory.writeUInt16LE(control & ~BUFFER.available, this.bufferControlAt(slot));
    if (endpoint & ENDPOINT.double) this.half[slot] ^= 1;
    if (endpoint & ENDPOINT.perBuffer || (endsPair && endpoint & ENDPOINT.perPair)) {
      this.raise(Register.BufferStatus, 1 << slot);
    }
  }
}
