// Emulated time, in nanoseconds, shared by every chip, cable and node.

export const CYCLE_NS = 5;
export const MICROSECOND = 1e3;
export const MILLISECOND = 1e6;

/** Something that runs on the system clock, and knows the next cycle in which it has work. */
export interface Clocked {
  readonly dueAt: number;
  step(): void;
}

export class Timer {
  at = Infinity;
  next: Timer | undefined;

  constructor(
    private readonly timeline: Timeline,
    readonly action: () => void,
  ) {}

  set(at: number): void {
    this.cancel();
    this.at = Math.max(at, this.timeline.now);
    if (this.at !== Infinity) this.timeline.link(this);
  }

  cancel(): void {
    if (this.at !== Infinity) this.timeline.unlink(this);
    this.at = Infinity;
  }
}

export class Timeline {
  now = 0;
  /** Nothing later than this runs. Actions may lower it. */
  limit = Infinity;
  readonly clocked: Clocked[] = [];
  // A sorted list beats a heap here: there are few timers, and new ones are nearly always soonest.
  private first: Timer | undefined;

  timer(action: () => void): Timer {
    return new Timer(this, action);
  }

  at(time: number, action: () => void): void {
    this.timer(action).set(time);
  }

  /** Runs up to `limit`, and returns true; or returns false after `steps` without getting there. */
  run(steps: number): boolean {
    const { clocked } = this;
    for (; steps > 0; steps--) {
      let cycleAt = Infinity;
      for (const part of clocked) if (part.dueAt < cycleAt) cycleAt = part.dueAt;
      const timer = this.first;
      if (timer !== undefined && timer.at <= cycleAt && timer.at <= this.limit) {
        this.now = timer.at;
        this.first = timer.next;
        timer.at = Infinity;
        timer.action();
      } else if (cycleAt <= this.limit) {
        this.now = cycleAt;
        for (const part of clocked) if (part.dueAt === cycleAt) part.step();
      } else {
        this.now = Math.max(this.now, this.limit);
        return true;
      }
    }
    return false;
  }

  runFor(duration: number): void {
    this.limit = this.now + duration;
    while (!this.run(1 << 20));
  }

  link(timer: Timer): void {
    let before: Timer | undefined;
    let after = this.first;
    for (; after !== undefined && after.at <= timer.at; after = after.next) before = after;
    timer.next = after;
    if (before) before.next = timer;
    else this.first = timer;
  }

  unlink(timer: Timer): void {
    if (this.first === timer) this.first = timer.next;
    for (let before = this.first; before !== undefined; before = before.next) {
      if (before.next === timer) {
        before.next = timer.next;
        return;
      }
    }
  }
}
