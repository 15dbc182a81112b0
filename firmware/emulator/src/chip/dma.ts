// The DMA (RP2040 datasheet, 2.5). It replaces rp2040js's, which has no pipeline, no count of
// requests and no sniffer. One transfer is issued a cycle, and reads and writes some cycles later.
// The datasheet does not give those delays: each bus phase and each register is taken as one cycle.

import { BasePeripheral, type RP2040 } from 'rp2040js';

export const DMA_BASE = 0x50000000;
export const CHANNEL_STRIDE = 0x40;

export enum DmaRegister {
  RawInterrupts = 0x400,
  Enable0 = 0x404,
  Force0 = 0x408,
  Status0 = 0x40c,
  Enable1 = 0x414,
  Force1 = 0x418,
  Status1 = 0x41c,
  Trigger = 0x430,
  SniffControl = 0x434,
  SniffData = 0x438,
  Abort = 0x444,
  Channels = 0x448,
  Debug = 0x800,
}

enum Field {
  Read,
  Write,
  Count,
  Control,
}

/** The four aliases of a channel's registers. The last of each row is a trigger. */
const ALIASES = [
  [Field.Read, Field.Write, Field.Count, Field.Control],
  [Field.Control, Field.Read, Field.Write, Field.Count],
  [Field.Control, Field.Count, Field.Read, Field.Write],
  [Field.Control, Field.Write, Field.Count, Field.Read],
].flat();

export const DMA_CONTROL = {
  enable: 1,
  highPriority: 1 << 1,
  incrementRead: 1 << 4,
  incrementWrite: 1 << 5,
  ringOnWrite: 1 << 10,
  quiet: 1 << 21,
  byteSwap: 1 << 22,
  sniff: 1 << 23,
  busy: 1 << 24,
};
export const UNPACED = 0x3f;

const CHANNELS = 12;
const FIRST_IRQ = 11;
const FIRST_TIMER_REQUEST = 0x3b;
const MOST_CREDITS = 63;
const SNIFF_SWAP = 1 << 9;
const SNIFF_CRC16 = 2;
const SNIFF_OUTPUT_OPTIONS = 3 << 10;
/** From a trigger or a request to the issue, and from there to the end of the read and the write. */
const TRIGGER_CYCLES = 1;
const REQUEST_CYCLES = 2;
const READ_CYCLES = 2;
const WRITE_CYCLES = 4;
const PIPELINE_SLOTS = 8;

export interface DmaHost {
  /** The cycle that is running, or else the next. */
  readonly cycle: number;
  /** How many transfers the source of this request could take now. */
  requestsWaiting(request: number): number;
  /** A channel can count more of these requests. */
  requestsWanted(request: number): void;
  dueIn(cycle: number): void;
}

/** The crossbar's port for an address, as a bit: six banks of RAM, and the fast peripherals. */
export function crossbarPort(address: number): number {
  if (address >>> 28 === 5) return 1 << 6;
  if (address >>> 28 !== 2) return 0;
  return 1 << (address & 0x40000 ? 4 + ((address >> 12) & 1) : (address >> 2) & 3);
}

function swapped(data: number, size: number): number {
  if (size === 1) return data;
  const low = ((data & 0xff) << 8) | ((data >> 8) & 0xff);
  return size === 2 ? low : (low << 16) | ((data >> 8) & 0xff00) | (data >>> 24);
}

class Channel {
  /** These three change as reads and writes complete. */
  read = 0;
  write = 0;
  count = 0;
  reload = 0;
  control = 0;
  busy = false;
  aborting = false;
  unissued = 0;
  inFlight = 0;
  unread = 0;
  credits = 0;
  /** The first cycle in which it may issue. */
  readyCycle = 0;

  constructor(readonly index: number) {}

  get request(): number {
    return (this.control >> 15) & 0x3f;
  }

  get size(): number {
    return 1 << ((this.control >> 2) & 3);
  }

  get wantsBus(): boolean {
    return (
      this.unissued > 0 &&
      (this.control & DMA_CONTROL.enable) !== 0 &&
      (this.credits > 0 || this.request === UNPACED)
    );
  }

