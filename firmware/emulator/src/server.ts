// Serves the nodes' socket, from the first connection until the last has closed.
// A program that follows the clock may close one job and open the next, so it is waited for.

import { existsSync, rmdirSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { dirname } from 'node:path';
import type { Place } from './cluster.js';
import { Emulator, log } from './emulator.js';
import { isRunning, type Pacer } from './pacer.js';
import {
  HEADER_SIZE,
  MAX_PAYLOAD,
  PROTOCOL_VERSION,
  readDuration,
  type Reply,
  Request,
  Role,
  type Session,
  Status,
} from './protocol.js';
import { readSettings } from './settings.js';
import { NOTHING } from './usb-host.js';

/** In real time, so that a sleeper can see to its signals. */
const LONGEST_SLEEP_MS = 100;
const LINGER_MS = 10000;
const LINGER_GLANCE_MS = 10;

class Connection {
  thread = 0;
  private session: Session | undefined;
  private place: Place | undefined;
  private unread: Buffer = NOTHING;
  private serving = false;
  private goesIdle = false;
  private usesPort = false;
  private closed = false;

  constructor(
    private readonly server: Server,
    private readonly socket: Socket,
  ) {
    socket.on('data', (data: Buffer) => {
      this.take(data);
    });
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      this.close(true);
      server.exitIfDone();
      server.emulator?.pacer.advance();
    });
  }

  private take(data: Buffer): void {
    const message = this.unread.length > 0 ? Buffer.concat([this.unread, data]) : data;
    this.unread = message;
    if (message.length < HEADER_SIZE) return;
    const length = message.readUInt32LE(0);
    if (
      length > MAX_PAYLOAD ||
      message.length > HEADER_SIZE + length ||
      this.serving ||
      this.closed
    ) {
      this.socket.destroy();
    } else if (message.length === HEADER_SIZE + length) {
      this.unread = NOTHING;
      this.thread = message.readUInt32LE(8);
      this.goesIdle = message.readUInt32LE(12) !== 0;
      this.refusing(() => {
        this.begin(message.readUInt32LE(4), message.subarray(HEADER_SIZE));
      });
      this.server.emulator?.pacer.advance();
    }
  }

  private refusing(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.reply(
        Status.Refused,
        this.server.emulator?.cluster.timeline.now ?? 0,
        Buffer.from((error as Error).message),
      );
    }
  }

  private begin(request: Request, payload: Buffer): void {
    const emulator = request === Request.Hello ? this.greet(payload) : this.server.emulator;
    if (!emulator || (request === Request.Hello) === (this.session !== undefined)) {
      throw new Error('a connection starts with one hello');
    }
    this.serving = true;
    this.usesPort = request !== Request.Clock;
    emulator.cluster.timeline.at(emulator.pacer.begin(this.thread, this.place), () => {
      if (!this.closed) {
        this.refusing(() => {
          this.serve(emulator, request, payload);
        });
      }
    });
  }

  private greet(hello: Buffer): Emulator {
    const version = hello.readUInt32LE(0);
    if (version !== PROTOCOL_VERSION) {
      throw new Error(
        `the emulator speaks version ${PROTOCOL_VERSION}, and this library ${version}`,
      );
    }
    const role: Role = hello.readUInt32LE(4);
    const emulator = this.server.start(role, hello.readUInt32LE(12));
    if (role !== Role.Commands) this.place = emulator.cluster.places[hello.readUInt32LE(8)];
    return emulator;
  }

  private serve(emulator: Emulator, request: Request, payload: Buffer): void {
    const { now } = emulator.cluster.timeline;
    if (!this.session) {
      this.session = emulator.open(
        payload.readUInt32LE(4),
        payload.readUInt32LE(8),
        payload.readUInt32LE(12),
        this.reply,
      );
    } else if (request === Request.Clock) {
      const until = readDuration(payload, 8);
      if (until > 0) this.server.sleepers.add(this.thread);
      this.sleep(emulator, now + readDuration(payload, 0), this.place?.timeWhen(until) ?? until);
    } else if (request === Request.Goodbye) {
      // The last to leave finds the emulator's files complete, and its socket gone.
      this.close(false);
      if (this.server.holdsThread(this.thread)) emulator.pacer.hold(this.thread, now);
      this.server.finishIfDone();
      this.reply(Status.Done, now, NOTHING);
      this.server.exitIfDone();
    } else {
      this.session.serve(request, payload, this.reply);
    }
  }

  private sleep({ cluster: { timeline }, pacer }: Emulator, earliest: number, until: number): void {
    const timer = timeline.timer(() => {
      clearTimeout(limit);
      if (!this.closed) this.reply(Status.Done, timeline.now, NOTHING);
    });
    const giveUp = (): void => {
      timer.set(earliest);
      pacer.advance();
    };
    const limit = until > earliest ? setTimeout(giveUp, LONGEST_SLEEP_MS) : undefined;
    timer.set(Math.max(earliest, until));
  }

  private readonly reply: Reply = (status, time, payload) => {
    const pacer = this.server.emulator?.pacer;
    if (this.serving) {
      pacer?.end();
      this.serving = false;
      if (!this.goesIdle) pacer?.hold(this.thread, time);
      else if (pacer && this.place) this.holdForHost(pacer, this.place, time);
    }
    if (this.place && this.usesPort) this.place.usedAt = performance.now();
    const clock = this.place?.clock(time) ?? time;
    const message = Buffer.allocUnsafe(HEADER_SIZE + payload.length);
    message.writeUInt32LE(payload.length, 0);
    message.writeUInt32LE(status, 4);
    message.writeUInt32LE(clock % 2 ** 32, 8);
    message.writeUInt32LE(Math.floor(clock / 2 ** 32), 12);
    message.set(payload, HEADER_SIZE);
    if (this.socket.writable) this.socket.write(message);
  };

  /** A broker that is still alone has a rank on the way. */
  private holdForHost(pacer: Pacer, place: Place, time: number): void {
    const all = [...this.server.connections].filter((other) => other.place === place);
    const runs = (): boolean => all.length === 1 || all.some(({ thread }) => isRunning(thread));
    if (!all.some(({ serving }) => serving))
      pacer.holdFor(place, { time, since: place.usedAt, runs });
  }

  private close(died: boolean): void {
    if (this.closed) return;
    const pacer = this.server.emulator?.pacer;
    this.closed = true;
    this.server.connections.delete(this);
    this.session?.close(died);
    if (this.serving) pacer?.end();
    this.serving = false;
    if (!this.server.holdsThread(this.thread)) pacer?.release(this.thread);
  }
}

