// SPI0 of the BCM2835 and BCM2711, with DMAEN set and in mode 3. The first edge is taken to come half
// a period after the first data, and CS to rise half a period after the last edge.

import { CS } from '../pinmap.js';
import { type Activity, Controller } from './controller.js';

export enum BroadcomRegister {
  Control = 0,
  Fifo = 4,
  Divisor = 8,
  Length = 12,
}

export enum Control {
  Slave = 3,
  Phase = 0x4,
  Polarity = 0x8,
  ClearSending = 0x10,
  ClearReceived = 0x20,
  Active = 0x80,
  Words = 0x100,
  RaisesSelect = 0x800,
  Done = 0x10000,
}

/** A Pi 4's, at 500 MHz. */
const CORE_CYCLE_NS = 2;
const FIFO_WORDS = 16;
const NEEDED = Control.Phase | Control.Polarity | Control.Words;

export class BroadcomSpi extends Controller {
  private control = 0;
  private divisor = 0;
  private length = 0;
  private done = false;

  load(offset: BroadcomRegister): number {
    if (offset === BroadcomRegister.Fifo) return this.pop();
    if (offset === BroadcomRegister.Control) return this.control | (this.done ? Control.Done : 0);
    this.board.misuse(`a load from register ${offset}`);
    return 0;
  }

  store(offset: BroadcomRegister, value: number): void {
    if (offset === BroadcomRegister.Control) {
      if (value & Control.Done) this.done = false;
      this.setControl(value & 0xffff);
    } else if (offset === BroadcomRegister.Fifo) {
      this.storeWord(value);
    } else if (this.busy) {
      this.board.misuse('a setting was changed during a transfer');
    } else if (offset === BroadcomRegister.Divisor) {
      this.divisor = value & 0xfffe;
    } else {
      this.length = value & 0xffff;
    }
  }

  private storeWord(word: number): void {
    if (!(this.control & Control.Active)) {
      this.length = word >>> 16;
      this.setControl((this.control & ~0xff) | (word & 0xff));
      return;
    }
    this.push(word, FIFO_WORDS);
    if ((this.control & NEEDED) !== NEEDED) this.board.misuse('not mode 3 with DMAEN');
    else if (this.done) this.board.misuse('DONE was not written after the last transfer');
    else if (!this.busy) this.begin(this.transfer());
  }

  private setControl(value: number): void {
    if (value & Control.ClearSending) this.sending.length = 0;
    if (value & Control.ClearReceived) this.received.length = 0;
    this.control = value & ~(Control.ClearSending | Control.ClearReceived);
    if (!(value & Control.Active)) this.stop((value & Control.Polarity) !== 0);
    else if (!(value & Control.Slave)) this.board.setOutputs(CS, 0);
  }

  /** It stalls, with CS low, while it has nothing to send or nowhere to put what comes. */
  private *transfer(): Activity {
    const halfNs = ((this.divisor || 0x10000) * CORE_CYCLE_NS) / 2;
    yield halfNs;
    while (this.length > 0) {
      const word = this.received.length < FIFO_WORDS ? this.sending.shift() : undefined;
      if (word === undefined) return;
      let sampled = 0;
      for (let at = 0; at < 32 && this.length > 0; at += 8, this.length--)
        sampled |= (yield* this.shift(word >>> at, 8, halfNs)) << at;
      this.received.push(sampled >>> 0);
    }
    this.done = true;
    if (this.control & Control.RaisesSelect) this.board.setOutputs(CS, CS);
  }
}
