// Decides how far emulated time may run.
//
// A thread that has had its reply holds time where it was until its next request, so it pays
// only what it is charged, and a run is repeatable. It loses that hold once it sleeps, is stopped,
// ends, or has computed for too long. Apart from that, time runs while any request is in progress, skipping idle
// stretches but never faster than the wall clock times the pace: timeouts and heartbeats that
// depend on an absent process then behave as they do on hardware.
//
// A thread that goes idle may have just handed its cable to another of its host, which takes real
// time to wake. So the host holds time in its place, on the same terms.

import { existsSync, readFileSync } from 'node:fs';
import type { Settings } from './settings.js';
import { MILLISECOND, type Timeline } from './timeline.js';

const STEPS_BETWEEN_POLLS = 50000;
const GLANCE_MS = 2;
const MOST_CREDIT_MS = 10;
const PATIENCE_REGAINED_MS = 0.05;

/** A thread, by its id, or a host. */
type Holder = number | object;

interface Hold {
  readonly time: number;
  readonly since: number;
  readonly runs: () => boolean;
}

/** Where the system cannot tell, a thread is taken to be running. */
export function isRunning(thread: number): boolean {
  try {
    const stat = readFileSync(`/proc/${thread}/stat`, 'latin1');
    return 'RD'.includes(stat[stat.lastIndexOf(')') + 2]);
  } catch {
    return !existsSync('/proc/self/stat');
  }
}

export class Pacer {
  private readonly holds = new Map<Holder, Hold>();
  /** Threads that keep outlasting it, such as those that spin on each other, get less. */
  private readonly patience = new Map<Holder, number>();
  private inProgress = 0;
  private allowedUntil = 0;
  private creditedAt = performance.now();
  private continuing = false;
  private glance: NodeJS.Timeout | undefined;

  constructor(
    private readonly timeline: Timeline,
    private readonly settings: Pick<Settings, 'pace' | 'patienceMs'>,
  ) {}

  /** Returns the time at which the thread's request starts. */
  begin(thread: number, host: Holder | undefined): number {
    const time = this.holds.get(thread)?.time ?? 0;
    for (const holder of host ? [thread, host] : [thread]) {
      const patience = this.patience.get(holder);
      if (patience !== undefined) this.patience.set(holder, patience + PATIENCE_REGAINED_MS);
      this.holds.delete(holder);
    }
    this.inProgress++;
    return Math.max(time, this.timeline.now);
  }

  end(): void {
    if (--this.inProgress === 0) this.timeline.limit = this.timeline.now;
  }

  hold(thread: number, time: number): void {
    this.holdFor(thread, { time, since: performance.now(), runs: () => isRunning(thread) });
  }

  holdFor(holder: Holder, hold: Hold): void {
    this.holds.set(holder, hold);
    this.timeline.limit = Math.min(this.timeline.limit, hold.time);
  }

  release(thread: number): void {
    this.holds.delete(thread);
  }

  /** Runs as far as is allowed now, and arranges to go on. */
  advance(): void {
    const { timeline } = this;
    if (this.inProgress === 0) return;
    const wall = performance.now();
    const perMs = this.settings.pace * MILLISECOND;
    const earned = Math.max(this.allowedUntil, timeline.now) + (wall - this.creditedAt) * perMs;
    this.allowedUntil = Math.floor(Math.min(earned, timeline.now + MOST_CREDIT_MS * perMs));
    this.creditedAt = wall;
    timeline.limit = this.allowedUntil;
    for (const { time } of this.holds.values()) timeline.limit = Math.min(timeline.limit, time);

    if (!timeline.run(STEPS_BETWEEN_POLLS)) {
      this.continueSoon();
      return;
    }
    this.glance ??= setTimeout(() => {
      this.glance = undefined;
      this.dropIdleHolds();
    }, 1);
  }

  private continueSoon(): void {
    if (this.continuing) return;
    this.continuing = true;
    setImmediate(() => {
      this.continuing = false;
      this.advance();
    });
  }

  private dropIdleHolds(): void {
    const wall = performance.now();
    const patienceOf = (thread: Holder): number =>
      Math.min(this.patience.get(thread) ?? Infinity, this.settings.patienceMs);
    const lapsed = [...this.holds].filter(([thread, { time, since, runs }]) => {
      if (time > this.timeline.now || wall - since < GLANCE_MS) return false;
      if (wall - since < patienceOf(thread)) return !runs();
      this.patience.set(thread, patienceOf(thread) / 4);
      return true;
    });
    // A thread may be asleep only because it has sent its request, so the sockets are read first.
    setImmediate(() => {
      for (const [thread, hold] of lapsed) {
        if (this.holds.get(thread) !== hold) continue;
        this.holds.delete(thread);
        this.allowedUntil = this.timeline.now;
        this.creditedAt = performance.now();
      }
      this.advance();
    });
  }
}
