// Plays a node's register accesses, each at its cost. A store acts as it ends, or later if it is
// posted, and a load samples half way through.

import type { Place } from '../cluster.js';
import { ATTN, RELEASE } from '../pinmap.js';
import { type Reply, Request, type Session, Status, Step, STEP_SIZE } from '../protocol.js';
import { type AccessCosts, LINES_COSTS } from '../settings.js';
import type { Timeline, Timer } from '../timeline.js';
import { type Board, LINES_ADDRESS } from './board.js';

/** Yields the time of each next step. */
type Script<Result = void> = Generator<number, Result, void>;

export class NodeSession implements Session {
  private script: Script | undefined;
  /** Time that has been spent, and that the timeline has yet to pass. */
  private owed = 0;
  private mark = 0;
  private lastPins = 0;
  private listener: (() => void) | undefined;
  private readonly timer: Timer;
  private readonly timeline: Timeline;

  constructor(
    private readonly place: Place,
    private readonly board: Board,
    private readonly silentDeath: boolean,
  ) {
    this.timeline = board.timeline;
    this.timer = this.timeline.timer(this.advance);
    board.open();
  }

  serve(request: Request, payload: Buffer, reply: Reply): void {
    if (request !== Request.Steps || payload.length % STEP_SIZE !== 0)
      throw new Error('not a request for a link cable');
    this.script = this.play(payload, reply);
    this.advance();
  }

  close(died: boolean): void {
    this.timer.cancel();
    if (this.listener) this.board.listeners.delete(this.listener);
    this.board.close(died && this.silentDeath);
  }

  private readonly advance = (): void => {
    const next = this.timeline.now < this.place.frozenUntil ? { value: 0 } : this.script?.next();
    if (next?.value !== undefined) this.timer.set(Math.max(next.value, this.place.frozenUntil));
  };

  private after(ns: number): number {
    const time = this.timeline.now + this.owed + ns;
    this.owed = 0;
    return time;
  }

  private *play(steps: Buffer, reply: Reply): Script {
    const values: number[] = [];
    for (let at = 0; at < steps.length; at += STEP_SIZE) {
      const step: Step = steps[at];
      const address = steps.readUIntLE(at + 1, 3);
      const [a, b] = [steps.readUInt32LE(at + 8), steps.readUInt32LE(at + 12)];
      const costs = address === LINES_ADDRESS ? LINES_COSTS : this.board.host.costs;
      this.owed += steps.readUInt32LE(at + 4);
      if (step === Step.Store) {
        yield this.after(costs.write);
        this.store(address, a, costs);
        this.owed = (b - 1) * costs.write;
        this.place.counts.writes += b;
      } else if (step === Step.Load) {
        values.push(yield* this.load(address, a, b, steps.readUInt32LE(at + 16), costs.read));
      } else if (step === Step.Mark) {
        this.mark = this.timeline.now + this.owed;
      } else if (step === Step.Spin) {
        const left = this.mark + a - (this.timeline.now + this.owed + b / 2);
        this.owed += (Math.max(0, Math.ceil(left / b)) + 1) * b;
      } else {
        yield* this.awaitEdge(a, b);
      }
    }
    yield this.after(0);
    const payload = Buffer.allocUnsafe(4 * values.length);
    values.forEach((value, index) => payload.writeUInt32LE(value, 4 * index));
    reply(Status.Done, this.timeline.now, payload);
  }

  private store(address: number, value: number, { posted }: AccessCosts): void {
    const store = (): void => {
      this.board.store(address, value);
    };
    if (posted) this.timeline.at(this.timeline.now + posted, store);
    else store();
  }

  /** Laps of a poll that would see nothing new are counted, never run. */
  private *load(
    address: number,
    mask: number,
    seen: number,
    laps: number,
    ns: number,
  ): Script<number> {
    const { timeline, place } = this;
    const sample = (): number => (this.board.load(address) & mask) >>> 0;
    const polls = laps > 1;
    yield this.after(ns >> 1);
    let value = sample();
    while (value === seen && --laps > 0) {
      const from = timeline.now;
      const lapsSince = (): number => Math.max(1, Math.ceil((timeline.now - from) / ns));
      yield* this.sleep(from + laps * ns, () =>
        sample() === seen ? Infinity : from + lapsSince() * ns,
      );
      const passed = Math.min(laps, lapsSince());
      place.counts.polls += passed;
      laps -= passed - 1;
      value = sample();
    }
    place.counts[polls && value === seen ? 'polls' : 'reads']++;
    this.lastPins = this.pins;
    this.owed = ns - (ns >> 1);
    return value;
  }

  private get pins(): number {
    return this.board.inputs & (ATTN | RELEASE);
  }

  private *awaitEdge(limit: number, wakeUp: number): Script {
    yield this.after(0);
    const { timeline } = this;
    const woken = (): number => (this.pins === this.lastPins ? Infinity : timeline.now + wakeUp);
    if (woken() === Infinity) yield* this.sleep(timeline.now + limit, woken);
  }

  /** Each change on the board may bring the end forward. */
  private *sleep(until: number, sooner: () => number): Script {
    this.listener = (): void => {
      const time = sooner();
      if (time < this.timer.at) this.timer.set(time);
    };
    this.board.listeners.add(this.listener);
    yield until;
    this.board.listeners.delete(this.listener);
  }
}
