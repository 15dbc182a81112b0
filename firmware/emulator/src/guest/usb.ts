// One box's USB port, offered to QEMU in the usbredir protocol (usbredirproto.h has the layouts).

import type { Socket } from 'node:net';
import { DIRECTION_IN } from '../chip/usb-controller.js';
import { Status } from '../protocol.js';
import { MICROSECOND, MILLISECOND } from '../timeline.js';
import {
  type Completion,
  NOTHING,
  PACKET_SIZE,
  setupPacket,
  type Transfer,
  type UsbHost,
} from '../usb-host.js';
import type { GuestClock } from './clock.js';

enum Packet {
  Hello = 0,
  Connect = 1,
  Disconnect = 2,
  Reset = 3,
  InterfaceInfo = 4,
  EndpointInfo = 5,
  SetConfiguration = 6,
  GetConfiguration = 7,
  ConfigurationStatus = 8,
  SetAlternate = 9,
  AlternateStatus = 11,
  StartInterrupts = 15,
  StopInterrupts = 16,
  InterruptStatus = 17,
  Cancel = 21,
  Control = 100,
  Bulk = 101,
  Interrupt = 103,
}

const OUTCOME = { success: 0, cancelled: 1, ioError: 3, stall: 4 };
/** The device's version, packet sizes, 64-bit ids and 32-bit lengths, which xHCI insists on. */
const CAPABILITIES = (1 << 1) | (1 << 4) | (1 << 5) | (1 << 6);
const HELLO_HEADER_SIZE = 12;
const HEADER_SIZE = 16;
const HIGH_LENGTH_AT = 8;
const FULL_SPEED = 1;
const REQUEST = { getDescriptor: 6, setConfiguration: 9, setInterface: 11 };
const DESCRIPTOR = { device: 1, configuration: 2, interface: 4, endpoint: 5 };
const SLOTS = 32;
const NO_ENDPOINT = 255;
/** Time for a request and its answer. Interrupt endpoints get their turn once a frame. */
const EXCHANGE_NS = 500 * MICROSECOND;
const INTERRUPT_EXCHANGE_NS = 2.2 * MILLISECOND;

function outcomeOf(status: Status): number {
  if (status === Status.Done) return OUTCOME.success;
  return status === Status.Stalled ? OUTCOME.stall : OUTCOME.ioError;
}

/** The interface and endpoint tables, from a configuration's descriptors. */
function describe(descriptors: Buffer): { interfaces: Buffer; endpoints: Buffer } {
  const interfaces = Buffer.alloc(4 + 4 * SLOTS);
  const endpoints = Buffer.alloc(5 * SLOTS).fill(NO_ENDPOINT, 0, SLOTS);
  let number = 0;
  endpoints[0] = endpoints[SLOTS / 2] = 0;
  for (let at = 0; at < descriptors.length && descriptors[at] > 0; at += descriptors[at]) {
    const item = descriptors.subarray(at);
    if (item[1] === DESCRIPTOR.interface) {
      const slot = interfaces[0]++;
      number = item[2];
      [number, item[5], item[6], item[7]].forEach((field, column) => {
        interfaces[4 + column * SLOTS + slot] = field;
      });
    } else if (item[1] === DESCRIPTOR.endpoint) {
      const slot = ((item[2] & DIRECTION_IN) >> 3) | (item[2] & 15);
      endpoints[slot] = item[3] & 3;
      endpoints[SLOTS + slot] = item[6];
      endpoints[2 * SLOTS + slot] = number;
      endpoints.writeUInt16LE(item.readUInt16LE(4), 3 * SLOTS + 2 * slot);
    }
  }
  return { interfaces, endpoints };
}

export type UsbDevice = Pick<
  UsbHost,
  'configured' | 'generation' | 'control' | 'send' | 'receive' | 'cancel'
>;

export class UsbBridge {
  private socket: Socket | undefined;
  private unread: Buffer = NOTHING;
  private greeted = false;
  private host: UsbDevice | undefined;
  /** The life of the device that QEMU is being shown. */
  private generation: number | undefined;
  private configuration = 0;
  private readonly pending = new Map<bigint, () => void>();
  private readonly listening = new Map<number, Transfer>();

  constructor(private readonly clock: GuestClock) {}

  serve(socket: Socket): void {
    const hello = Buffer.alloc(HELLO_HEADER_SIZE + 68);
    hello.writeUInt32LE(68, 4);
    hello.write('papers', HELLO_HEADER_SIZE);
    hello.writeUInt32LE(CAPABILITIES, HELLO_HEADER_SIZE + 64);
    this.socket = socket;
    socket.write(hello);
    socket.on('data', (data: Buffer) => this.take(data));
  }

  cableTo(host: UsbDevice | undefined): void {
    this.disconnect();
    this.host = host;
  }

  /** Tells QEMU if the device has come or gone. */
  update(): void {
    const { host } = this;
    if (host?.generation !== this.generation) this.disconnect();
    if (host?.configured && this.generation === undefined) this.connect(host);
  }

  private disconnect(): void {
    if (this.generation !== undefined) this.send(Packet.Disconnect, 0n, NOTHING);
    this.generation = undefined;
    this.pending.clear();
    this.listening.clear();
  }

