// The shipped image's board support, seen from its USB cable and its LED wire.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import type { Box } from '../src/box.js';
import { flashImage } from '../src/chip/uf2.js';
import { Cluster } from '../src/cluster.js';
import { parseFaults } from '../src/faults.js';
import { planBoxes } from '../src/layout.js';
import { Status } from '../src/protocol.js';
import { CABLE_NS } from '../src/settings.js';
import { MILLISECOND } from '../src/timeline.js';
import { type Completion, NOTHING, setupPacket, type Transfer } from '../src/usb-host.js';
import { failWith, seeded } from './bench.js';
import { constant, hello, messageOf, notice, opening, sealed } from './frames.js';

const uf2 = readFileSync(process.argv[2]);
const [BULK, HID] = [1, 2];
const [STATUS, BOOTLOADER] = [2, 3];
const CLOSED = [constant('NOTICE_CLOSE')];

class Rig {
  readonly cluster: Cluster;
  box: Box;

  constructor(layout = 'u') {
    this.cluster = new Cluster(
      planBoxes(layout, layout.length),
      flashImage(uf2),
      CABLE_NS,
      failWith,
    );
    this.cluster.boot();
    for (const box of this.cluster.boxes) box.usb.plug();
    this.box = this.cluster.boxes[0];
    this.run(5);
  }

  run(milliseconds: number): void {
    this.cluster.timeline.runFor(milliseconds * MILLISECOND);
  }

  figure(name: string): unknown {
    return this.box.figures()[name];
  }

  /** Gives the data, or the status if the transfer failed or is still waiting after 3 ms. */
  transfer(submit: (done: Completion) => Transfer): Buffer | Status {
    let result: Buffer | Status = Status.TimedOut;
    const transfer = submit((status, data) => (result = status === Status.Done ? data : status));
    for (let step = 0; step < 60 && (result as unknown) === Status.TimedOut; step++) this.run(0.05);
    this.box.usb.cancel(transfer);
    return result;
  }

  control(
    type: number,
    request: number,
    value: number,
    index: number,
    data: number | number[],
  ): Buffer | Status {
    const out = Array.isArray(data) ? Buffer.from(data) : NOTHING;
    const setup = setupPacket(
      type,
      request,
      value,
      index,
      Array.isArray(data) ? data.length : data,
    );
    return this.transfer((done) => this.box.usb.control(setup, out, done));
  }

  descriptor(type: number, index = 0): Buffer {
    return bytes(this.control(0x80, 6, (type << 8) | index, 0, 255));
  }

  string(index: number): string {
    return this.descriptor(3, index).subarray(2).toString('utf16le');
  }

  send(packet: number[], endpoint = BULK): void {
    bytes(this.transfer((done) => this.box.usb.send(endpoint, Buffer.from(packet), done)));
  }

  receive(endpoint = BULK): Buffer | Status {
    return this.transfer((done) => this.box.usb.receive(0x80 | endpoint, 64, done));
  }

  message(seed?: number): number[] {
    return messageOf([...bytes(this.receive())], seed);
  }

  open(): void {
    this.send(notice(opening()));
    assert.deepEqual(this.message(), opening());
  }
}

function bytes(result: Buffer | Status): Buffer {
  if (typeof result === 'number') assert.fail(`the transfer ended as ${Status[result]}`);
  return result;
}

/** Splits descriptors that each start with their length, which must add up exactly. */
function split(all: Buffer, lengthSize: number): Buffer[] {
  if (all.length === 0) return [];
  const length = all.readUIntLE(0, lengthSize);
  assert.ok(length > 0 && length <= all.length);
  return [all.subarray(0, length), ...split(all.subarray(length), lengthSize)];
}

const rig = new Rig('uu');

test('a damaged image is refused', () => {
  const damaged = (at: number): Buffer =>
    Buffer.from(uf2.map((byte, index) => (index === at ? ~byte : byte)));
  assert.throws(() => flashImage(damaged(28)), /not a UF2 image for the RP2040/);
  assert.throws(() => flashImage(damaged(40)), /fails its checksum/);
  assert.throws(() => flashImage(uf2.subarray(512)), /cut short/);
});

