// The pads: who drives each pin, its pulls, and the synchroniser on its way in. rp2040js reads a
// chip's own outputs and its pull-ups back as 0, and has no synchroniser.

import type { RP2040 } from 'rp2040js';
import type { Pio } from './pio.js';
import type { Pwm } from './pwm.js';

export const PIN_COUNT = 30;
export const SYNCHRONISER_CYCLES = 2;
const PAD_AT_RESET = 0x56;
/** The functions from this one on are PWM, SIO, PIO0 and PIO1. */
const FUNCTION_PWM = 4;

/** Levels on a set of wires. A wire that is not driven has no level. */
export interface Drive {
  readonly levels: number;
  readonly driven: number;
}

const withBit = (mask: number, pin: number, set: boolean): number =>
  set ? mask | (1 << pin) : mask & ~(1 << pin);

/** GPIO_CTRL's choice for a signal: pass it, invert it, force it low, or force it high. */
class Override {
  private kept = -1;
  private inverted = 0;

  set(pin: number, choice: number): void {
    this.kept = withBit(this.kept, pin, choice < 2);
    this.inverted = withBit(this.inverted, pin, (choice & 1) !== 0);
  }

  apply(signal: number): number {
    return (signal & this.kept) ^ this.inverted;
  }
}

/** A word that takes on each value that it is given at a later cycle. */
class DelayLine {
  value = 0;
  dueCycle = Infinity;
  private readonly waiting: { cycle: number; value: number }[] = [];

  put(cycle: number, value: number): void {
    this.waiting.push({ cycle, value });
    this.dueCycle = Math.min(this.dueCycle, cycle);
  }

  advance(cycle: number): void {
    const { waiting } = this;
    while (waiting.length > 0 && waiting[0].cycle <= cycle) {
      this.value = waiting[0].value;
      waiting.shift();
    }
    this.dueCycle = waiting.length > 0 ? waiting[0].cycle : Infinity;
  }
}

export class Gpio implements Drive {
  levels = 0;
  driven = 0;
  dueCycle = Infinity;
  private readonly synchronised = new DelayLine();
  private readonly direct = new DelayLine();
  private padLevels = 0;
  private sensed = 0;
  /** Which pins belong to each of those functions. */
  private readonly owned = [0, 0, 0, 0];
  private readonly output = new Override();
  private readonly enable = new Override();
  private readonly input = new Override();
  private pulledUp = 0;
  private pulledDown = 0;
  private listening = 0;
  private disabled = 0;

  constructor(
    private readonly mcu: RP2040,
    private readonly pio: readonly Pio[],
    private readonly pwm: Pwm,
  ) {
    for (let pin = 0; pin < PIN_COUNT; pin++) {
      mcu.gpio[pin].padValue = PAD_AT_RESET;
      mcu.gpio[pin].irqStatus = 1;
      this.reconfigure(pin);
    }
  }

  get inputs(): number {
    return this.synchronised.value;
  }

  reconfigure(pin: number): void {
    const settings = this.mcu.gpio[pin];
    for (let owner = 0; owner < 4; owner++) {
      const selector = FUNCTION_PWM + owner;
      this.owned[owner] = withBit(this.owned[owner], pin, settings.functionSelect === selector);
    }
    this.output.set(pin, settings.outputOverride);
    this.enable.set(pin, settings.outputEnableOverride);
    this.input.set(pin, settings.inputOverride);
    this.pulledUp = withBit(this.pulledUp, pin, settings.pullupEnabled);
    this.pulledDown = withBit(this.pulledDown, pin, settings.pulldownEnabled);
    this.listening = withBit(this.listening, pin, settings.inputEnable);
    this.disabled = withBit(this.disabled, pin, settings.outputDisable);
  }

  /** Works out what the chip drives, and returns whether that has changed. */
  updateOutputs(): boolean {
    const { sio } = this.mcu;
    let values = (this.pwm.levels & this.owned[0]) | (sio.gpioValue & this.owned[1]);
    let enables = this.owned[0] | (sio.gpioOutputEnable & this.owned[1]);
    for (let block = 0; block < 2; block++) {
      values |= this.pio[block].shared.values & this.owned[block + 2];
      enables |= this.pio[block].shared.directions & this.owned[block + 2];
    }
    const driven = this.enable.apply(enables) & ~this.disabled;
    const levels = this.output.apply(values) & driven;
    const changed = levels !== this.levels || driven !== this.driven;
    this.levels = levels;
    this.driven = driven;
    return changed;
  }

  /** Works out the level at each pad from `cycle` on. A pin with no pull, or both, keeps its own. */
  updateInputs(outside: Drive, cycle: number): void {
    const keeping = ~(this.pulledUp ^ this.pulledDown);
    const resting = (this.padLevels & keeping) | (this.pulledUp & ~keeping);
    this.padLevels = this.levels | ((outside.levels | (resting & ~outside.driven)) & ~this.driven);
    const sensed = this.input.apply(this.padLevels & this.listening);
    if (sensed === this.sensed) return;
    this.sensed = sensed;
    this.synchronised.put(cycle + SYNCHRONISER_CYCLES, sensed);
    if (this.pio[0].bypass | this.pio[1].bypass) this.direct.put(cycle, sensed);
    else this.direct.value = sensed;
    this.dueCycle = Math.min(this.synchronised.dueCycle, this.direct.dueCycle);
  }

  step(cycle: number): void {
    const before = this.inputs;
    this.synchronised.advance(cycle);
    this.direct.advance(cycle);
    this.dueCycle = Math.min(this.synchronised.dueCycle, this.direct.dueCycle);
    const { inputs } = this;
    for (const block of this.pio) {
      block.setInputs((inputs & ~block.bypass) | (this.direct.value & block.bypass));
    }
    for (let changed = before ^ inputs; changed !== 0; changed &= changed - 1) {
      const pin = 31 - Math.clz32(changed & -changed);
      this.mcu.gpio[pin].setInputValue(((inputs >> pin) & 1) !== 0);
    }
  }
}
