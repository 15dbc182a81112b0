// One RP2040 from reset until it next loses its state: rp2040js's, with our own parts fitted.

import { RP2040 } from 'rp2040js';
import { CYCLE_NS, type Timeline, type Timer } from '../timeline.js';
import { Cpu } from './cpu.js';
import { type Drive, Gpio, PIN_COUNT } from './gpio.js';
import { Pio, type PioHost } from './pio.js';
import {
  installRom,
  LOADER_ADDRESS,
  lookUpRoutine,
  PlainRegisters,
  RomCall,
  SerialFlash,
} from './rom.js';
import { UsbController } from './usb-controller.js';

/** What the silicon needs from the board around it. */
export interface Surroundings {
  readonly timeline: Timeline;
  readonly image: Uint8Array;
  readonly uniqueId: Uint8Array;
  readonly outside: Drive;
  readonly trace: ((address: number) => void) | undefined;
  outputsChanged(outputs: Drive, at: number): void;
  dueAtOrBefore(at: number): void;
  watchdogFired(): void;
  enteredBootloader(): void;
  crashed(cause: string): void;
  warn(message: string): void;
}

export const PIO_BASE = 0x50200000;
const PIO_STRIDE = 0x100000;
const USB_MEMORY = 0x50100000;
const IO_BANK = 0x40014;
const PADS_BANK = 0x4001c;
const WATCHDOG = 0x40058;
const SIO_OUTPUTS = { first: 0xd0000010, last: 0xd000002c };
const SET_PENDING = 0xe000e200;
const CLEAR_PENDING = 0xe000e280;
const SYSTEM_CONTROL = 0xe000ed10;
const ROM_END = 0x4000;
const LOADER_SIZE = 256;
/** rp2040js's DMA asks for no delay at all between transfers. */
const SHORTEST_ALARM_NS = 4 * CYCLE_NS;

type Clock = RP2040['clock'];

/** The chip's own sense of time, which starts at reset. */
class ChipClock implements Clock {
  afterAlarm = (): void => undefined;
  private readonly epoch: number;
  private readonly timers: Timer[] = [];

  constructor(private readonly timeline: Timeline) {
    this.epoch = timeline.now;
  }

  get nanos(): number {
    return this.timeline.now - this.epoch;
  }

  createAlarm(callback: () => void): ReturnType<Clock['createAlarm']> {
    const timer = this.timeline.timer(() => {
      callback();
      this.afterAlarm();
    });
    this.timers.push(timer);
    return {
      schedule: (delay: number): void => {
        timer.set(this.timeline.now + Math.max(Math.ceil(delay), SHORTEST_ALARM_NS));
      },
      cancel: (): void => {
        timer.cancel();
      },
    };
  }

  stop(): void {
    for (const timer of this.timers) timer.cancel();
  }
}

/** rp2040js's bus, with the addresses that our own parts answer taken out of it. */
class Bus extends RP2040 {
  parts: Silicon | undefined;

  /** The original also erases 16 MB of flash, which takes longer than booting. */
  override reset(): void {
    this.pwm.reset();
  }

  override get gpioValues(): number {
    return this.parts?.gpio.inputs ?? 0;
  }

  override setInterrupt(irq: number, level: boolean): void {
    this.parts?.cpu.setLine(irq, level);
  }

  override readUint32(signedAddress: number): number {
    const address = signedAddress >>> 0;
    const { parts } = this;
    if (parts && address >= PIO_BASE && address < PIO_BASE + 2 * PIO_STRIDE) {
      return parts.pio[(address >> 20) & 1].readUint32(address);
    }
    return parts && address === SYSTEM_CONTROL ? parts.cpu.control : super.readUint32(address);
  }

  override writeUint32(signedAddress: number, value: number): void {
    const address = signedAddress >>> 0;
    const { parts } = this;
    if (!parts || address < ROM_END) return;
    if (address === SET_PENDING) parts.cpu.pend(value);
    else if (address === CLEAR_PENDING) parts.cpu.unpend(value);
    else if (address === SYSTEM_CONTROL) parts.cpu.control = value;
    else super.writeUint32(address, value);

    const block = (address >>> 14) << 2;
    const offset = address & 0xfff;
    if (block === IO_BANK) parts.pinConfigured(offset >> 3);
    else if (block === PADS_BANK) parts.pinConfigured((offset >> 2) - 1);
    else if (address >= SIO_OUTPUTS.first && address <= SIO_OUTPUTS.last) parts.pinsChanged();
  }
}

export class Silicon implements PioHost {
  readonly bus: RP2040;
  readonly cpu: Cpu;
  readonly pio: readonly Pio[];
  readonly gpio: Gpio;
  readonly usb: UsbController;
  private readonly clock: ChipClock;
  private cpuCycle: number;
  private pioRanUpTo = 0;

