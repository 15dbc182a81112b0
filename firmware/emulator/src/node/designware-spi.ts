// SPI0 of RP1: a DesignWare SSI, sending and receiving in mode 3. CS is taken to fall a period before
// the first edge, and to rise a period after the last.

import { CS } from '../pinmap.js';
import { type Activity, Controller } from './controller.js';

export enum DesignwareRegister {
  Control = 0,
  Enable = 0x08,
  Slaves = 0x10,
  Divisor = 0x14,
  Data = 0x60,
}

export const FRAME_BITS_SHIFT = 16;
export const MODE_3 = 3 << 6;
const POLARITY = 1 << 7;
const CYCLE_NS = 5;
const FIFO_FRAMES = 64;
const LEAST_FRAME_BITS = 4;

export class DesignwareSpi extends Controller {
  private control = 7 << FRAME_BITS_SHIFT;
  private divisor = 0;
  private enabled = false;
  private slaves = 0;

  load(offset: DesignwareRegister): number {
    if (offset === DesignwareRegister.Data) return this.pop();
    this.board.misuse(`a load from register ${offset}`);
    return 0;
  }

  store(offset: DesignwareRegister, value: number): void {
    if (offset === DesignwareRegister.Enable) {
      this.enabled = (value & 1) !== 0;
    } else if (offset === DesignwareRegister.Slaves) {
      // While it is enabled, bits can be set but not cleared.
      if (this.enabled && this.slaves & ~value) this.board.misuse('SER was cleared while enabled');
      this.slaves = this.enabled ? this.slaves | value : value;
    } else if (offset === DesignwareRegister.Data) {
      if (this.enabled) this.push(value, FIFO_FRAMES);
      else this.board.misuse('data was stored while disabled');
    } else if (this.enabled) {
      this.board.misuse('a setting was changed while enabled');
    } else if (offset === DesignwareRegister.Divisor) {
      if (value & 1) this.board.misuse('an odd divisor');
      this.divisor = value & 0xfffe;
    } else {
      this.control = value;
    }
    if (!this.enabled) {
      this.sending.length = this.received.length = 0;
      this.stop((this.control & POLARITY) !== 0);
    } else if (!this.busy && this.slaves && this.divisor && this.sending.length > 0) {
      this.begin(this.transfer());
    }
  }

  /** It ends as soon as the FIFO is empty, even if software meant to go on. */
  private *transfer(): Activity {
    const halfNs = (this.divisor * CYCLE_NS) / 2;
    const bits = ((this.control >>> FRAME_BITS_SHIFT) & 31) + 1;
    if ((this.control & ~(31 << FRAME_BITS_SHIFT)) !== MODE_3 || bits < LEAST_FRAME_BITS) {
      this.board.misuse('not mode 3, both ways, with frames of 4 to 32 bits');
      return;
    }
    if (this.slaves & 1) this.board.setOutputs(CS, 0);
    yield 2 * halfNs;
    for (let word; (word = this.sending.shift()) !== undefined;) {
      const sampled = yield* this.shift(word, bits, halfNs);
      if (this.received.length < FIFO_FRAMES) this.received.push(sampled);
      else this.board.misuse('the receiving FIFO overflowed');
    }
    yield halfNs;
    this.board.setOutputs(CS, CS);
  }
}
