// An RP2040 in its bootloader, as USB sees it: a model of section 2.8 of its datasheet, for the
// guest's real picotool and real storage driver. None of the ROM's code runs.

import { DIRECTION_IN } from '../../chip/usb-controller.js';
import { Status } from '../../protocol.js';
import { type Completion, NOTHING, PACKET_SIZE, type Transfer } from '../../usb-host.js';
import type { UsbDevice } from '../usb.js';
import { Drive } from './drive.js';
import type { BulkFunction, Flash } from './flash.js';
import { Picoboot } from './picoboot.js';

const DEVICE = [18, 1, 0x10, 1, 0, 0, 0, PACKET_SIZE, 0x8a, 0x2e, 3, 0, 0, 1, 1, 2, 3, 1];
const STRINGS = ['\u0409', 'Raspberry Pi', 'RP2 Boot', 'E0C9125B0D9B'];
const bulk = (address: number): number[] => [7, 5, address, 2, PACKET_SIZE, 0, 0];
const CONFIGURATION = [
  [9, 2, 55, 0, 2, 1, 0, 0x80, 250],
  [9, 4, 0, 0, 2, 8, 6, 0x50, 0, ...bulk(0x81), ...bulk(2)],
  [9, 4, 1, 0, 2, 0xff, 0, 0, 0, ...bulk(3), ...bulk(0x84)],
].flat();
const GET_DESCRIPTOR = 6;
const LAST_DRIVE_ENDPOINT = 2;

function descriptor(type: number, index: number): Buffer | undefined {
  if (type === 1) return Buffer.from(DEVICE);
  if (type === 2) return Buffer.from(CONFIGURATION);
  if (type !== 3 || index >= STRINGS.length) return undefined;
  const text = Buffer.from(STRINGS[index], 'utf16le');
  return Buffer.concat([Uint8Array.of(2 + text.length, type), text]);
}

function newTransfer(pipe: number, done: Completion): Transfer {
  return { pipe, stages: [], done, received: NOTHING, readyAt: 0 };
}

export class BootRom implements UsbDevice {
  readonly configured = true;
  readonly generation = 0;
  private readonly drive: Drive;
  private readonly picoboot: Picoboot;

  constructor(flash: Flash) {
    this.drive = new Drive(flash);
    this.picoboot = new Picoboot(flash);
  }

  /** Every other request succeeds, and reads as zeroes: one drive, no halt and no error. */
  control(setup: Buffer, _data: Buffer, done: Completion): Transfer {
    const length = setup[0] & DIRECTION_IN ? setup.readUInt16LE(6) : 0;
    const isDescriptor = setup[0] === DIRECTION_IN && setup[1] === GET_DESCRIPTOR;
    const answer = isDescriptor ? descriptor(setup[3], setup[2]) : Buffer.alloc(length);
    done(answer ? Status.Done : Status.Stalled, answer?.subarray(0, length) ?? NOTHING);
    return newTransfer(0, done);
  }

  send(address: number, data: Buffer, done: Completion): Transfer {
    done(this.functionAt(address).take(data) ? Status.Done : Status.Stalled, NOTHING);
    return newTransfer(address, done);
  }

  /** Both protocols ask only for what is ready. */
  receive(address: number, room: number, done: Completion): Transfer {
    const { answers } = this.functionAt(address);
    const next = answers.shift();
    if (next && next.length > room) answers.unshift(next.subarray(room));
    done(next ? Status.Done : Status.Stalled, next?.subarray(0, room) ?? NOTHING);
    return newTransfer(address, done);
  }

  cancel(): void {
    // Nothing is ever left pending.
  }

  private functionAt(address: number): BulkFunction {
    return (address & ~DIRECTION_IN) <= LAST_DRIVE_ENDPOINT ? this.drive : this.picoboot;
  }
}
