// A link cable: three wires each way, with their delay and whatever is wrong with them.

import { ALL_WIRES, DOWN_WIRES, UP_WIRES } from './pinmap.js';
import type { Timeline, Timer } from './timeline.js';

interface Trigger {
  changesLeft: number;
  readonly action: () => void;
}

/** Each mask has a bit for each wire. */
class Defects {
  open = 0;
  stuck = 0;
  stuckLevels = 0;
  /** Two wires that touch, and the level that both have when they disagree. */
  shorted = 0;
  shortedLevels = 0;
  inverted = 0;
  /** Inverted until the sender next changes anything. */
  flipped = 0;
  /** About to lose an edge, and in the middle of a lost pulse. */
  dropping = 0;
  dropped = 0;
  /** Which of the sender's wires reaches each of the receiver's. */
  readonly source = [0, 1, 2];
  readonly skewNs = [0, 0, 0];
  /** Edges take this long, and shorter pulses never arrive. */
  slowNs = 0;
  garbage: number | undefined;
}

/** The three wires of one direction. */
export class Lane {
  /** What the receiver has now. */
  levels = 0;
  driven = 0;
  defects = new Defects();
  unplugged = false;
  readonly listeners: (() => void)[] = [];
  private triggers: Trigger[] = [];
  private readonly offered = { levels: 0, driven: 0 };
  private readonly sent = { levels: 0, driven: 0, at: 0 };
  private readonly inFlight: (Timer | undefined)[] = [];

  constructor(
    private readonly timeline: Timeline,
    private readonly delayNs: number,
    readonly wires: readonly string[],
  ) {}

  /** The sender's pins take these levels at `at`, which may be a little in the future. */
  drive(levels: number, driven: number, at: number): void {
    const { offered } = this;
    const changed = (levels ^ offered.levels) | (driven ^ offered.driven);
    if (changed === 0) return;
    offered.levels = levels;
    offered.driven = driven;
    this.sent.at = Math.max(this.sent.at, at);
    this.defects.flipped = 0;
    if (this.triggers.length > 0) this.fireTriggers();
    const { defects } = this;
    defects.dropped = (defects.dropped & ~changed) | (defects.dropping & changed);
    defects.dropping &= ~changed;
    this.refresh();
  }

  /** Runs `action` just as the sender makes that many more changes, in time to affect the last. */
  onChange(changesLeft: number, action: () => void): void {
    this.triggers.push({ changesLeft, action });
  }

  mend(): void {
    this.defects = new Defects();
    this.triggers = [];
    this.unplugged = false;
    this.refresh();
  }

  /** Sends on what the sender offers, as the defects now leave it. */
  refresh(): void {
    const { defects, sent } = this;
    const swap = (bits: number): number =>
      ((bits >> defects.source[0]) & 1) |
      (((bits >> defects.source[1]) & 1) << 1) |
      (((bits >> defects.source[2]) & 1) << 2);
    const offered = defects.garbage ?? this.offered.levels ^ defects.flipped ^ defects.dropped;
    const forced = defects.garbage === undefined ? defects.inverted : ALL_WIRES;
    const connected = this.unplugged ? 0 : swap(this.offered.driven | forced) & ~defects.open;
    const driven = connected | defects.stuck;
    let carried = swap(offered ^ defects.inverted) & connected & ~defects.stuck;
    const highs = carried & defects.shorted;
    if (highs !== 0 && highs !== defects.shorted)
      carried = (carried & ~defects.shorted) | defects.shortedLevels;
    const levels = carried | (defects.stuckLevels & defects.stuck);
    const changed = (levels ^ sent.levels) | (driven ^ sent.driven);
    sent.levels = levels;
    sent.driven = driven;
    sent.at = Math.max(sent.at, this.timeline.now);
    if (changed !== 0) this.launch(changed, levels, driven);
  }

  private fireTriggers(): void {
    const due = this.triggers.filter((trigger) => --trigger.changesLeft === 0);
    this.triggers = this.triggers.filter((trigger) => trigger.changesLeft > 0);
    for (const trigger of due) trigger.action();
  }

  private launch(changed: number, levels: number, driven: number): void {
    const { defects, inFlight } = this;
    const arrival = this.sent.at + this.delayNs + defects.slowNs;
    if (inFlight.length === 0 && defects.slowNs === 0 && !defects.skewNs.some(Boolean)) {
      this.timeline.at(arrival, () => {
        this.deliver(changed, levels, driven);
      });
      return;
    }
    for (let wire = 0; wire < this.wires.length; wire++) {
      if (!((changed >> wire) & 1)) continue;
      const at = arrival + defects.skewNs[wire];
      const earlier = inFlight[wire];
      if (earlier && at - earlier.at < defects.slowNs) earlier.cancel();
      const timer = this.timeline.timer(() => {
        this.deliver(1 << wire, levels, driven);
      });
      timer.set(at);
      inFlight[wire] = timer;
    }
  }

  private deliver(mask: number, levels: number, driven: number): void {
    this.levels = (this.levels & ~mask) | (levels & mask);
    this.driven = (this.driven & ~mask) | (driven & mask);
    for (const listener of this.listeners) listener();
  }
}

export class Cable {
  readonly up: Lane;
  readonly down: Lane;

  constructor(timeline: Timeline, delayNs: number) {
    this.up = new Lane(timeline, delayNs, UP_WIRES);
    this.down = new Lane(timeline, delayNs, DOWN_WIRES);
  }

  get lanes(): Lane[] {
    return [this.up, this.down];
  }
}