test('it runs at 200 MHz, and its LEDs get well-formed colours', () => {
  assert.equal(rig.figure('clock_hz'), 200e6);
  assert.match(String(rig.figure('leds')), /^blue( dark){5}$/);
  assert.equal(rig.figure('led_timing_errors'), 0);
});

test("each box has the product's name, and its flash chip's ID as its serial number", () => {
  const device = rig.descriptor(1);
  assert.equal(rig.string(device[15]), 'PAPERS box');
  const serials = [...rig.cluster.boxes].reverse().map((box) => {
    rig.box = box;
    return rig.string(device[16]);
  });
  assert.deepEqual(serials, ['E000000000000001', 'E000000000000000']);
});

test('it offers a vendor interface and an HID one', () => {
  const parts = split(rig.descriptor(2), 1);
  const ofType = (type: number): Buffer[] => parts.filter((part) => part[1] === type);
  assert.deepEqual(
    ofType(4).map((part) => part[5]),
    [0xff, 3],
  );
  assert.deepEqual(
    ofType(5).map((part) => [part[2], part[3]]),
    [
      [1, 2],
      [0x81, 2],
      [2, 3],
      [0x82, 3],
    ],
  );
  const hid = bytes(rig.control(0x81, 6, 0x2100, 1, 255));
  assert.deepEqual(hid, ofType(0x21)[0]);
  const report = bytes(rig.control(0x81, 6, 0x2200, 1, 255));
  assert.equal(report.length, hid.readUInt16LE(7));
  assert.deepEqual([...report.subarray(0, 3)], [6, 0, 0xff]);
});

test('Windows can find that the vendor interface wants WinUSB', () => {
  assert.ok(rig.descriptor(1).readUInt16LE(2) > 0x200);
  const [, capability] = split(rig.descriptor(15), 1);
  assert.equal(capability.toString('hex', 4, 20), 'df60ddd88945c74c9cd2659d9e648a9f');
  const length = capability.readUInt16LE(24);
  const parts = split(bytes(rig.control(0xc0, capability[26], 0, 7, length)), 2);
  const [set, configuration, vendor, compatible, property] = parts;
  assert.deepEqual(
    parts.map((part) => part.readUInt16LE(2)),
    [0, 1, 2, 3, 4],
  );
  assert.deepEqual(
    [set.readUInt16LE(8), configuration.readUInt16LE(6), vendor.readUInt16LE(6), vendor[4]],
    [length, length - 10, length - 18, 0],
  );
  assert.equal(compatible.toString('latin1', 4, 11), 'WINUSB\0');
  const text = property.toString('utf16le', 8).replaceAll('\0', '.');
  assert.match(text, /^DeviceInterfaceGUIDs\.P\{[-0-9a-f]{36}\}\.\.$/);
});

test('the status is the same by vendor request and by feature report', () => {
  const status = bytes(rig.control(0xc0, STATUS, 0, 0, 255));
  assert.ok(status[0] === STATUS && status[1] > 0);
  assert.deepEqual(
    bytes(rig.control(0xa1, 1, 0x300 | STATUS, 1, 255)).subarray(0, 4),
    status.subarray(0, 4),
  );
});

test('a request that it does not know stalls, and the next one works', () => {
  assert.equal(rig.control(0xc0, 99, 0, 0, 8), Status.Stalled);
  assert.equal(rig.control(0x40, BOOTLOADER, 0, 0, [BOOTLOADER, 0]), Status.Stalled);
  assert.equal(rig.control(0x80, 6, 0x309, 0, 255), Status.Stalled);
  assert.equal(rig.descriptor(1).length, 18);
});

test('a reply waits for the host to ask for it', () => {
  assert.equal(rig.receive(), Status.TimedOut);
  rig.send(notice(opening()));
  rig.run(2);
  assert.deepEqual(rig.message(), opening());
});

test('a host of another version is told which is spoken', () => {
  rig.send(notice(opening(9)));
  assert.deepEqual(rig.message(), opening());
  rig.send([0, 1, 0, 1, 1, 2, 3, 4, 5, 6, 7, 8]);
  assert.deepEqual([...bytes(rig.receive())], [0, 1, 0, 2, 1, 2, 3, 4, 5, 6, 7, 8]);
});