  constructor(private readonly board: Surroundings) {
    this.clock = new ChipClock(board.timeline);
    const bus = new Bus(this.clock);
    this.bus = bus;
    this.cpu = new Cpu(bus, () => {
      this.cpuCycle = Math.max(this.cpuCycle, this.frontier);
      board.dueAtOrBefore(this.cpuCycle * CYCLE_NS);
    });
    this.pio = [new Pio(bus, 0, this), new Pio(bus, 1, this)];
    this.gpio = new Gpio(bus, this.pio);
    this.usb = new UsbController(bus);
    this.cpuCycle = this.frontier;
    this.fitParts();
    this.catchTrouble();
    bus.parts = this;
    this.load();
  }

  get frontier(): number {
    return Math.max(this.pioRanUpTo, Math.ceil(this.board.timeline.now / CYCLE_NS));
  }

  /** Runs one cycle, and returns the next in which anything happens. */
  step(cycle: number): number {
    const { cpu, gpio } = this;
    const pio0 = this.pio[0];
    const pio1 = this.pio[1];
    if (gpio.dueCycle <= cycle) gpio.step(cycle);
    this.pioRanUpTo = cycle + 1;
    if (pio0.dueCycle <= cycle) pio0.step(cycle);
    if (pio1.dueCycle <= cycle) pio1.step(cycle);
    if (this.cpuCycle <= cycle && !cpu.asleep) {
      this.board.trace?.(this.bus.core.PC);
      this.cpuCycle = cycle + cpu.step();
    }
    return Math.min(
      cpu.asleep ? Infinity : this.cpuCycle,
      gpio.dueCycle,
      pio0.dueCycle,
      pio1.dueCycle,
    );
  }

  stop(): void {
    this.clock.stop();
    this.cpu.halt();
  }

  pioWoke(): void {
    this.board.dueAtOrBefore(this.frontier * CYCLE_NS);
  }

  pinConfigured(pin: number): void {
    if (pin < 0 || pin >= PIN_COUNT) return;
    this.gpio.reconfigure(pin);
    this.pinsChanged();
  }

  pinsChanged(): void {
    if (this.gpio.updateOutputs()) this.board.outputsChanged(this.gpio, this.frontier * CYCLE_NS);
    this.outsideChanged();
  }

  outsideChanged(): void {
    this.gpio.updateInputs(this.board.outside, this.frontier);
    this.board.dueAtOrBefore(this.gpio.dueCycle * CYCLE_NS);
  }

  private fitParts(): void {
    const { bus, board } = this;
    const { peripherals } = bus;
    peripherals[0x18000] = new SerialFlash(bus, board.uniqueId);
    peripherals[0x40018] = new PlainRegisters(bus, 'IO_QSPI');
    peripherals[0x40060] = new PlainRegisters(bus, 'ROSC');
    peripherals[0x40064] = new PlainRegisters(bus, 'VREG');
    peripherals[(USB_MEMORY >> 12) + 0x10] = this.usb;
    this.pio.forEach(
      (block, index) => (peripherals[(PIO_BASE + index * PIO_STRIDE) >> 12] = block),
    );
    bus.usbCtrl.DPRAMUpdated = (offset: number, value: number): void => {
      this.usb.memoryWritten(offset, value);
    };
    this.clock.afterAlarm = (): void => {
      this.cpu.wakeIfDue();
    };
    // The package does not export this class.
    const watchdog = peripherals[WATCHDOG] as unknown as { onWatchdogTrigger: () => void };
    watchdog.onWatchdogTrigger = (): void => {
      board.watchdogFired();
    };
  }

  private catchTrouble(): void {
    const { bus, board } = this;
    const crash = (cause: string): void => {
      this.cpu.halt();
      board.crashed(
        `${cause}, before pc 0x${bus.core.PC.toString(16)} (lr 0x${bus.core.LR.toString(16)})`,
      );
    };
    bus.logger = {
      debug: (): void => undefined,
      info: (): void => undefined,
      warn: (part: string, message: string): void => {
        board.warn(`${part}: ${message}`);
      },
      error: (_part: string, message: string): void => {
        crash(message);
      },
    };
    bus.onBreak = (code: number): void => {
      const { registers } = bus.core;
      const call: RomCall = code;
      if (!(code in RomCall)) crash('breakpoint');
      else if (call === RomCall.Lookup) registers[0] = lookUpRoutine(registers[1]);
      else if (call === RomCall.Bootloader) board.enteredBootloader();
      else if (call === RomCall.Missing) crash('call to a boot ROM routine that is not emulated');
    };
  }

  /** Leaves things as the boot ROM does when it starts the second-stage loader. */
  private load(): void {
    const { bus, board } = this;
    installRom(bus.bootrom);
    bus.flash.set(board.image);
    bus.sram.set(board.image.subarray(0, LOADER_SIZE), LOADER_ADDRESS & 0xfffff);
    bus.core.SP = bus.core.PC = LOADER_ADDRESS;
    bus.core.LR = 0;
  }
}
