// A fast path for the common Thumb instructions. rp2040js decodes by trying
// some eighty patterns in turn; it still runs whatever this declines, and a test holds the two to
// the same results and the same cycle counts. The one difference is that a PUSH or POP pays here
// for LR or PC, as the datasheet's table has it.

import type { RP2040 } from 'rp2040js';

const RAM_BASE = 0x20000000;
const RAM_SIZE = 264 * 1024;
const PERIPHERALS = 0x40000000;
const SP = 13;
const LR = 14;
const PC = 15;
const DECLINED = 0;

export class Thumb {
  /** A load samples a peripheral in its first cycle, and a store reaches this one in its last. */
  waitingAt = 0;
  private waitingSize = 0;
  private waitingRegister = 0;
  private readonly core: RP2040['core'];
  private readonly r: Int32Array;
  private readonly bytes: Uint8Array;
  private readonly halves: Uint16Array;
  private readonly words: Int32Array;

  constructor(private readonly mcu: RP2040) {
    this.core = mcu.core;
    this.r = new Int32Array(mcu.core.registers.buffer);
    this.bytes = mcu.sram;
    this.halves = new Uint16Array(mcu.sram.buffer);
    this.words = new Int32Array(mcu.sram.buffer);
  }

  /** Runs one instruction and returns its cycles; or returns 0, having changed nothing. */
  execute(): number {
    const { r } = this;
    const pc = r[PC];
    const offset = (pc - RAM_BASE) | 0;
    const op =
      offset >= 0 && offset < RAM_SIZE ? this.halves[offset >> 1] : this.mcu.readUint16(pc & ~1);
    const next = (pc & ~1) + 2;
    r[PC] = next;
    const cycles =
      op < 0x4400 ? this.compute(op) : op < 0xa000 ? this.move(op, next) : this.steer(op, next);
    if (cycles === DECLINED) r[PC] = pc;
    return cycles;
  }

  finishStore(): number {
    this.useBus(false, this.waitingSize, this.waitingRegister, this.waitingAt);
    this.waitingAt = 0;
    return 1;
  }

  private compute(op: number): number {
    const { r, core } = this;
    const low = op & 7;
    const high = (op >> 8) & 7;
    const source = r[(op >> 3) & 7];
    const amount = (op >> 6) & 31;
    switch (op >> 11) {
      case 0: // lsls
        if (amount !== 0) core.C = source << (amount - 1) < 0;
        r[low] = this.logical(source << amount);
        return 1;
      case 1: // lsrs
        core.C = ((source >>> (amount - 1)) & 1) !== 0;
        r[low] = this.logical(amount === 0 ? 0 : source >>> amount);
        return 1;
      case 2: // asrs
        core.C = ((source >> (amount - 1)) & 1) !== 0;
        r[low] = this.logical(source >> (amount === 0 ? 31 : amount));
        return 1;
      case 3: {
        const operand = op & 0x400 ? amount & 7 : r[amount & 7];
        r[low] = op & 0x200 ? this.add(source, ~operand, 1) : this.add(source, operand, 0);
        return 1;
      }
      case 4: // movs
        r[high] = this.logical(op & 0xff);
        return 1;
      case 5: // cmp
        this.add(r[high], ~(op & 0xff), 1);
        return 1;
      case 6: // adds
        r[high] = this.add(r[high], op & 0xff, 0);
        return 1;
      case 7: // subs
        r[high] = this.add(r[high], ~(op & 0xff), 1);
        return 1;
      default:
        return this.computeOnRegisters(amount & 15, low, r[low], source);
    }
  }

  private computeOnRegisters(kind: number, target: number, a: number, b: number): number {
    const { r, core } = this;
    switch (kind) {
      case 0:
        r[target] = this.logical(a & b);
        return 1;
      case 1:
        r[target] = this.logical(a ^ b);
        return 1;
      case 2:
      case 3:
      case 4:
        r[target] = this.logical(this.shift(kind, a, b & 0xff));
        return 1;
      case 5:
        r[target] = this.add(a, b, core.C ? 1 : 0);
        return 1;
      case 6:
        r[target] = this.add(a, ~b, core.C ? 1 : 0);
        return 1;
      case 8:
        this.logical(a & b);
        return 1;
      case 9:
        r[target] = this.add(0, ~b, 1);
        return 1;
      case 10:
        this.add(a, ~b, 1);
        return 1;
      case 12:
        r[target] = this.logical(a | b);
        return 1;
      case 13:
        r[target] = this.logical(Math.imul(a, b));
        return 1;
      case 14:
        r[target] = this.logical(a & ~b);
        return 1;
      case 15:
        r[target] = this.logical(~b);
        return 1;
      default:
        return DECLINED;
    }
  }

