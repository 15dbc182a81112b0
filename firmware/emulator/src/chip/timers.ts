// SysTick and the microsecond timer, both counted in the chip's own cycles. rp2040js's SysTick is a
// cycle short in each period, and its alarms fire up to a microsecond early.

import { BasePeripheral, type RP2040 } from 'rp2040js';
import { CYCLE_NS, MICROSECOND } from '../timeline.js';

export const SYSTICK_BASE = 0xe000e010;
export const TIMER_BASE = 0x40054000;

const CYCLES_PER_MICROSECOND = MICROSECOND / CYCLE_NS;
const ALARMS = 4;
const [ENABLE, INTERRUPT, PROCESSOR_CLOCK, COUNTED] = [1, 2, 4, 1 << 16];

export interface Alarm {
  /** Takes cycles since reset, or Infinity. */
  set(age: number): void;
}

export interface TimerHost {
  /** Cycles since reset. */
  readonly age: number;
  alarm(action: () => void): Alarm;
}

export class SysTick {
  private control = 0;
  private reload = 0;
  /** The counter, as it was at tick `since`. */
  private value = 0;
  private since = 0;
  private counted = false;
  private readonly alarm: Alarm;

  constructor(
    private readonly host: TimerHost,
    interrupt: () => void,
  ) {
    this.alarm = host.alarm(() => {
      this.catchUp();
      this.arm();
      interrupt();
    });
  }

  read(offset: number): number {
    this.catchUp();
    if (offset !== 0) return offset === 4 ? this.reload : this.value;
    const { counted } = this;
    this.counted = false;
    return this.control | (counted ? COUNTED : 0);
  }

  write(offset: number, value: number): void {
    this.catchUp();
    if (offset === 0) this.control = value & 7;
    else if (offset === 4) this.reload = value & 0xffffff;
    else [this.value, this.counted] = [0, false];
    this.since = this.ticks;
    this.arm();
  }

  private get tickCycles(): number {
    return this.control & PROCESSOR_CLOCK ? 1 : CYCLES_PER_MICROSECOND;
  }

  private get ticks(): number {
    return Math.floor(this.host.age / this.tickCycles);
  }

  private get ticksToZero(): number {
    return this.value || (this.reload ? this.reload + 1 : Infinity);
  }

  private catchUp(): void {
    const { ticks, value } = this;
    const passed = this.control & ENABLE ? ticks - this.since : 0;
    this.since = ticks;
    this.counted ||= passed >= this.ticksToZero;
    this.value =
      passed <= value ? value - passed : this.reload - ((passed - value - 1) % (this.reload + 1));
  }

  private arm(): void {
    const armed = this.control & ENABLE && this.control & INTERRUPT;
    this.alarm.set(armed ? (this.since + this.ticksToZero) * this.tickCycles : Infinity);
  }
}

export enum TimerRegister {
  High = 0x08,
  Low = 0x0c,
  Alarms = 0x10,
  Armed = 0x20,
  RawHigh = 0x24,
  RawLow = 0x28,
  RawInterrupts = 0x34,
  Enable = 0x38,
  Force = 0x3c,
  Status = 0x40,
}

export class MicrosecondTimer extends BasePeripheral {
  private latchedHigh = 0;
  private armed = 0;
  private raw = 0;
  private enabled = 0;
  private forced = 0;
  private readonly targets = new Uint32Array(ALARMS);
  private readonly alarms: Alarm[];

  constructor(
    mcu: RP2040,
    private readonly host: TimerHost,
  ) {
    super(mcu, 'TIMER');
    this.alarms = Array.from({ length: ALARMS }, (_, index) =>
      host.alarm(() => {
        this.raw |= this.armed & (1 << index);
        this.armed &= ~(1 << index);
        this.updateLines();
      }),
    );
  }

  private get microseconds(): number {
    return Math.floor(this.host.age / CYCLES_PER_MICROSECOND);
  }

  private get status(): number {
    return (this.raw & this.enabled) | this.forced;
  }

  private updateLines(): void {
    for (let irq = 0; irq < ALARMS; irq++)
      this.rp2040.setInterrupt(irq, ((this.status >> irq) & 1) !== 0);
  }

  override readUint32(address: number): number {
    const offset: TimerRegister = address & 0xfff;
    const now = this.microseconds;
    if (offset >= TimerRegister.Alarms && offset < TimerRegister.Armed)
      return this.targets[(offset >> 2) & 3];
    switch (offset) {
      case TimerRegister.RawLow:
        return now >>> 0;
      case TimerRegister.RawHigh:
        return Math.floor(now / 2 ** 32);
      case TimerRegister.Low:
        this.latchedHigh = Math.floor(now / 2 ** 32);
        return now >>> 0;
      case TimerRegister.High:
        return this.latchedHigh;
      case TimerRegister.Armed:
        return this.armed;
      case TimerRegister.RawInterrupts:
        return this.raw;
      case TimerRegister.Enable:
        return this.enabled;
      case TimerRegister.Force:
        return this.forced;
      case TimerRegister.Status:
        return this.status;
      default:
        return super.readUint32(offset);
    }
  }

  override writeUint32(offset: TimerRegister, value: number): void {
    if (offset >= TimerRegister.Alarms && offset < TimerRegister.Armed) {
      const index = (offset >> 2) & 3;
      const now = this.microseconds;
      this.targets[index] = value;
      this.armed |= 1 << index;
      this.alarms[index].set((now + ((value - now) >>> 0)) * CYCLES_PER_MICROSECOND);
    } else if (offset === TimerRegister.Armed) this.armed &= ~this.rawWriteValue;
    else if (offset === TimerRegister.RawInterrupts) this.raw &= ~this.rawWriteValue;
    else if (offset === TimerRegister.Enable) this.enabled = value & 15;
    else if (offset === TimerRegister.Force) this.forced = value & 15;
    else super.writeUint32(offset, value);
    this.updateLines();
  }
}
