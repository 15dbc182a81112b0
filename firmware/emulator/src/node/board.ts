// A host's end of its cable: the registers that every process on it shares.

import type { Cable } from '../cable.js';
import { ALL_WIRES, CS, MISO, NODE_PULLS, PI_INPUTS, PI_OUTPUTS, SCLK } from '../pinmap.js';
import type { Host } from '../settings.js';
import type { Timeline } from '../timeline.js';
import { BroadcomSpi } from './broadcom-spi.js';
import type { Controller, Surroundings } from './controller.js';
import { DesignwareSpi } from './designware-spi.js';

/** As in driver/box/ports/emu/emu_port.c. The GPIO registers are at 0. */
export const SPI_ADDRESS = 0x20000;
/** Stands for the kernel's calls on requested lines, which have a bit each. */
export const LINES_ADDRESS = 0x20100;

const GPIO_REGISTERS = {
  broadcom: { set: 0x1c, clear: 0x28, levels: 0x34 },
  rp1: { set: 0x12000, clear: 0x13000, levels: 0x10008 },
};

export class Board implements Surroundings {
  readonly listeners = new Set<() => void>();
  private outputs: number;
  private handles = 0;
  private readonly controller: Controller | undefined;

  constructor(
    readonly timeline: Timeline,
    private readonly cable: Cable,
    readonly host: Host,
    readonly misuse: (what: string) => void,
  ) {
    if (host.spi) this.controller = new (host.chip === 'rp1' ? DesignwareSpi : BroadcomSpi)(this);
    this.outputs = host.spi ? CS : CS | SCLK;
    cable.down.listeners.push(() => {
      this.changed();
    });
  }

  get inputs(): number {
    const { levels, driven } = this.cable.down;
    return levels | (NODE_PULLS & ~driven);
  }

  get miso(): number {
    return this.inputs & MISO ? 1 : 0;
  }

  open(): void {
    this.handles++;
    this.setOutputs(0, 0);
  }

  close(keepsLevels: boolean): void {
    if (--this.handles === 0 && !keepsLevels) this.cable.up.drive(0, 0, this.timeline.now);
  }

  setOutputs(mask: number, levels: number): void {
    this.outputs = (this.outputs & ~mask) | (levels & mask);
    if (this.handles > 0) this.cable.up.drive(this.outputs, ALL_WIRES, this.timeline.now);
  }

  changed(): void {
    for (const listener of this.listeners) listener();
  }

  load(address: number): number {
    // An SPI port does not request MISO.
    if (address === LINES_ADDRESS) return this.inputs >> (this.host.spi ? 1 : 0);
    if (address >= SPI_ADDRESS && this.controller)
      return this.controller.load(address - SPI_ADDRESS);
    if (address !== GPIO_REGISTERS[this.host.chip].levels) this.misuse(`a load from ${address}`);
    const { inputs } = this;
    return PI_INPUTS.reduce((all, line, wire) => all | (((inputs >> wire) & 1) << line), 0);
  }

  store(address: number, value: number): void {
    const { set, clear } = GPIO_REGISTERS[this.host.chip];
    if (this.controller && address >= SPI_ADDRESS && address < LINES_ADDRESS) {
      this.controller.store(address - SPI_ADDRESS, value);
    } else if (this.controller || ![set, clear, LINES_ADDRESS].includes(address)) {
      this.misuse(`a store to ${address}`);
    } else if (address === LINES_ADDRESS) {
      this.setOutputs(ALL_WIRES, value);
    } else {
      const wires = PI_OUTPUTS.reduce(
        (all, line, wire) => all | (((value >> line) & 1) << wire),
        0,
      );
      this.setOutputs(wires, address === set ? ALL_WIRES : 0);
    }
  }
}