  private shift(kind: number, value: number, amount: number): number {
    if (amount === 0) return value;
    if (amount > 32) {
      this.core.C = kind === 4 && value < 0;
      return kind === 4 ? value >> 31 : 0;
    }
    if (kind === 2) {
      this.core.C = value << (amount - 1) < 0;
      return (value << (amount - 1)) << 1;
    }
    this.core.C = ((value >>> (amount - 1)) & 1) !== 0;
    return kind === 3 ? (value >>> (amount - 1)) >>> 1 : (value >> (amount - 1)) >> 1;
  }

  private move(op: number, next: number): number {
    const { r } = this;
    const low = op & 7;
    const base = r[(op >> 3) & 7];
    const index = (op >> 6) & 31;
    const load = (op & 0x800) !== 0;
    switch (op >> 12) {
      case 4:
        if (!load) return this.useHighRegisters(op, next);
        return this.access(true, 4, (op >> 8) & 7, ((next + 2) & ~3) + (op & 0xff) * 4);
      case 5: {
        const kind = (op >> 9) & 3;
        return kind === 3 ? DECLINED : this.access(load, 4 >> kind, low, (base + r[index & 7]) | 0);
      }
      case 6:
        return this.access(load, 4, low, (base + index * 4) | 0);
      case 7:
        return this.access(load, 1, low, (base + index) | 0);
      case 8:
        return this.access(load, 2, low, (base + index * 2) | 0);
      default:
        return this.access(load, 4, (op >> 8) & 7, (r[SP] + (op & 0xff) * 4) | 0);
    }
  }

  private access(load: boolean, size: number, register: number, address: number): number {
    const { r } = this;
    const offset = (address - RAM_BASE) | 0;
    if (address & (size - 1)) {
      this.mcu.logger.error('CPU', `unaligned access to 0x${(address >>> 0).toString(16)}`);
      return 1;
    }
    if (offset < 0 || offset >= RAM_SIZE) {
      // SIO adds no cycle, AHB-Lite one, and APB three to a load and four to a store.
      const waits = this.core.cyclesIO(address, !load);
      if (load || waits === 0 || address >>> 0 < PERIPHERALS) {
        this.useBus(load, size, register, address >>> 0);
        return 1 + waits;
      }
      this.waitingAt = address >>> 0;
      this.waitingSize = size;
      this.waitingRegister = register;
      return waits;
    }
    if (size === 4) {
      if (load) r[register] = this.words[offset >> 2];
      else this.words[offset >> 2] = r[register];
    } else if (size === 2) {
      if (load) r[register] = this.halves[offset >> 1];
      else this.halves[offset >> 1] = r[register];
    } else if (load) r[register] = this.bytes[offset];
    else this.bytes[offset] = r[register];
    return 2;
  }

  private useBus(load: boolean, size: number, register: number, address: number): void {
    const { r, mcu } = this;
    if (size === 4) {
      if (load) r[register] = mcu.readUint32(address);
      else mcu.writeUint32(address, r[register] >>> 0);
    } else if (load) r[register] = size === 2 ? mcu.readUint16(address) : mcu.readUint8(address);
    else if (size === 2) mcu.writeUint16(address, r[register] & 0xffff);
    else mcu.writeUint8(address, r[register] & 0xff);
  }

  private useHighRegisters(op: number, next: number): number {
    const { r } = this;
    const source = (op >> 3) & 15;
    const target = ((op >> 4) & 8) | (op & 7);
    const kind = (op >> 8) & 3;
    if (source === PC) return DECLINED;
    const value = r[source];
    if (kind === 3) {
      // A negative address may be a return from a handler.
      if (value < 0 || op & 7 || (op & 0x80 && source === LR)) return DECLINED;
      if (op & 0x80) r[LR] = next | 1;
      r[PC] = value & ~1;
      return 2;
    }
    if (target === PC || target === SP) return DECLINED;
    if (kind === 0) r[target] += value;
    else if (kind === 1) this.add(r[target], ~value, 1);
    else r[target] = value;
    return 1;
  }