  /** Erratum E12: transfers in flight are taken off as if the address always went straight up. */
  shown(address: number, writing: boolean, pending: number): number {
    for (let each = 0; each < pending; each++) address = this.after(address, writing);
    return (address - pending * this.size) >>> 0;
  }

  after(address: number, writing: boolean): number {
    const { control } = this;
    if (!(control & (writing ? DMA_CONTROL.incrementWrite : DMA_CONTROL.incrementRead)))
      return address;
    const ring = ((control & DMA_CONTROL.ringOnWrite) !== 0) === writing ? (control >> 6) & 15 : 0;
    const moving = ring === 0 ? -1 : (1 << ring) - 1;
    return (address & ~moving) | ((address + this.size) & moving);
  }
}

export class Dma extends BasePeripheral {
  dueCycle = Infinity;
  /** The crossbar's ports that it used in its last step. */
  portsUsed = 0;
  private readonly channels = Array.from({ length: CHANNELS }, (_, index) => new Channel(index));
  /** For each request, the channels that count it. */
  private readonly listeners = new Int32Array(64);
  private ready = 0;
  private inFlight = 0;
  /** By the cycle of issue: a transfer's channel, and its data. */
  private readonly pipeline = new Int32Array(PIPELINE_SLOTS).fill(-1);
  private readonly data = new Int32Array(PIPELINE_SLOTS);
  /** The channels of each priority whose turn is still to come. */
  private highsLeft = -1;
  private lowsLeft = -1;
  private raw = 0;
  private readonly enables = [0, 0];
  private readonly forces = [0, 0];
  private sniffControl = 0;
  private sniffData = 0;

  constructor(
    mcu: RP2040,
    private readonly host: DmaHost,
  ) {
    super(mcu, 'DMA');
    this.listeners[0] = (1 << CHANNELS) - 1;
  }

  /** One pulse of a DREQ. Even an idle channel counts it. Gives whether any could count another. */
  request(request: number): boolean {
    let room = false;
    for (let rest = this.listeners[request]; rest !== 0; rest &= rest - 1) {
      const channel = this.channels[31 - Math.clz32(rest & -rest)];
      if (channel.credits < MOST_CREDITS && channel.credits++ === 0)
        this.review(channel, REQUEST_CYCLES);
      room ||= channel.credits < MOST_CREDITS;
    }
    return room;
  }

  step(cycle: number): void {
    const { pipeline } = this;
    const writing = (cycle - WRITE_CYCLES) & (PIPELINE_SLOTS - 1);
    const reading = (cycle - READ_CYCLES) & (PIPELINE_SLOTS - 1);
    this.portsUsed = 0;
    if (pipeline[writing] >= 0) this.completeWrite(writing);
    if (pipeline[reading] >= 0) this.completeRead(reading);
    if (this.ready !== 0) this.issue(cycle);
    this.dueCycle = this.ready !== 0 || this.inFlight > 0 ? cycle + 1 : Infinity;
  }

  /** A round serves each channel of high priority, and then one of the others. */
  private issue(cycle: number): void {
    let high = 0;
    let low = 0;
    for (let rest = this.ready; rest !== 0; rest &= rest - 1) {
      const bit = rest & -rest;
      const { control, readyCycle } = this.channels[31 - Math.clz32(bit)];
      if (readyCycle > cycle) continue;
      if (control & DMA_CONTROL.highPriority) high |= bit;
      else low |= bit;
    }
    if ((high | low) === 0) return;
    const laterHigh = high & this.highsLeft;
    const isHigh = laterHigh !== 0 || low === 0;
    const choice = isHigh ? laterHigh || high : low & this.lowsLeft || low;
    const channel = this.channels[31 - Math.clz32(choice & -choice)];
    this.highsLeft = isHigh ? -2 << channel.index : -1;
    if (!isHigh) this.lowsLeft = -2 << channel.index;

    this.pipeline[cycle & (PIPELINE_SLOTS - 1)] = channel.index;
    this.inFlight++;
    channel.inFlight++;
    channel.unread++;
    channel.unissued--;
    if (channel.request !== UNPACED && channel.credits-- === MOST_CREDITS)
      this.host.requestsWanted(channel.request);
    if (!channel.wantsBus) this.ready &= ~(1 << channel.index);
  }

