// A node's port operations on its link cable, each charged its cost. A write reaches the pins when
// it ends; a read samples them half way through.

import type { Cable } from './cable.js';
import type { Place } from './cluster.js';
import { ALL_WIRES, NODE_PULLS } from './pinmap.js';
import {
  readDuration,
  type Reply,
  Request,
  type Session,
  Status,
  Step,
  STEP_SIZE,
} from './protocol.js';
import type { Settings } from './settings.js';
import type { Timeline, Timer } from './timeline.js';

export class PinSession implements Session {
  private time = 0;
  private wroteAt = -Infinity;
  private steps: Buffer = Buffer.alloc(0);
  private at = 0;
  private readings: number[] = [];
  private reply: Reply | undefined;
  /** During a wait: when it gives up, and when the first poll not yet counted samples. */
  private deadline: number | undefined;
  private pollAt = 0;
  private readonly timer: Timer;
  private readonly halfRead: number;

  constructor(
    private readonly timeline: Timeline,
    private readonly place: Place,
    private readonly cable: Cable,
    private readonly settings: Pick<Settings, 'costs' | 'silentDeath'>,
  ) {
    this.halfRead = settings.costs.read >> 1;
    this.timer = timeline.timer(() => {
      this.perform();
    });
    cable.down.listeners.push(this.onWires);
    place.handles++;
  }

  serve(request: Request, payload: Buffer, reply: Reply): void {
    if (request !== Request.Pins || payload.length % STEP_SIZE !== 0)
      throw new Error('not a request for pins');
    this.time = Math.max(this.timeline.now, this.place.pausedUntil);
    this.steps = payload;
    this.at = 0;
    this.readings = [];
    this.reply = reply;
    this.proceed();
  }

  close(died: boolean): void {
    const { listeners } = this.cable.down;
    listeners.splice(listeners.indexOf(this.onWires), 1);
    this.timer.cancel();
    if (--this.place.handles > 0 || (died && this.settings.silentDeath)) return;
    this.cable.up.drive(0, 0, Math.max(this.time, this.timeline.now));
  }

  private get step(): Step {
    return this.steps[this.at];
  }

  private get wires(): number {
    const { levels, driven } = this.cable.down;
    return levels | (NODE_PULLS & ~driven);
  }

  private get waitIsOver(): boolean {
    return ((this.wires ^ this.steps[this.at + 1]) & this.steps[this.at + 2]) !== 0;
  }

  /** Goes on to the next step that touches the wires, and sets the timer for it. */
  private proceed(): void {
    for (; this.at < this.steps.length; this.at += STEP_SIZE) {
      const { step } = this;
      const duration = readDuration(this.steps, this.at + 8);
      this.time = Math.max(this.time, this.place.frozenUntil);
      if (step === Step.Pause) {
        this.time = Math.max(this.time, this.wroteAt + duration);
        this.place.pausedUntil = this.time;
        continue;
      }
      this.pollAt = this.time + this.halfRead;
      if (step === Step.Wait) this.deadline = this.time + duration;
      this.timer.set(step === Step.Write ? this.time + this.settings.costs.write : this.pollAt);
      return;
    }
    this.reply?.(Status.Done, this.time, Uint8Array.from(this.readings));
  }

  private perform(): void {
    const { now } = this.timeline;
    const { costs } = this.settings;
    const { counts, frozenUntil } = this.place;
    if (now < frozenUntil) {
      this.pollAt = frozenUntil;
      this.timer.set(frozenUntil);
      return;
    }
    if (this.step === Step.Write) {
      this.time = this.wroteAt = now;
      counts.writes++;
      this.cable.up.drive(this.steps[this.at + 1] & ALL_WIRES, ALL_WIRES, now);
    } else {
      this.time = now - this.halfRead + costs.read;
      if (this.deadline !== undefined && this.time < this.deadline && !this.waitIsOver) {
        this.timer.set(this.firstPollFrom(this.deadline - costs.read + this.halfRead));
        return;
      }
      this.countReading();
      this.deadline = undefined;
      this.readings.push(this.wires);
    }
    this.at += STEP_SIZE;
    this.proceed();
  }

  private countReading(): void {
    const { counts } = this.place;
    const waited = this.step === Step.Wait;
    if (waited && this.steps[this.at + 2] === 0) return;
    counts.polls += Math.round((this.timeline.now - this.pollAt) / this.settings.costs.read);
    if (waited && !this.waitIsOver) counts.polls++;
    else counts.reads++;
  }

  private firstPollFrom(time: number): number {
    const { read } = this.settings.costs;
    return this.pollAt + Math.max(0, Math.ceil((time - this.pollAt) / read)) * read;
  }

  /** Polls that would see nothing new are counted, never run. */
  private readonly onWires = (): void => {
    if (this.deadline !== undefined && this.waitIsOver) {
      this.timer.set(Math.min(this.timer.at, this.firstPollFrom(this.timeline.now)));
    }
  };
}