  private connect(host: UsbDevice): void {
    const fetch = (type: number, next: (data: Buffer) => void): void => {
      const setup = setupPacket(DIRECTION_IN, REQUEST.getDescriptor, type << 8, 0, 255);
      host.control(setup, NOTHING, (status, data) => {
        if (status === Status.Done) next(data);
      });
    };
    this.generation = host.generation;
    this.configuration = 0;
    fetch(DESCRIPTOR.device, (device) => {
      fetch(DESCRIPTOR.configuration, (descriptors) => {
        const { interfaces, endpoints } = describe(descriptors);
        const identity = [FULL_SPEED, ...device.subarray(4, 7), ...device.subarray(8, 14)];
        this.send(Packet.InterfaceInfo, 0n, interfaces);
        this.send(Packet.EndpointInfo, 0n, endpoints);
        this.send(Packet.Connect, 0n, Buffer.from(identity));
      });
    });
  }

  private send(type: Packet, id: bigint, ...parts: Uint8Array[]): void {
    const packet = Buffer.concat([Buffer.alloc(HEADER_SIZE), ...parts]);
    packet.writeUInt32LE(type, 0);
    packet.writeUInt32LE(packet.length - HEADER_SIZE, 4);
    packet.writeBigUInt64LE(id, 8);
    this.clock.deliver(() => this.socket?.write(packet));
  }

  private take(data: Buffer): void {
    this.unread = Buffer.concat([this.unread, data]);
    while (this.unread.length >= HELLO_HEADER_SIZE) {
      const packet = this.unread;
      const end = (this.greeted ? HEADER_SIZE : HELLO_HEADER_SIZE) + packet.readUInt32LE(4);
      if (packet.length < end) return;
      this.unread = packet.subarray(end);
      const type: Packet = packet.readUInt32LE(0);
      if (this.greeted && this.host && this.generation !== undefined) {
        this.perform(this.host, type, packet.readBigUInt64LE(8), packet.subarray(HEADER_SIZE, end));
        this.clock.spend(type === Packet.Interrupt ? INTERRUPT_EXCHANGE_NS : EXCHANGE_NS);
      }
      this.greeted = true;
    }
  }

  private perform(host: UsbDevice, type: Packet, id: bigint, body: Buffer): void {
    const control = (setup: Buffer, answer: Packet, ...fields: number[]): void => {
      host.control(setup, NOTHING, (status) => {
        this.send(answer, id, Uint8Array.of(outcomeOf(status), ...fields));
      });
    };
    if (type === Packet.Control || type === Packet.Bulk || type === Packet.Interrupt) {
      this.transfer(host, type, id, body);
    } else if (type === Packet.Cancel) {
      this.pending.get(id)?.();
    } else if (type === Packet.SetConfiguration) {
      this.configuration = body[0];
      const setup = setupPacket(0, REQUEST.setConfiguration, body[0], 0, 0);
      control(setup, Packet.ConfigurationStatus, body[0]);
    } else if (type === Packet.GetConfiguration) {
      this.send(Packet.ConfigurationStatus, id, Uint8Array.of(OUTCOME.success, this.configuration));
    } else if (type === Packet.SetAlternate) {
      const setup = setupPacket(1, REQUEST.setInterface, body[1], body[0], 0);
      control(setup, Packet.AlternateStatus, body[0], body[1]);
    } else if (type === Packet.StartInterrupts || type === Packet.StopInterrupts) {
      const earlier = this.listening.get(body[0]);
      if (earlier) host.cancel(earlier);
      if (type === Packet.StartInterrupts) this.listen(host, body[0]);
      this.send(Packet.InterruptStatus, id, Uint8Array.of(OUTCOME.success, body[0]));
    } else if (type !== Packet.Reset) {
      // A reset comes only during enumeration, which the emulator's own host has just done.
      throw new Error(`QEMU sent usbredir packet ${type}, which is not handled`);
    }
  }

  private listen(host: UsbDevice, address: number): void {
    const transfer = host.receive(address, PACKET_SIZE, (status, data) => {
      if (status !== Status.Done) return;
      this.send(Packet.Interrupt, 0n, Uint8Array.of(address, 0, data.length, 0), data);
      this.listen(host, address);
    });
    this.listening.set(address, transfer);
  }

  /** The answer is the request's own header, with the outcome and the length filled in. */
  private transfer(host: UsbDevice, type: Packet, id: bigint, body: Buffer): void {
    const headerSize = type === Packet.Interrupt ? 4 : 10;
    const [outcomeAt, lengthAt] = type === Packet.Control ? [3, 8] : [1, 2];
    const header = Buffer.from(body.subarray(0, headerSize));
    const data = body.subarray(headerSize);
    const high = type === Packet.Bulk ? header.readUInt16LE(HIGH_LENGTH_AT) : 0;
    const answer = (outcome: number, received: Buffer): void => {
      const sent = outcome === OUTCOME.success ? data.length : 0;
      header[outcomeAt] = outcome;
      const length = received.length + sent;
      header.writeUInt16LE(length & 0xffff, lengthAt);
      if (type === Packet.Bulk) header.writeUInt16LE(length >> 16, HIGH_LENGTH_AT);
      this.pending.delete(id);
      this.send(type, id, header, received);
    };
    const done: Completion = (status, received) => answer(outcomeOf(status), received);
    let transfer: Transfer;
    // First, since the boot ROM answers at once.
    this.pending.set(id, () => {
      host.cancel(transfer);
      answer(OUTCOME.cancelled, NOTHING);
    });
    if (type === Packet.Control)
      transfer = host.control(
        Buffer.from([header[2], header[1], ...header.subarray(4)]),
        data,
        done,
      );
    else if (header[0] & DIRECTION_IN)
      transfer = host.receive(header[0], header.readUInt16LE(lengthAt) + (high << 16), done);
    else transfer = host.send(header[0], data, done);
  }
}