  private completeRead(slot: number): void {
    const channel = this.channels[this.pipeline[slot]];
    const { read, size, control } = channel;
    const lanes = this.rp2040.readUint32(this.use(read, size) & ~3) >>> ((read & 3) * 8);
    const plain = lanes & (-1 >>> (32 - size * 8));
    const data = control & DMA_CONTROL.byteSwap ? swapped(plain, size) : plain;
    this.data[slot] = data;
    channel.read = channel.after(read, false);
    channel.unread--;
    if (control & DMA_CONTROL.sniff && (this.sniffControl & 31) === channel.index * 2 + 1)
      this.sniff(data, size);
  }

  private completeWrite(slot: number): void {
    const channel = this.channels[this.pipeline[slot]];
    const { size } = channel;
    const address = this.use(channel.write, size);
    const data = this.data[slot];
    this.pipeline[slot] = -1;
    channel.write = channel.after(address, true);
    if (size === 4) this.rp2040.writeUint32(address, data >>> 0);
    else if (size === 2) this.rp2040.writeUint16(address, data);
    else this.rp2040.writeUint8(address, data);
    this.inFlight--;
    channel.count--;
    if (--channel.inFlight === 0 && channel.unissued === 0) this.finish(channel);
  }

  private use(address: number, size: number): number {
    if (address & (size - 1) || address >>> 28 > 5)
      this.error(`a transfer at 0x${(address >>> 0).toString(16)}, which it cannot make`);
    this.portsUsed |= crossbarPort(address);
    return address >>> 0;
  }

  /** Takes the top bit first, whatever the size. */
  private sniff(data: number, size: number): void {
    const bits = this.sniffControl & SNIFF_SWAP ? swapped(data, size) : data;
    let crc = this.sniffData;
    for (let bit = size * 8 - 1; bit >= 0; bit--)
      crc = (crc << 1) ^ (((crc >> 15) ^ (bits >> bit)) & 1 ? 0x1021 : 0);
    // Only the low half is the CRC, and nothing says what the rest holds.
    this.sniffData = (crc & 0xffff) | (~crc << 16);
  }

  /** An aborted channel with transfers in flight still interrupts (erratum E13). */
  private finish(channel: Channel): void {
    const next = (channel.control >> 11) & 15;
    const { aborting } = channel;
    channel.busy = channel.aborting = false;
    if (aborting) channel.count = 0;
    if (!(channel.control & DMA_CONTROL.quiet)) this.setRaw(this.raw | (1 << channel.index));
    if (!aborting && next !== channel.index && next < CHANNELS) this.trigger(this.channels[next]);
  }

  private trigger(channel: Channel): void {
    if (channel.busy || !(channel.control & DMA_CONTROL.enable)) return;
    channel.count = channel.unissued = channel.reload;
    channel.busy = channel.reload !== 0;
    this.review(channel, TRIGGER_CYCLES);
  }

  private abort(channel: Channel): void {
    channel.unissued = 0;
    channel.busy = channel.aborting = channel.inFlight > 0;
    if (!channel.busy) channel.count = 0;
    this.review(channel, 0);
  }

  private review(channel: Channel, delay: number): void {
    const bit = 1 << channel.index;
    if (!channel.wantsBus) {
      this.ready &= ~bit;
    } else if (!(this.ready & bit)) {
      this.ready |= bit;
      channel.readyCycle = this.host.cycle + delay;
      this.dueCycle = Math.min(this.dueCycle, channel.readyCycle);
      this.host.dueIn(this.dueCycle);
    }
  }

  private shakeHands(channel: Channel): void {
    channel.credits = this.host.requestsWaiting(channel.request);
    this.host.requestsWanted(channel.request);
    this.review(channel, REQUEST_CYCLES);
  }

  private setControl(channel: Channel, value: number): void {
    const { request, index } = channel;
    channel.control = value & (DMA_CONTROL.busy - 1);
    if (channel.request !== request) {
      if (channel.request >= FIRST_TIMER_REQUEST && channel.request !== UNPACED)
        this.warn('its pacing timers are not modelled');
      this.listeners[request] &= ~(1 << index);
      this.listeners[channel.request] |= 1 << index;
      this.shakeHands(channel);
    }
    this.review(channel, TRIGGER_CYCLES);
  }