export class Server {
  readonly connections = new Set<Connection>();
  emulator: Emulator | undefined;
  /** Threads that have slept by the clock. */
  readonly sleepers = new Set<number>();
  private lingerUntil = Infinity;
  private saved = false;
  private finished = false;

  constructor(
    listeningFd: number,
    private readonly socketPath: string,
    private readonly shippedImage: string,
  ) {
    createServer((socket) => {
      if (this.lingerUntil !== Infinity) this.exitIfDone();
      this.lingerUntil = Infinity;
      this.saved = false;
      this.connections.add(new Connection(this, socket));
    }).listen({ fd: listeningFd });
    process.on('exit', () => {
      this.finish();
    });
  }

  start(role: Role, nodes: number): Emulator {
    return (this.emulator ??= new Emulator(
      readSettings(process.env),
      this.shippedImage,
      role,
      nodes,
    ));
  }

  holdsThread(thread: number): boolean {
    return [...this.connections].some((connection) => connection.thread === thread);
  }

  finishIfDone(): void {
    if (this.connections.size > 0) return;
    if (this.lingers()) this.save();
    else this.finish();
  }

  exitIfDone(): void {
    if (this.connections.size > 0) return;
    if (this.finished || !this.lingers()) process.exit(0);
    setTimeout(this.exitIfDone.bind(this), LINGER_GLANCE_MS);
  }

  private lingers(): boolean {
    this.lingerUntil = Math.min(this.lingerUntil, performance.now() + LINGER_MS);
    return (
      performance.now() < this.lingerUntil &&
      [...this.sleepers].some((thread) => existsSync(`/proc/${thread}`))
    );
  }

  private save(): void {
    this.saved = true;
    try {
      this.emulator?.save();
    } catch (error) {
      log((error as Error).message);
    }
  }

  private finish(): void {
    if (this.finished) return;
    this.finished = true;
    if (!this.saved) this.save();
    rmSync(this.socketPath, { force: true });
    try {
      rmdirSync(dirname(this.socketPath));
    } catch {
      // Another job's socket is still in it.
    }
  }
}
