// A Pico: an RP2040 with its flash, which can be reset and switched off.

import type { Clocked, Timeline } from '../timeline.js';
import { Crystal } from './crystal.js';
import type { Drive } from './gpio.js';
import { Silicon, type Surroundings } from './silicon.js';

export const FLOATING: Drive = { levels: 0, driven: 0 };

export class Chip implements Clocked, Surroundings {
  dueAt = Infinity;
  private dueCycle = Infinity;
  /** Absent while it is switched off or in the bootloader. */
  silicon: Silicon | undefined;
  readonly outside = { levels: 0, driven: 0 };
  readonly counts = { boots: 0, watchdog_resets: 0, bootloader_entries: 0, crashes: 0 };
  onOutputs: (outputs: Drive, at: number) => void = () => undefined;
  /** Told the address of each instruction as it starts. */
  trace: ((address: number) => void) | undefined;
  onRestart = (): void => undefined;
  private readonly warned = new Set<string>();

  constructor(
    readonly timeline: Timeline,
    public image: Uint8Array,
    readonly uniqueId: Uint8Array,
    private readonly log: (message: string) => void,
    readonly crystal = new Crystal(),
  ) {
    timeline.clocked.push(this);
  }

  step(): void {
    this.dueCycle = this.silicon ? this.silicon.step(this.dueCycle) : Infinity;
    this.dueAt = this.crystal.startOf(this.dueCycle);
  }

  reset(): void {
    this.switchOff();
    this.silicon = new Silicon(this);
    this.silicon.outsideChanged();
    this.dueIn(this.silicon.frontier);
    this.counts.boots++;
    this.onRestart();
  }

  switchOff(): void {
    this.silicon?.stop();
    this.silicon = undefined;
    this.dueAt = this.dueCycle = Infinity;
    this.onOutputs(FLOATING, this.timeline.now);
    this.onRestart();
  }

  /** Drives the pins in `mask` from outside, or lets them go. */
  drivePins(mask: number, levels: number, driven: number): void {
    const { outside } = this;
    outside.driven = (outside.driven & ~mask) | (driven & mask);
    outside.levels = ((outside.levels & ~mask) | (levels & mask)) & outside.driven;
    this.silicon?.outsideChanged();
  }

  outputsChanged(outputs: Drive, at: number): void {
    this.onOutputs(outputs, at);
  }

  dueIn(cycle: number): void {
    if (cycle >= this.dueCycle) return;
    this.dueCycle = cycle;
    this.dueAt = this.crystal.startOf(cycle);
  }

  watchdogFired(): void {
    this.counts.watchdog_resets++;
    this.afterThisStep(() => {
      this.reset();
    });
  }

  enteredBootloader(): void {
    this.counts.bootloader_entries++;
    this.afterThisStep(() => {
      this.switchOff();
    });
  }

  crashed(cause: string): void {
    this.counts.crashes++;
    this.warn(`the firmware crashed: ${cause}`);
  }

  warn(message: string): void {
    if (!this.warned.has(message)) this.log(message);
    this.warned.add(message);
  }

  private afterThisStep(action: () => void): void {
    this.silicon?.cpu.halt();
    this.timeline.at(this.timeline.now, action);
  }
}
