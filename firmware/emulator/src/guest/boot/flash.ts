// What the bootloader's two USB functions have in common.

import { FLASH_BASE, FLASH_SIZE } from '../../chip/uf2.js';

export const SECTOR_SIZE = 4096;

/** A pair of bulk endpoints. */
export interface BulkFunction {
  /** The IN transfers that are ready. */
  readonly answers: Buffer[];
  /** Takes an OUT transfer. False stalls it. */
  take(data: Buffer): boolean;
}

/** As on a real chip, addresses wrap and programming only clears bits. */
export class Flash {
  readonly bytes = Buffer.alloc(FLASH_SIZE, 0xff);

  constructor(readonly rebootAfter: (milliseconds: number) => void) {}

  at(address: number, length: number): Buffer {
    const offset = (address - FLASH_BASE) % FLASH_SIZE;
    return this.bytes.subarray(offset, offset + length);
  }

  erase(address: number, length: number): void {
    this.at(address, length).fill(0xff);
  }

  program(address: number, data: Buffer): void {
    const cells = this.at(address, data.length);
    data.forEach((byte, at) => (cells[at] &= byte));
  }
}
