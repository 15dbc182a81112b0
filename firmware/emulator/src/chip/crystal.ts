import { CYCLE_NS } from '../timeline.js';

/** A chip's clock against true time. Each cycle starts on the nearest whole nanosecond. */
export class Crystal {
  /** Its seconds in a true one. */
  readonly rate: number;
  private readonly cycleNs: number;

  constructor(readonly ppm = 0) {
    this.rate = 1 + ppm / 1e6;
    this.cycleNs = CYCLE_NS / this.rate;
  }

  startOf(cycle: number): number {
    return Math.round(cycle * this.cycleNs);
  }

  /** The first cycle that starts at `time` or later. */
  cycleFrom(time: number): number {
    const cycle = Math.floor(time / this.cycleNs);
    return this.startOf(cycle) < time ? cycle + 1 : cycle;
  }
}
