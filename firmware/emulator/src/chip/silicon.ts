// One RP2040 from reset until it next loses its state: rp2040js's, with our own parts fitted.

import { RP2040 } from 'rp2040js';
import type { Timeline, Timer } from '../timeline.js';
import { Cpu } from './cpu.js';
import type { Crystal } from './crystal.js';
import { crossbarPort, Dma, DMA_BASE, type DmaHost } from './dma.js';
import { type Drive, Gpio, PIN_COUNT } from './gpio.js';
import { Pio, type PioHost } from './pio.js';
import { FIRST_WRAP_REQUEST, Pwm, PWM_BASE, type PwmHost, SLICES } from './pwm.js';
import {
  installRom,
  LOADER_ADDRESS,
  lookUpRoutine,
  PlainRegisters,
  RomCall,
  SerialFlash,
} from './rom.js';
import {
  type Alarm,
  MicrosecondTimer,
  SysTick,
  SYSTICK_BASE,
  TIMER_BASE,
  type TimerHost,
} from './timers.js';
import { UsbController } from './usb-controller.js';

/** What the silicon needs from the board around it. */
export interface Surroundings {
  readonly timeline: Timeline;
  readonly crystal: Crystal;
  readonly image: Uint8Array;
  readonly uniqueId: Uint8Array;
  readonly outside: Drive;
  readonly trace: ((address: number) => void) | undefined;
  outputsChanged(outputs: Drive, at: number): void;
  dueIn(cycle: number): void;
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
const SYSTICK_END = SYSTICK_BASE + 12;
const PIO_REQUESTS = 16;

type Clock = RP2040['clock'];

/** The chip's own sense of time, which starts at reset. */
class ChipClock implements Clock {
  private readonly epoch: number;
  private readonly timers: Timer[] = [];

  constructor(
    private readonly timeline: Timeline,
    private readonly rate: number,
  ) {
    this.epoch = timeline.now;
  }

  get nanos(): number {
    return (this.timeline.now - this.epoch) * this.rate;
  }

  timer(action: () => void): Timer {
    const timer = this.timeline.timer(action);
    this.timers.push(timer);
    return timer;
  }