  private setRaw(raw: number): void {
    this.raw = raw;
    for (let line = 0; line < 2; line++)
      this.rp2040.setInterrupt(FIRST_IRQ + line, this.status(line) !== 0);
  }

  private status(line: number): number {
    return (this.raw & this.enables[line]) | this.forces[line];
  }

  private channelAt(offset: number): Channel | undefined {
    return offset & 0x400 ? undefined : this.channels.at((offset >> 6) & 15);
  }

  override readUint32(address: number): number {
    const offset: DmaRegister = address & 0xfff;
    const channel = this.channelAt(offset);
    if (!channel) return this.readShared(offset) >>> 0;
    if (offset >= DmaRegister.Debug) return offset & 4 ? channel.reload : channel.credits;
    switch (ALIASES[(offset >> 2) & 15]) {
      case Field.Read:
        return channel.shown(channel.read, false, channel.unread);
      case Field.Write:
        return channel.shown(channel.write, true, channel.inFlight);
      case Field.Count:
        return channel.count;
      case Field.Control:
        return channel.control | (channel.busy ? DMA_CONTROL.busy : 0);
    }
  }

  private readShared(offset: DmaRegister): number {
    const line = (offset >> 4) & 1;
    switch (offset) {
      case DmaRegister.RawInterrupts:
        return this.raw;
      case DmaRegister.Enable0:
      case DmaRegister.Enable1:
        return this.enables[line];
      case DmaRegister.Force0:
      case DmaRegister.Force1:
        return this.forces[line];
      case DmaRegister.Status0:
      case DmaRegister.Status1:
        return this.status(line);
      case DmaRegister.SniffControl:
        return this.sniffControl;
      case DmaRegister.SniffData:
        return this.sniffData;
      case DmaRegister.Channels:
        return CHANNELS;
      case DmaRegister.Trigger:
      case DmaRegister.Abort: // erratum E13: only BUSY tells when an abort is over
        return 0;
      default:
        return super.readUint32(offset);
    }
  }

  override writeUint32(offset: DmaRegister, value: number): void {
    const channel = this.channelAt(offset);
    if (!channel) {
      this.writeShared(offset, value);
    } else if (offset >= DmaRegister.Debug) {
      if (!(offset & 4)) this.shakeHands(channel);
    } else {
      const field = ALIASES[(offset >> 2) & 15];
      if (field === Field.Read) channel.read = value | 0;
      else if (field === Field.Write) channel.write = value | 0;
      else if (field === Field.Count) channel.reload = value >>> 0;
      else this.setControl(channel, value);
      if ((offset & 12) !== 12) return;
      if (value !== 0) this.trigger(channel);
      else if (channel.control & DMA_CONTROL.quiet) this.setRaw(this.raw | (1 << channel.index));
    }
  }

  private writeShared(offset: DmaRegister, value: number): void {
    const line = (offset >> 4) & 1;
    switch (offset) {
      case DmaRegister.RawInterrupts:
      case DmaRegister.Status0:
      case DmaRegister.Status1:
        this.raw &= ~this.rawWriteValue;
        break;
      case DmaRegister.Enable0:
      case DmaRegister.Enable1:
        this.enables[line] = value & 0xffff;
        break;
      case DmaRegister.Force0:
      case DmaRegister.Force1:
        this.forces[line] = value & 0xffff;
        break;
      case DmaRegister.SniffControl:
        this.sniffControl = value & 0xfff;
        if (value & 1 && (((value >> 5) & 15) !== SNIFF_CRC16 || value & SNIFF_OUTPUT_OPTIONS))
          this.warn("of the sniffer's sums, only the plain CRC-16 is modelled");
        return;
      case DmaRegister.SniffData:
        this.sniffData = value | 0;
        return;
      case DmaRegister.Trigger:
      case DmaRegister.Abort:
        for (const channel of this.channels) {
          if (!((value >> channel.index) & 1)) continue;
          if (offset === DmaRegister.Abort) this.abort(channel);
          else this.trigger(channel);
        }
        return;
      default:
        super.writeUint32(offset, value);
    }
    this.setRaw(this.raw);
  }
}