test('a damaged frame is asked for again, and its repeat is answered', () => {
  const frame = sealed(hello, 0, 0);
  rig.open();
  rig.send(frame.map((byte, index) => (index === 5 ? byte ^ 4 : byte)));
  assert.deepEqual([...bytes(rig.receive())], sealed([], constant('FRAME_RETRY'), 0));
  rig.send(frame);
  assert.equal(rig.message(0)[0], constant('MSG_WELCOME'));
});

test('an opening over HID ends the one over bulk', () => {
  rig.open();
  rig.send([1, ...notice(opening())], HID);
  const report = bytes(rig.receive(HID));
  assert.deepEqual([report.length, report[0]], [64, 1]);
  assert.deepEqual(messageOf([...report.subarray(1)]), opening());
  assert.deepEqual(rig.message(), CLOSED);
});

test('clearing a halt loses no packet to the data toggle', () => {
  for (let round = 0; round < 2; round++) {
    for (const address of [BULK, 0x80 | BULK]) bytes(rig.control(2, 1, 0, address, 0));
    rig.open();
  }
  assert.equal(rig.figure('usb_toggle_errors'), 0);
});

test('random packets and requests leave it able to open', () => {
  const random = seeded(3);
  for (let round = 0; round < 150; round++) {
    rig.send(Array.from({ length: random(65) }, () => (random(2) ? random(4) : random(256))));
    const type = [0xc0, 0x40, 0xa1, 0x21, 0xa2][random(5)];
    const data = type & 0x80 ? random(300) : Array.from({ length: random(300) }, () => random(4));
    assert.notEqual(rig.control(type, random(12), random(0x400), random(3), data), Status.TimedOut);
  }
  while (rig.receive() !== Status.TimedOut);
  rig.open();
  assert.equal(rig.figure('boots'), 1);
});

test('the watchdog leaves an idle box alone, and restarts one that hangs', () => {
  const alone = new Rig();
  alone.run(1200);
  assert.equal(alone.figure('boots'), 1);
  parseFaults(alone.cluster, 'hang box0')();
  alone.run(600);
  assert.deepEqual([alone.figure('boots'), alone.figure('watchdog_resets')], [2, 1]);
  alone.open();
});

test('either interface can send it to the bootloader', () => {
  const alone = new Rig();
  for (const [type, request, value, index] of [
    [0x40, BOOTLOADER, 0, 0],
    [0x21, 9, 0x300 | BOOTLOADER, 1],
  ]) {
    bytes(alone.control(type, request, value, index, [BOOTLOADER, 0xb0]));
    alone.run(50);
    assert.equal(alone.box.usb.configured, false);
    alone.box.chip.reset();
    alone.run(20);
  }
  assert.equal(alone.figure('bootloader_entries'), 2);
});

test('its memcpy copies exactly what it is asked to, at every length and alignment', () => {
  const { silicon } = new Rig().box.chip;
  assert.ok(silicon);
  const { core, sram } = silicon.bus;
  const [ram, from, to, caller] = [0x20000000, 0x3f000, 0x3f200, 0x2003f400];
  core.PM = true;
  for (let at = 0; at < 256; at++) sram[from + at] = 1 + (at % 255);
  for (let variant = 0; variant < 16 * 140; variant++) {
    const [source, target, length] = [
      from + (variant & 3),
      to + 4 + ((variant >> 2) & 3),
      variant >> 4,
    ];
    const expected = new Uint8Array(256);
    expected.set(sram.subarray(source, source + length), target - to);
    sram.fill(0, to, to + 256);
    core.registers.set([ram + target, ram + source, length]);
    [core.LR, core.PC] = [caller + 1, Number(process.argv[3])];
    for (let steps = 0; (core.PC & ~1) !== caller && steps < 2000; steps++) silicon.cpu.step();
    assert.deepEqual([core.registers[0], sram.slice(to, to + 256)], [ram + target, expected]);
  }
});
