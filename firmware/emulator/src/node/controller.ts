// What a host's SPI controllers have in common: the wires, and shifting in mode 3.

import { CS, MOSI, SCLK } from '../pinmap.js';
import type { Timeline, Timer } from '../timeline.js';

/** What a controller is wired to. */
export interface Surroundings {
  readonly timeline: Timeline;
  readonly miso: number;
  setOutputs(mask: number, levels: number): void;
  /** Its status may have changed. */
  changed(): void;
  /** Software did what the manual forbids, or what is not modelled. */
  misuse(what: string): void;
}

/** Yields how long to wait before each next step. */
export type Activity<Result = void> = Generator<number, Result, void>;

export abstract class Controller {
  protected readonly sending: number[] = [];
  protected readonly received: number[] = [];
  private activity: Activity | undefined;
  private readonly timer: Timer;

  constructor(protected readonly board: Surroundings) {
    this.timer = board.timeline.timer(this.advance);
  }

  abstract load(offset: number): number;
  abstract store(offset: number, value: number): void;

  protected get busy(): boolean {
    return this.activity !== undefined;
  }

  protected begin(activity: Activity): void {
    this.activity = activity;
    this.advance();
  }

  protected stop(clockIdlesHigh: boolean): void {
    if (this.busy) this.board.misuse('a transfer was cut short');
    this.activity = undefined;
    this.timer.cancel();
    this.board.setOutputs(CS | SCLK, CS | (clockIdlesHigh ? SCLK : 0));
  }

  protected push(word: number, depth: number): void {
    if (this.sending.length < depth) this.sending.push(word);
    else this.board.misuse('a store to a full FIFO');
  }

  protected pop(): number {
    if (this.received.length === 0) this.board.misuse('a load from an empty FIFO');
    return this.received.shift() ?? 0;
  }

  /** MOSI changes as the clock falls, and MISO is sampled as it rises. */
  protected *shift(word: number, bits: number, halfNs: number): Activity<number> {
    let sampled = 0;
    while (bits-- > 0) {
      this.board.setOutputs(SCLK | MOSI, (word >>> bits) & 1 ? MOSI : 0);
      yield halfNs;
      sampled = (sampled << 1) | this.board.miso;
      this.board.setOutputs(SCLK, SCLK);
      yield halfNs;
    }
    return sampled >>> 0;
  }

  private readonly advance = (): void => {
    const next = this.activity?.next();
    if (next && !next.done) {
      this.timer.set(this.board.timeline.now + next.value);
      return;
    }
    this.activity = undefined;
    this.board.changed();
  };
}
