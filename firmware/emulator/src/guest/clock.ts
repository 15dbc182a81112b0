// Emulated time for a guest. It passes in ticks of the guest's own clock, and with each operation.

import { MILLISECOND, Timeline } from '../timeline.js';

const MOST_AHEAD_NS = 20 * MILLISECOND;

export class GuestClock {
  timeline = new Timeline();
  /** Answers that the guest did not wait for in line reach it this much later. */
  delayMs = 0;
  /** What operations have used of the time that later ticks bring. */
  private aheadNs = 0;

  /** `onPassed` looks for whatever has changed. */
  constructor(private readonly onPassed: () => void) {}

  tick(duration: number): void {
    const repaid = Math.min(duration, this.aheadNs);
    this.aheadNs -= repaid;
    this.timeline.runFor(duration - repaid);
    this.onPassed();
  }

  spend(duration: number): void {
    const start = this.timeline.now;
    this.timeline.runFor(duration);
    this.aheadNs = Math.min(this.aheadNs + this.timeline.now - start, MOST_AHEAD_NS);
    this.onPassed();
  }

  deliver(action: () => void): void {
    if (this.delayMs === 0) action();
    else setTimeout(action, this.delayMs);
  }
}
