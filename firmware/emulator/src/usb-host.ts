// A full-speed USB host with one device, a transaction at a time. An endpoint that answers NAK is
// left alone until the firmware touches it, so that an idle bus costs nothing to emulate.

import type { Chip } from './chip/chip.js';
import {
  DIRECTION_IN,
  Handshake,
  type UsbController,
  type UsbListener,
} from './chip/usb-controller.js';
import { Status } from './protocol.js';
import { Samples } from './samples.js';
import { MICROSECOND, MILLISECOND, type Timeline, type Timer } from './timeline.js';

export type Completion = (status: Status, data: Buffer) => void;

interface Stage {
  readonly address: number;
  /** What is left to send. */
  data: Buffer;
  /** How much more may be received. */
  room: number;
  readonly isSetup?: boolean;
}

export interface Transfer {
  readonly pipe: number;
  readonly stages: Stage[];
  readonly done: Completion;
  received: Buffer;
  readyAt: number;
}

export const PACKET_SIZE = 64;
export const NOTHING = Buffer.alloc(0);
const BYTE_NS = 2000 / 3;
const TRANSACTION_OVERHEAD_BYTES = 13;
const NAK_RETRY_NS = 4 * MICROSECOND;
const FRAME_NS = MILLISECOND;
const LATE_IN_FRAME_NS = 800 * MICROSECOND;
const EARLY_IN_FRAME_NS = 750 * MICROSECOND;
/** The standard's pauses around a bus reset are longer; the device only idles through them. */
const SETTLE_NS = MILLISECOND;
const SUSPEND_NS = 3 * MILLISECOND;
const DEVICE_ADDRESS = 1;
const REQUEST = { setAddress: 5, getDescriptor: 6, setConfiguration: 9 };
const DESCRIPTOR = { configuration: 2, endpoint: 5 };
const INTERRUPT_ENDPOINT = 3;

export function setupPacket(
  type: number,
  request: number,
  value: number,
  index: number,
  length: number,
): Buffer {
  return Buffer.from([type, request, value, value >> 8, index, index >> 8, length, length >> 8]);
}

export class UsbHost implements UsbListener {
  configured = false;
  /** Counts the times that the device has gone, after which its old handles are useless. */
  generation = 0;
  readonly counts = { out_transfers: 0, in_transfers: 0, toggle_errors: 0, late_offers: 0 };
  /** From the end of an OUT packet until the firmware offers the next IN packet. */
  readonly turnaround = new Samples();
  /** The same, for OUT packets that end early enough in a frame for erratum E15 not to matter. */
  readonly earlyTurnaround = new Samples();
  private plugged = false;
  private pulled = false;
  private enumerating = false;
  private address = 0;
  private transfers: Transfer[] = [];
  private readonly toggles = new Map<number, number>();
  private readonly periodic = new Set<number>();
  private busy = false;
  private outAt: number | undefined;
  private readonly timeline: Timeline;
  private readonly serviceTimer: Timer;
  private readonly frameTimer: Timer;

  constructor(private readonly chip: Chip) {
    this.timeline = chip.timeline;
    this.serviceTimer = this.timeline.timer(() => {
      this.service();
    });
    this.frameTimer = this.timeline.timer(() => {
      this.device?.startFrame();
      this.controlChanged();
    });
    chip.onRestart = (): void => {
      this.forgetDevice();
      if (chip.silicon) chip.silicon.usb.listener = this;
    };
  }

  get frameNumber(): number {
    return Math.floor(this.timeline.now / FRAME_NS);
  }

  /** The cable goes in when it is first needed, so that a box is also seen to work without one. */
  plugUnlessPulled(): void {
    if (!this.pulled) this.plug();
  }

  plug(): void {
    this.pulled = false;
    this.plugged = true;
    this.controlChanged();
  }

  unplug(): void {
    this.plugged = false;
    this.pulled = true;
    this.forgetDevice();
    this.later(SUSPEND_NS, () => {
      if (!this.plugged) this.suspend();
    });
  }

  /** What a careless program does on opening the device. */
  configureAgain(): void {
    this.control(setupPacket(0, REQUEST.setConfiguration, 1, 0, 0), NOTHING, () => undefined);
  }

  suspend(): void {
    this.chip.silicon?.usb.suspend();
  }

