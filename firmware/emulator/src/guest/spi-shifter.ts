// A plain SPI controller's shift register, which runs the timeline through each bit.

import { MISO, MOSI, SCLK } from '../pinmap.js';

export interface SpiPins {
  /** Sets MOSI and SCLK, and holds them for that long. */
  hold(levels: number, ns: number): void;
  readonly inputs: number;
}

/** Gives the byte that came in. `mode` is SPI's: the clock's idle level, and then its phase. */
export function shiftByte(pins: SpiPins, byte: number, periodNs: number, mode: number): number {
  const beforeSampling = mode === 0 || mode === 3 ? 0 : SCLK;
  let received = 0;
  for (let bit = 7; bit >= 0; bit--) {
    const data = (byte >> bit) & 1 ? MOSI : 0;
    pins.hold(data | beforeSampling, periodNs >> 1);
    received = (received << 1) | (pins.inputs & MISO ? 1 : 0);
    pins.hold(data | (beforeSampling ^ SCLK), (periodNs + 1) >> 1);
  }
  return received;
}
