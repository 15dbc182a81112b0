// The bootloader's interface for picotool. The SDK's boot/picoboot.h has the layouts.

import { installRom } from '../../chip/rom.js';
import { FLASH_BASE } from '../../chip/uf2.js';
import { NOTHING } from '../../usb-host.js';
import type { BulkFunction, Flash } from './flash.js';

const MAGIC = 0x431fd10b;
const COMMAND_SIZE = 32;
const ROM_WORDS = 4096;

enum Command {
  Exclusive = 1,
  Reboot = 2,
  Erase = 3,
  Write = 5,
  ExitXip = 6,
  EnterXip = 7,
  Read = 0x84,
}

export class Picoboot implements BulkFunction {
  readonly answers: Buffer[] = [];
  /** Takes the data of a write, or the host's acknowledgement of a read. */
  private next: ((data: Buffer) => void) | undefined;

  constructor(private readonly flash: Flash) {}

  take(data: Buffer): boolean {
    const { next } = this;
    this.next = undefined;
    if (next) next(data);
    else if (data.length !== COMMAND_SIZE || data.readUInt32LE(0) !== MAGIC) return false;
    else return this.obey(data[8], data.readUInt32LE(16), data.readUInt32LE(20), data);
    return true;
  }

  private obey(command: Command, address: number, length: number, whole: Buffer): boolean {
    if (command === Command.Read) {
      this.answers.push(this.read(address, length));
      this.next = (): void => undefined;
      return true;
    }
    if (command === Command.Write)
      this.next = (data): void => {
        this.flash.program(address, data);
      };
    else if (command === Command.Erase) this.flash.erase(address, length);
    else if (command === Command.Reboot) this.flash.rebootAfter(whole.readUInt32LE(24));
    else if (!(command in Command)) return false;
    this.answers.push(NOTHING);
    return true;
  }

  private read(address: number, length: number): Buffer {
    if (address >= FLASH_BASE) return Buffer.from(this.flash.at(address, length));
    const rom = new Uint32Array(ROM_WORDS);
    installRom(rom);
    return Buffer.from(rom.buffer, address, length);
  }
}
