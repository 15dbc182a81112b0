// Times a box's part in the job's barrier, from its pins alone.

import { CS, MOSI, RELEASE, SCLK } from './pinmap.js';
import { type Figures, Samples } from './samples.js';
import { CYCLE_NS } from './timeline.js';

/** As in firmware/engine/link/frame.h. */
const CHECKED_BITS = 17;
const BARE_BITS = 2;
const NOTICE_OPEN = 0xf8;
const [TYPE_BYTE, BARE_BYTE] = [2, 8];

/** Follows the writes on one cable. */
class TokenFinder {
  private levels = CS;
  private bits = 0;
  private byte = 0;
  private type = 0;
  private token = false;
  private bare = false;

  /** Gives whether this change is the clock edge that completes an arrival. */
  completes(levels: number): boolean {
    const clocked = levels & ~this.levels & SCLK;
    this.levels = levels;
    if (levels & CS) this.bits = 0;
    if (levels & CS || !clocked) return false;
    this.byte = ((this.byte << 1) | (levels & MOSI ? 1 : 0)) & 0xff;
    if (++this.bits === 1) this.token = (levels & MOSI) !== 0;
    if (this.token) return this.bits === (this.bare ? BARE_BITS : CHECKED_BITS);
    if (this.bits === (TYPE_BYTE + 1) * 8) this.type = this.byte;
    if (this.bits === (BARE_BYTE + 1) * 8 && this.type === NOTICE_OPEN) this.bare = this.byte !== 0;
    return false;
  }
}

type Watcher = (levels: number, at: number) => void;

function onRelease(action: (at: number) => void): Watcher {
  let before = 0;
  return (levels, at) => {
    if ((levels ^ before) & RELEASE) action(at);
    before = levels;
  };
}

export function onToken(action: (at: number) => void): Watcher {
  const finder = new TokenFinder();
  return (levels, at) => {
    if (finder.completes(levels)) action(at);
  };
}

export class BarrierProbe {
  /** From the last arrival, or on a child the parent's RELEASE, to each port's RELEASE. */
  private readonly release = new Samples();
  /** On a child, from the last arrival to the completion of its own. */
  private readonly forward = new Samples();
  private causeAt: number | undefined;

  /** Gives what to tell of the wires that come in, and of those that go out. */
  watch(isUplink: boolean): [Watcher, Watcher] {
    const cause = (at: number): void => {
      this.causeAt = at;
    };
    const effect = (at: number): void => {
      if (this.causeAt === undefined) return;
      (isUplink ? this.forward : this.release).add(Math.ceil((at - this.causeAt) / CYCLE_NS));
    };
    return isUplink ? [onRelease(cause), onToken(effect)] : [onToken(cause), onRelease(effect)];
  }

  figures(): Figures {
    return { ...this.release.summary('release_cycles'), ...this.forward.summary('forward_cycles') };
  }

  clear(): void {
    this.causeAt = undefined;
    this.release.clear();
    this.forward.clear();
  }
}
