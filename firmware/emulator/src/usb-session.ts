// A node's handle on one USB interface of a box, as its operating system would provide it.

import { readDuration, type Reply, Request, type Session, Status } from './protocol.js';
import { MICROSECOND, MILLISECOND, type Timeline, type Timer } from './timeline.js';
import { type Completion, NOTHING, PACKET_SIZE, type Transfer, type UsbHost } from './usb-host.js';

/** The host's software takes this long to start a transfer, and as long again to report its end. */
export const HOST_LATENCY_NS = 15 * MICROSECOND;
const LOOK_NS = MICROSECOND;
const CONTROL_TIMEOUT_NS = 1000 * MILLISECOND;
const ENUMERATION_TIMEOUT_NS = 100 * MILLISECOND;
/** Linux keeps this many unread reports for an HID handle, and drops the rest. */
const HID_BACKLOG = 63;
const SETUP_SIZE = 8;
const BULK_ENDPOINT = 1;
const HID_ENDPOINT = 2;

export class UsbSession implements Session {
  private generation = -1;
  private claimed = false;
  private closed = false;
  private posted: Transfer | undefined;
  private inProgress: Transfer | undefined;
  private readonly arrived: Buffer[] = [];
  private reply: Reply | undefined;
  private receiving = false;
  private readonly endpoint: number;
  private readonly timeout: Timer;

  constructor(
    private readonly timeline: Timeline,
    private readonly host: UsbHost,
    private readonly isHid: boolean,
    private readonly silentDeath: boolean,
  ) {
    this.endpoint = isHid ? HID_ENDPOINT : BULK_ENDPOINT;
    this.timeout = timeline.timer(() => {
      this.finish(Status.TimedOut, NOTHING);
    });
  }

  /** Replies once the device is configured. */
  open(reply: Reply, deadline = this.timeline.now + ENUMERATION_TIMEOUT_NS): void {
    const { now } = this.timeline;
    if (this.host.configured) {
      this.generation = this.host.generation;
      reply(Status.Done, now, NOTHING);
    } else if (now >= deadline) {
      reply(Status.Refused, now, Buffer.from('the emulated box is not on the USB bus'));
    } else {
      this.later(MILLISECOND, () => {
        this.open(reply, deadline);
      });
    }
  }

  serve(request: Request, payload: Buffer, reply: Reply): void {
    const { host } = this;
    const data = payload.subarray(SETUP_SIZE);
    const timeout = request === Request.Control ? CONTROL_TIMEOUT_NS : readDuration(payload, 0);
    if (payload.length < SETUP_SIZE) throw new Error('the request is too short');
    this.reply = reply;
    if (this.gone) {
      this.finish(Status.Gone, NOTHING);
    } else if (request === Request.Control) {
      this.start(timeout, (done) => host.control(payload.subarray(0, SETUP_SIZE), data, done));
    } else if (request === Request.Send) {
      this.claim();
      this.start(timeout, (done) => host.send(this.endpoint, data, done));
    } else if (request === Request.Receive) {
      this.claim();
      this.receiving = true;
      this.timeout.set(this.timeline.now + Math.max(timeout, LOOK_NS));
      this.handOver();
    } else {
      throw new Error('not a request for an endpoint');
    }
  }

  close(died: boolean): void {
    this.closed = true;
    this.timeout.cancel();
    for (const transfer of [this.posted, this.inProgress]) if (transfer) this.host.cancel(transfer);
    if (died && this.claimed && !this.silentDeath && !this.gone) this.host.suspend();
  }

  private get gone(): boolean {
    return this.generation !== this.host.generation;
  }

  private later(delay: number, action: () => void): void {
    this.timeline.at(this.timeline.now + delay, () => {
      if (!this.closed) action();
    });
  }

  private start(timeout: number, submit: (done: Completion) => Transfer): void {
    this.later(HOST_LATENCY_NS, () => {
      if (this.gone) {
        this.finish(Status.Gone, NOTHING);
        return;
      }
      this.timeout.set(this.timeline.now + timeout);
      this.inProgress = submit((status, data) => {
        this.timeout.cancel();
        this.later(HOST_LATENCY_NS, () => {
          this.finish(status, data);
        });
      });
    });
  }

  private finish(status: Status, data: Buffer): void {
    const { reply } = this;
    if (this.inProgress) this.host.cancel(this.inProgress);
    this.inProgress = this.reply = undefined;
    this.receiving = false;
    this.timeout.cancel();
    reply?.(status, this.timeline.now, data);
  }

  private claim(): void {
    if (!this.claimed) this.post();
    this.claimed = true;
  }

  private post(): void {
    if (this.gone) return;
    this.posted = this.host.receive(0x80 | this.endpoint, PACKET_SIZE, (status, data) => {
      if (this.isHid && status === Status.Done) this.post();
      this.later(HOST_LATENCY_NS, () => {
        if (status !== Status.Done) this.generation = -1;
        else if (this.arrived.length < HID_BACKLOG) this.arrived.push(data);
        this.handOver();
      });
    });
  }

  private handOver(): void {
    if (!this.receiving) return;
    const data = this.arrived.shift();
    if (data) {
      if (!this.isHid) this.post();
      this.finish(Status.Done, data);
    } else if (this.gone) {
      this.finish(Status.Gone, NOTHING);
    }
  }
}