  control(setup: Buffer, data: Buffer, done: Completion): Transfer {
    const length = setup.readUInt16LE(6);
    const direction = length > 0 ? setup[0] & DIRECTION_IN : 0;
    const stages: Stage[] = [{ address: 0, data: setup, room: 0, isSetup: true }];
    if (length > 0) stages.push({ address: direction, data, room: length });
    stages.push({ address: direction ^ DIRECTION_IN, data: NOTHING, room: 0 });
    return this.submit(0, stages, done);
  }

  send(address: number, data: Buffer, done: Completion): Transfer {
    return this.submit(address, [{ address, data, room: 0 }], done);
  }

  receive(address: number, room: number, done: Completion): Transfer {
    return this.submit(address, [{ address, data: NOTHING, room }], done);
  }

  cancel(transfer: Transfer): void {
    this.transfers = this.transfers.filter((other) => other !== transfer);
    this.serviceTimer.set(this.timeline.now);
  }

  controlChanged(): void {
    const { device } = this;
    if (!device) {
      if (this.enumerating || this.configured) this.forgetDevice();
      return;
    }
    if (!this.enumerating && !this.configured) this.enumerate();
    if (!device.wantsFrames) this.frameTimer.cancel();
    else if (this.frameTimer.at === Infinity) this.frameTimer.set(this.nextFrameAt);
  }

  endpointChanged(address: number): void {
    const { now } = this.timeline;
    if (address > DIRECTION_IN && this.outAt !== undefined) {
      this.turnaround.add(now - this.outAt);
      if (this.outAt % FRAME_NS < EARLY_IN_FRAME_NS) this.earlyTurnaround.add(now - this.outAt);
      this.outAt = undefined;
    }
    if (now % FRAME_NS >= LATE_IN_FRAME_NS && address > DIRECTION_IN && !this.periodic.has(address))
      this.counts.late_offers++;
    for (const transfer of this.transfers) {
      if (transfer.readyAt !== Infinity || transfer.stages[0].address !== address) continue;
      transfer.readyAt = this.nextChance(address, now + NAK_RETRY_NS);
      this.serviceTimer.set(now);
    }
  }

  private get device(): UsbController | undefined {
    const device = this.chip.silicon?.usb;
    return this.plugged && device?.attached ? device : undefined;
  }

  private get nextFrameAt(): number {
    return (this.frameNumber + 1) * FRAME_NS;
  }

  private nextChance(address: number, soonest: number): number {
    return this.periodic.has(address) ? this.nextFrameAt : soonest;
  }

  private later(delay: number, action: () => void): void {
    const { generation } = this;
    this.timeline.at(this.timeline.now + delay, () => {
      if (generation === this.generation) action();
    });
  }

  private forgetDevice(): void {
    const lost = this.transfers;
    this.generation++;
    this.transfers = [];
    this.configured = this.enumerating = this.busy = false;
    this.outAt = undefined;
    this.frameTimer.cancel();
    for (const transfer of lost) transfer.done(Status.Gone, NOTHING);
  }

  private enumerate(): void {
    const request = (setup: Buffer, next: (data: Buffer) => void): void => {
      this.control(setup, NOTHING, (status, data) => {
        if (status === Status.Done) next(data);
      });
    };
    const configure = (): void => {
      request(
        setupPacket(DIRECTION_IN, REQUEST.getDescriptor, DESCRIPTOR.configuration << 8, 0, 255),
        (data) => {
          this.learnEndpoints(data);
          request(
            setupPacket(0, REQUEST.setConfiguration, 1, 0, 0),
            () => (this.configured = true),
          );
        },
      );
    };
    this.enumerating = true;
    this.address = 0;
    this.toggles.clear();
    this.later(SETTLE_NS, () => this.device?.busReset());
    this.later(2 * SETTLE_NS, () => {
      request(setupPacket(0, REQUEST.setAddress, DEVICE_ADDRESS, 0, 0), () => {
        this.address = DEVICE_ADDRESS;
        this.later(SETTLE_NS, configure);
      });
    });
  }

  private learnEndpoints(descriptors: Buffer): void {
    for (let at = 0; at < descriptors.length && descriptors[at] > 0; at += descriptors[at]) {
      const isEndpoint = descriptors[at + 1] === DESCRIPTOR.endpoint;
      if (isEndpoint && (descriptors[at + 3] & 3) === INTERRUPT_ENDPOINT)
        this.periodic.add(descriptors[at + 2]);
    }
  }

