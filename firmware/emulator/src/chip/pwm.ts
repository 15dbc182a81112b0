// The PWM slices, counting up freely at the system clock's rate or a whole fraction of it. A slice
// whose outputs stay as they are sleeps, unless a DMA channel is counting its wraps.

import { BasePeripheral, type RP2040 } from 'rp2040js';

export const PWM_BASE = 0x40050000;
export const FIRST_WRAP_REQUEST = 24;
export const SLICES = 8;

enum SliceRegister {
  Control = 0,
  Divider = 4,
  Counter = 8,
  Compare = 12,
  Top = 16,
}

const SLICE_STRIDE = 20;

export interface PwmHost {
  readonly cycle: number;
  pinsChanged(): void;
  /** Gives whether the DMA would count another. */
  request(request: number): boolean;
  dueIn(cycle: number): void;
}

class Slice {
  enabled = false;
  divider = 1;
  /** As written, and as latched at the last wrap. */
  compare = 0;
  top = 0xffff;
  liveCompare = 0;
  liveTop = 0xffff;
  /** When the counter was last 0, or what it holds while the slice is stopped. */
  startCycle = 0;
  held = 0;
  dueCycle = Infinity;

  get period(): number {
    return (this.liveTop + 1) * this.divider;
  }

  counter(cycle: number): number {
    if (!this.enabled) return this.held;
    return Math.floor(((cycle - this.startCycle) % this.period) / this.divider);
  }
}

export class Pwm extends BasePeripheral {
  dueCycle = Infinity;
  /** A bit for each GPIO. */
  levels = 0;
  private readonly slices = Array.from({ length: SLICES }, () => new Slice());

  constructor(
    mcu: RP2040,
    private readonly host: PwmHost,
  ) {
    super(mcu, 'PWM');
  }

  step(cycle: number): void {
    this.dueCycle = Infinity;
    for (let index = 0; index < SLICES; index++) {
      const slice = this.slices[index];
      if (slice.dueCycle <= cycle) this.stepSlice(index, cycle);
      this.dueCycle = Math.min(this.dueCycle, slice.dueCycle);
    }
  }

  /** Has a sleeping slice go through its next wrap. */
  wake(index: number): void {
    const slice = this.slices[index];
    if (!slice.enabled || slice.dueCycle !== Infinity) return;
    const { cycle } = this.host;
    slice.startCycle = cycle - ((cycle - slice.startCycle) % slice.period);
    this.schedule(slice, slice.startCycle + slice.period);
  }

  private schedule(slice: Slice, cycle: number): void {
    slice.dueCycle = cycle;
    this.dueCycle = Math.min(this.dueCycle, cycle);
    this.host.dueIn(cycle);
  }

  private stepSlice(index: number, cycle: number): void {
    const slice = this.slices[index];
    let idle = false;
    if (cycle >= slice.startCycle + slice.period) {
      slice.startCycle = cycle;
      slice.liveCompare = slice.compare;
      slice.liveTop = slice.top;
      idle = !this.host.request(FIRST_WRAP_REQUEST + index) && slice.compare === 0;
    }
    const counter = slice.counter(cycle);
    let next = slice.liveTop + 1;
    let levels = this.levels & ~(0x30003 << (2 * index));
    for (let output = 0; output < 2; output++) {
      const fallsAt = (slice.liveCompare >>> (16 * output)) & 0xffff;
      if (counter >= fallsAt) continue;
      levels |= 0x10001 << (2 * index + output);
      next = Math.min(next, fallsAt);
    }
    slice.dueCycle = idle ? Infinity : slice.startCycle + next * slice.divider;
    if (levels === this.levels) return;
    this.levels = levels;
    this.host.pinsChanged();
  }

  override readUint32(address: number): number {
    const offset = address & 0xfff;
    const slice = this.slices.at(Math.floor(offset / SLICE_STRIDE));
    if (!slice) return super.readUint32(offset);
    const counter = slice.counter(this.host.cycle);
    const registers = [+slice.enabled, slice.divider << 4, counter, slice.compare, slice.top];
    return registers[(offset % SLICE_STRIDE) >> 2] >>> 0;
  }

  override writeUint32(offset: number, value: number): void {
    const index = Math.floor(offset / SLICE_STRIDE);
    const register: SliceRegister = offset % SLICE_STRIDE;
    const slice = this.slices.at(index);
    if (!slice) {
      super.writeUint32(offset, value);
      return;
    }
    const { cycle } = this.host;
    if (register === SliceRegister.Compare || register === SliceRegister.Top) {
      if (register === SliceRegister.Top) slice.top = value & 0xffff;
      else slice.compare = value | 0;
      if (!slice.enabled) [slice.liveCompare, slice.liveTop] = [slice.compare, slice.top];
      this.wake(index);
      return;
    }
    slice.held = register === SliceRegister.Counter ? value & 0xffff : slice.counter(cycle);
    if (register === SliceRegister.Control) slice.enabled = (value & 1) !== 0;
    if (register === SliceRegister.Divider) slice.divider = (value >> 4) & 0xff || 256;
    if (register !== SliceRegister.Counter && value & (register ? 15 : ~1))
      this.warn('only plain counting, with a whole divider, is modelled');
    slice.startCycle = cycle - slice.held * slice.divider;
    this.schedule(slice, slice.enabled ? cycle + 1 : Infinity);
  }
}
