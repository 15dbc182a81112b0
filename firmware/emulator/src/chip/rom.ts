// Stands in for the boot ROM and the flash chip, as far as the firmware calls on them.

import { BasePeripheral, type RP2040 } from 'rp2040js';

/** The ROM's routines are `bkpt N; bx lr`, and the chip acts on N. */
export enum RomCall {
  Lookup = 0x10,
  Nothing,
  Bootloader,
  Missing,
}

export const LOADER_ADDRESS = 0x20041f00;
const ROUTINES_AT = 0x100;
const BKPT = 0xbe00;
const BX_LR = 0x4770;
const ROM_VERSION = 3;

const ROUTINES: Record<string, RomCall | undefined> = {
  IF: RomCall.Nothing, // connect the flash
  EX: RomCall.Nothing, // leave execute-in-place
  FC: RomCall.Nothing, // flush the cache
  CX: RomCall.Nothing, // enter execute-in-place
  UB: RomCall.Bootloader,
};

function routineAddress(call: RomCall): number {
  return ROUTINES_AT + 4 * (call - RomCall.Lookup) + 1;
}

export function installRom(rom: Uint32Array): void {
  rom[0] = LOADER_ADDRESS;
  rom[4] = 0x01754d | (ROM_VERSION << 24);
  rom[6] = routineAddress(RomCall.Lookup);
  for (const call of [RomCall.Lookup, RomCall.Nothing, RomCall.Bootloader, RomCall.Missing]) {
    rom[routineAddress(call) >> 2] = BKPT | call | (BX_LR << 16);
  }
}

export function lookUpRoutine(code: number): number {
  return routineAddress(ROUTINES[String.fromCharCode(code & 0xff, code >> 8)] ?? RomCall.Missing);
}

/** Registers that only remember what was written. */
export class PlainRegisters extends BasePeripheral {
  private readonly values = new Map<number, number>();

  override readUint32(offset: number): number {
    return this.values.get(offset & 0xfff) ?? 0;
  }

  override writeUint32(offset: number, value: number): void {
    this.values.set(offset, value);
  }
}

const SSI_STATUS = 0x28;
const SSI_DATA = 0x60;
const SSI_ALWAYS_READY = 0b1110;
const READ_UNIQUE_ID = 0x4b;
const UNIQUE_ID_PADDING = 5;

/** The serial flash behind the SSI. It knows its unique ID, and answers 0 to everything else. */
export class SerialFlash extends PlainRegisters {
  private replies: number[] = [];

  constructor(
    mcu: RP2040,
    private readonly uniqueId: Uint8Array,
  ) {
    super(mcu, 'SSI');
  }

  override readUint32(offset: number): number {
    if (offset === SSI_STATUS) return SSI_ALWAYS_READY;
    return offset === SSI_DATA ? (this.replies.shift() ?? 0) : super.readUint32(offset);
  }

  override writeUint32(offset: number, value: number): void {
    if (offset === SSI_DATA && value === READ_UNIQUE_ID) {
      this.replies = [...new Uint8Array(UNIQUE_ID_PADDING), ...this.uniqueId];
    }
    super.writeUint32(offset, value);
  }
}