  private submit(pipe: number, stages: Stage[], done: Completion): Transfer {
    const readyAt = this.nextChance(pipe, this.timeline.now);
    const transfer = { pipe, stages, done, received: NOTHING, readyAt };
    this.transfers.push(transfer);
    this.serviceTimer.set(this.timeline.now);
    return transfer;
  }

  private service(): void {
    const { now } = this.timeline;
    const firstInPipe = this.transfers.filter(
      (transfer) => transfer === this.transfers.find(({ pipe }) => pipe === transfer.pipe),
    );
    let soonest = Infinity;
    for (const transfer of firstInPipe) {
      if (this.busy) return;
      if (transfer.readyAt <= now) this.begin(transfer);
      else soonest = Math.min(soonest, transfer.readyAt);
    }
    if (soonest < this.serviceTimer.at) this.serviceTimer.set(soonest);
  }

  private begin(transfer: Transfer): void {
    const { device } = this;
    const stage = transfer.stages[0];
    if (!device?.answersTo(this.address)) {
      this.finish(transfer, Status.Gone);
      return;
    }
    const handshake = stage.isSetup ? Handshake.Ack : device.poll(stage.address);
    if (handshake === Handshake.Nak) {
      transfer.readyAt = Infinity;
    } else if (handshake === Handshake.Ack) {
      const data = stage.address & DIRECTION_IN ? device.peek(stage.address).data : stage.data;
      const bytes = TRANSACTION_OVERHEAD_BYTES + Math.min(data.length, PACKET_SIZE);
      this.busy = true;
      this.later(Math.round(bytes * BYTE_NS), () => {
        this.busy = false;
        this.serviceTimer.set(this.timeline.now);
        if (this.transfers.includes(transfer)) this.complete(device, transfer);
      });
    } else {
      this.finish(transfer, handshake === Handshake.Stall ? Status.Stalled : Status.Gone);
    }
  }

  private complete(device: UsbController, transfer: Transfer): void {
    const stage = transfer.stages[0];
    let stageDone = true;
    if (stage.isSetup) {
      device.setup(stage.data);
      this.noteSetup(stage.data);
    } else if (device.poll(stage.address) !== Handshake.Ack) {
      return;
    } else {
      stageDone =
        stage.address & DIRECTION_IN
          ? this.takePacket(device, transfer)
          : this.givePacket(device, stage);
    }
    transfer.readyAt = this.nextChance(stage.address, this.timeline.now);
    if (stageDone) transfer.stages.shift();
    if (transfer.stages.length === 0) this.finish(transfer, Status.Done);
  }

  private noteSetup(setup: Buffer): void {
    const clearsHalt = setup[0] === 2 && setup[1] === 1;
    if (setup[0] === 0 && setup[1] === REQUEST.setConfiguration) this.toggles.clear();
    this.toggles.set(0, 1).set(DIRECTION_IN, 1);
    if (clearsHalt) this.toggles.set(setup[4], 0);
  }

  private takePacket(device: UsbController, transfer: Transfer): boolean {
    const stage = transfer.stages[0];
    const { data, toggle } = device.peek(stage.address);
    device.completeIn(stage.address);
    if (toggle !== (this.toggles.get(stage.address) ?? 0)) {
      this.counts.toggle_errors++;
      return false;
    }
    this.toggles.set(stage.address, toggle ^ 1);
    transfer.received = Buffer.concat([transfer.received, data]);
    stage.room -= data.length;
    return data.length < PACKET_SIZE || stage.room <= 0;
  }

  private givePacket(device: UsbController, stage: Stage): boolean {
    const toggle = this.toggles.get(stage.address) ?? 0;
    const data = stage.data.subarray(0, PACKET_SIZE);
    if (!device.completeOut(stage.address, { data, toggle })) this.counts.toggle_errors++;
    if (stage.address !== 0) this.outAt = this.timeline.now;
    this.toggles.set(stage.address, toggle ^ 1);
    stage.data = stage.data.subarray(data.length);
    return stage.data.length === 0;
  }

  private finish(transfer: Transfer, status: Status): void {
    this.cancel(transfer);
    if (status === Status.Done && transfer.pipe !== 0) {
      this.counts[transfer.pipe & DIRECTION_IN ? 'in_transfers' : 'out_transfers']++;
    }
    transfer.done(status, transfer.received);
  }
}