  createAlarm(callback: () => void): ReturnType<Clock['createAlarm']> {
    const timer = this.timer(callback);
    return {
      schedule: (delay: number): void => {
        timer.set(this.timeline.now + Math.max(Math.ceil(delay / this.rate), 1));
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
    if (parts && address >= SYSTICK_BASE && address < SYSTICK_END)
      return parts.sysTick.read(address - SYSTICK_BASE);
    return parts && address === SYSTEM_CONTROL ? parts.cpu.control : super.readUint32(address);
  }

  override writeUint32(signedAddress: number, value: number): void {
    const address = signedAddress >>> 0;
    const { parts } = this;
    if (!parts || address < ROM_END) return;
    if (address === SET_PENDING) parts.cpu.pend(value);
    else if (address === CLEAR_PENDING) parts.cpu.unpend(value);
    else if (address === SYSTEM_CONTROL) parts.cpu.control = value;
    else if (address >= SYSTICK_BASE && address < SYSTICK_END)
      parts.sysTick.write(address - SYSTICK_BASE, value);
    else super.writeUint32(address, value);

    const block = (address >>> 14) << 2;
    const offset = address & 0xfff;
    if (block === IO_BANK) parts.pinConfigured(offset >> 3);
    else if (block === PADS_BANK) parts.pinConfigured((offset >> 2) - 1);
    else if (address >= SIO_OUTPUTS.first && address <= SIO_OUTPUTS.last) parts.pinsChanged();
  }
}

export class Silicon implements PioHost, DmaHost, PwmHost, TimerHost {
  readonly bus: RP2040;
  readonly cpu: Cpu;
  readonly pio: readonly Pio[];
  readonly gpio: Gpio;
  readonly usb: UsbController;
  readonly sysTick: SysTick;
  private readonly dma: Dma;
  private readonly pwm: Pwm;
  private readonly clock: ChipClock;
  private readonly firstCycle: number;
  private cpuCycle: number;
  private pioRanUpTo = 0;
  /** The cycle that `step` is in the middle of, or -1. */
  private running = -1;

  constructor(private readonly board: Surroundings) {
    this.clock = new ChipClock(board.timeline, board.crystal.rate);
    const bus = new Bus(this.clock);
    this.bus = bus;
    this.firstCycle = this.cpuCycle = this.frontier;
    this.cpu = new Cpu(bus, () => {
      this.cpuCycle = Math.max(this.cpuCycle, this.frontier);
      board.dueIn(this.cpuCycle);
    });
    this.dma = new Dma(bus, this);
    this.pwm = new Pwm(bus, this);
    this.pio = [new Pio(bus, 0, this), new Pio(bus, 1, this)];
    this.gpio = new Gpio(bus, this.pio, this.pwm);
    this.usb = new UsbController(bus);
    this.sysTick = new SysTick(this, () => {
      this.cpu.pendSysTick();
    });
    this.fitParts();
    this.catchTrouble();
    bus.parts = this;
    this.load();
  }

  get frontier(): number {
    if (this.running >= 0) return this.pioRanUpTo;
    return Math.max(this.pioRanUpTo, this.board.crystal.cycleFrom(this.board.timeline.now));
  }

  get cycle(): number {
    return this.running >= 0 ? this.running : this.frontier;
  }

  get age(): number {
    return this.cycle - this.firstCycle;
  }

  /** Runs one cycle, and returns the next in which anything happens. */
  step(cycle: number): number {
    const { cpu, gpio, dma, pwm } = this;
    const pio0 = this.pio[0];
    const pio1 = this.pio[1];
    this.running = this.pioRanUpTo = cycle;
    if (gpio.dueCycle <= cycle) gpio.step(cycle);
    this.pioRanUpTo = cycle + 1;
    if (pio0.dueCycle <= cycle) pio0.step(cycle);
    if (pio1.dueCycle <= cycle) pio1.step(cycle);
    if (pwm.dueCycle <= cycle) pwm.step(cycle);
    const dmaRuns = dma.dueCycle <= cycle;
    if (this.cpuCycle <= cycle && !cpu.asleep) {
      const address = cpu.nextAddress;
      if (!cpu.midStore) this.board.trace?.(this.bus.core.PC);
      this.cpuCycle = cycle + cpu.step();
      if (dmaRuns) dma.step(cycle);
      // When both want one port of the crossbar, it is always the processor that loses a cycle.
      if (dmaRuns && dma.portsUsed & crossbarPort(address)) this.cpuCycle++;
    } else if (dmaRuns) {
      dma.step(cycle);
    }
    this.running = -1;
    return Math.min(
      cpu.asleep ? Infinity : this.cpuCycle,
      gpio.dueCycle,
      pio0.dueCycle,
      pio1.dueCycle,
      pwm.dueCycle,
      dma.dueCycle,
    );
  }

  stop(): void {
    this.clock.stop();
    this.cpu.halt();
  }

  dueIn(cycle: number): void {
    if (this.running < 0) this.board.dueIn(cycle);
  }

  alarm(action: () => void): Alarm {
    const timer = this.clock.timer(action);
    return {
      set: (age: number): void => {
        timer.set(this.board.crystal.startOf(this.firstCycle + age));
      },
    };
  }

  request(request: number): boolean {
    return this.dma.request(request);
  }

  requestsWaiting(request: number): number {
    return request < PIO_REQUESTS ? this.pio[request >> 3].requestsWaiting(request & 7) : 0;
  }

  requestsWanted(request: number): void {
    const slice = request - FIRST_WRAP_REQUEST;
    if (slice >= 0 && slice < SLICES) this.pwm.wake(slice);
  }

  pinConfigured(pin: number): void {
    if (pin < 0 || pin >= PIN_COUNT) return;
    this.gpio.reconfigure(pin);
    this.pinsChanged();
  }

  pinsChanged(): void {
    if (this.gpio.updateOutputs())
      this.board.outputsChanged(this.gpio, this.board.crystal.startOf(this.frontier));
    this.outsideChanged();
  }

  outsideChanged(): void {
    this.gpio.updateInputs(this.board.outside, this.frontier);
    this.dueIn(this.gpio.dueCycle);
  }

  private fitParts(): void {
    const { bus, board } = this;
    const { peripherals } = bus;
    peripherals[0x18000] = new SerialFlash(bus, board.uniqueId);
    peripherals[0x40018] = new PlainRegisters(bus, 'IO_QSPI');
    peripherals[0x40060] = new PlainRegisters(bus, 'ROSC');
    peripherals[0x40064] = new PlainRegisters(bus, 'VREG');
    peripherals[DMA_BASE >> 12] = this.dma;
    peripherals[PWM_BASE >> 12] = this.pwm;
    peripherals[TIMER_BASE >> 12] = new MicrosecondTimer(bus, this);
    peripherals[(USB_MEMORY >> 12) + 0x10] = this.usb;
    this.pio.forEach(
      (block, index) => (peripherals[(PIO_BASE + index * PIO_STRIDE) >> 12] = block),
    );
    bus.usbCtrl.DPRAMUpdated = (offset: number, value: number): void => {
      this.usb.memoryWritten(offset, value);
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
