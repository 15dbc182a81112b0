// The bootloader's drive: SCSI over bulk-only transport. It shows a FAT16 volume that never changes,
// flashes any sector that is a UF2 block, and reboots at once when it has them all.

import { BLOCK_SIZE, isRp2040Block, PAYLOAD_AT, PAYLOAD_SIZE } from '../../chip/uf2.js';
import { type BulkFunction, type Flash, SECTOR_SIZE } from './flash.js';

const BLOCKS = 32768;
const FAT_BLOCKS = 32;
const ROOT_ENTRIES = 16;
/** Where each part starts. The volume is the first partition. */
const AT = { volume: 1, fat: 2, root: 2 + FAT_BLOCKS, file: 3 + FAT_BLOCKS };
const INFO = 'UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: RPI-RP2\n';
const LABEL = 'RPI-RP2    ';

enum Scsi {
  Inquiry = 0x12,
  ModeSense = 0x1a,
  Capacity = 0x25,
  Read = 0x28,
  Write = 0x2a,
}

function volumeHeader(block: Buffer): void {
  block.set([0xeb, 0x3c, 0x90]);
  block.writeUInt16LE(BLOCK_SIZE, 11);
  block.set([4, 1, 0, 1, ROOT_ENTRIES], 13); // blocks a cluster, reserved blocks, FATs
  block.writeUInt16LE(BLOCKS - AT.volume, 19);
  block.set([0xf8, FAT_BLOCKS], 21);
  block[38] = 0x29;
  block.write(`${LABEL}FAT16   `, 43);
}

function readBlock(number: number): Buffer {
  const block = Buffer.alloc(BLOCK_SIZE);
  if (number <= AT.volume) block.writeUInt16LE(0xaa55, BLOCK_SIZE - 2);
  if (number === 0) {
    block[450] = 0x0e;
    block.writeUInt32LE(AT.volume, 454);
    block.writeUInt32LE(BLOCKS - AT.volume, 458);
  } else if (number === AT.volume) {
    volumeHeader(block);
  } else if (number === AT.fat) {
    block.set([0xf8, 0xff, 0xff, 0xff, 0xff, 0xff]);
  } else if (number === AT.root) {
    block.write(`${LABEL}\x08`);
    block.write('INFO_UF2TXT\x01', 32);
    block.set([2, 0, INFO.length], 32 + 26); // its cluster, and its size
  } else if (number === AT.file) {
    block.write(INFO);
  }
  return block;
}

function answerTo(command: Buffer, length: number): Buffer {
  const operation: Scsi = command[0];
  const answer = Buffer.alloc(length);
  if (operation === Scsi.Inquiry) {
    answer.set([0, 0x80, 2, 2, 31]);
    answer.write('RPI     RP2             3   ', 8);
  } else if (operation === Scsi.ModeSense) {
    answer[0] = 3;
  } else if (operation === Scsi.Capacity) {
    answer.writeUInt32BE(BLOCKS - 1);
    answer.writeUInt32BE(BLOCK_SIZE, 4);
  } else if (operation === Scsi.Read) {
    for (let at = 0; at < length; at += BLOCK_SIZE)
      readBlock(command.readUInt32BE(2) + at / BLOCK_SIZE).copy(answer, at);
  }
  return answer;
}

export class Drive implements BulkFunction {
  readonly answers: Buffer[] = [];
  private unwritten = 0;
  private readonly flashed = new Set<number>();
  private readonly erased = new Set<number>();

  constructor(private readonly flash: Flash) {}

  take(data: Buffer): boolean {
    if (this.unwritten > 0) {
      this.unwritten -= data.length;
      for (let at = 0; at < data.length; at += BLOCK_SIZE)
        this.write(data.subarray(at, at + BLOCK_SIZE));
      return true;
    }
    if (data.toString('latin1', 0, 4) !== 'USBC') return false;

    const length = data.readUInt32LE(8);
    const operation: Scsi = data[15];
    if (operation === Scsi.Write) this.unwritten = length;
    else if (length > 0) this.answers.push(answerTo(data.subarray(15), length));
    this.answers.push(Buffer.concat([Buffer.from('USBS'), data.subarray(4, 8)], 13));
    return true;
  }

  private write(block: Buffer): void {
    if (!isRp2040Block(block)) return;
    const address = block.readUInt32LE(12);
    const sector = address - (address % SECTOR_SIZE);
    if (!this.erased.has(sector)) this.flash.erase(sector, SECTOR_SIZE);
    this.erased.add(sector);
    this.flash.program(address, block.subarray(PAYLOAD_AT, PAYLOAD_AT + PAYLOAD_SIZE));
    this.flashed.add(block.readUInt32LE(20));
    if (this.flashed.size === block.readUInt32LE(24)) this.flash.rebootAfter(0);
  }
}