  private steer(op: number, next: number): number {
    const { r } = this;
    switch (op >> 11) {
      case 0x15: // add from sp
        r[(op >> 8) & 7] = r[SP] + (op & 0xff) * 4;
        return 1;
      case 0x16:
      case 0x17:
        return this.miscellaneous(op);
      case 0x18:
      case 0x19:
        return this.moveSeveral((op & 0x800) !== 0, (op >> 8) & 7, op & 0xff);
      case 0x1a:
      case 0x1b:
        if (op >= 0xde00) return DECLINED;
        if (!this.core.checkCondition((op >> 8) & 15)) return 1;
        r[PC] = next + 2 + ((op << 24) >> 23);
        return 2;
      case 0x1c:
        r[PC] = next + 2 + ((op << 21) >> 20);
        return 2;
      case 0x1e: {
        const second = this.mcu.readUint16(next);
        if (second < 0xf800) return DECLINED; // not a call within 4 MB
        r[LR] = (next + 2) | 1;
        r[PC] = next + 2 + ((op << 21) >> 9) + (second & 0x7ff) * 2;
        return 3;
      }
      default:
        return DECLINED;
    }
  }

  private miscellaneous(op: number): number {
    const { r } = this;
    switch ((op >> 8) & 15) {
      case 0:
        r[SP] += (op & 0x7f) * (op & 0x80 ? -4 : 4);
        return 1;
      case 2: {
        const spare = op & 0x40 ? 24 : 16;
        const shifted = r[(op >> 3) & 7] << spare;
        r[op & 7] = op & 0x80 ? shifted >>> spare : shifted >> spare;
        return 1;
      }
      case 4:
      case 5:
        return this.push((op & 0xff) | ((op & 0x100) << (LR - 8)));
      case 12:
        return this.moveSeveral(true, SP, op & 0xff);
      case 13:
        return this.popAndReturn(op & 0xff);
      default:
        return DECLINED;
    }
  }

  private holdsNineWords(address: number): boolean {
    return address >= RAM_BASE && address <= RAM_BASE + RAM_SIZE - 36 && (address & 3) === 0;
  }

  private moveSeveral(load: boolean, base: number, list: number): number {
    const { r, words } = this;
    if (!this.holdsNineWords(r[base])) return DECLINED;
    const first = (r[base] - RAM_BASE) >> 2;
    let at = first;
    for (let register = 0; list >> register !== 0; register++) {
      if (!((list >> register) & 1)) continue;
      if (load) r[register] = words[at++];
      else words[at++] = r[register];
    }
    if (!(load && (list >> base) & 1)) r[base] = RAM_BASE + at * 4;
    return 1 + at - first;
  }

  private push(list: number): number {
    const { r } = this;
    if (!this.holdsNineWords(r[SP] - 36)) return DECLINED;
    let cycles = 1;
    for (; list !== 0; cycles++) {
      const register = 31 - Math.clz32(list);
      list ^= 1 << register;
      r[SP] -= 4;
      this.words[(r[SP] - RAM_BASE) >> 2] = r[register];
    }
    return cycles;
  }

  private popAndReturn(list: number): number {
    const { r } = this;
    if (!this.holdsNineWords(r[SP])) return DECLINED;
    let at = (r[SP] - RAM_BASE) >> 2;
    for (let rest = list; rest !== 0; rest &= rest - 1) at++;
    const target = this.words[at];
    if (target < 0) return DECLINED; // perhaps a return from a handler
    const cycles = this.moveSeveral(true, SP, list);
    r[SP] += 4;
    r[PC] = target & ~1;
    return cycles + 3;
  }

  private logical(result: number): number {
    result |= 0;
    this.core.N = result < 0;
    this.core.Z = result === 0;
    return result;
  }

  private add(a: number, b: number, carry: number): number {
    const result = this.logical(a + b + carry);
    this.core.C = ((a & b) | ((a | b) & ~result)) < 0;
    this.core.V = ((a ^ result) & (b ^ result)) < 0;
    return result;
  }
}
