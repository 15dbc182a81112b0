// One job's cluster, and the sessions that nodes open on it.

import { readFileSync, writeFileSync } from 'node:fs';
import { flashImage } from './chip/uf2.js';
import { Cluster } from './cluster.js';
import { parseDuration, parseFaults } from './faults.js';
import { MAX_NODES, planBoxes } from './layout.js';
import { Board } from './node/board.js';
import { NodeSession } from './node/node-session.js';
import { Pacer } from './pacer.js';
import { type Reply, Request, Role, type Session, Status } from './protocol.js';
import { randomNumbers } from './samples.js';
import { type Host, HOSTS, type Settings } from './settings.js';
import { NOTHING } from './usb-host.js';
import { UsbSession } from './usb-session.js';
import { Waveform } from './vcd.js';

/** Holds time at the start, as a thread would, for the nodes that have yet to arrive. */
const LATECOMERS = -1;

export function log(message: string): void {
  process.stderr.write(`papers emulator: ${message}\n`);
}

function loadImage(path: string): Buffer {
  try {
    return flashImage(readFileSync(path));
  } catch (error) {
    throw new Error(`cannot load ${path}: ${(error as Error).message}`, { cause: error });
  }
}

/** Builds what the settings describe, without starting it or writing any file. */
export function assemble(
  settings: Settings,
  shippedImage: string,
  onUsb: boolean,
  nodes: number,
): { cluster: Cluster; startFaults: () => void } {
  if (nodes < 1 || nodes > MAX_NODES)
    throw new Error(`the emulator takes 1 to ${MAX_NODES} nodes, not ${nodes}`);
  const plan = planBoxes(settings.layout ?? (onUsb ? 'u' : 'l').repeat(nodes), nodes);
  const random = randomNumbers(settings.seed);
  const cluster = new Cluster(
    plan,
    loadImage(settings.firmware ?? shippedImage),
    settings.cableNs,
    log,
    () => Math.round((2 * random() - 1) * settings.driftPpm * 1000) / 1000,
  );
  const startFaults = parseFaults(cluster, settings.faults);
  return { cluster, startFaults };
}

export class Emulator {
  readonly cluster: Cluster;
  readonly pacer: Pacer;
  private readonly waveform: Waveform | undefined;
  private readonly arrived = new Set<number>();

  constructor(
    private readonly settings: Settings,
    shippedImage: string,
    firstRole: Role,
    nodes: number,
  ) {
    const onUsb = firstRole === Role.Bulk || firstRole === Role.Hid;
    const { cluster, startFaults } = assemble(settings, shippedImage, onUsb, nodes);
    this.cluster = cluster;
    this.pacer = new Pacer(cluster.timeline, settings);
    // A path that cannot be written is better found out now than after the run.
    if (settings.report !== undefined) writeFileSync(settings.report, '');
    if (settings.vcd !== undefined)
      this.waveform = new Waveform(settings.vcd, cluster.timeline, cluster.cables);
    cluster.boot();
    startFaults();
  }

  open(role: Role, node: number, nodes: number, reply: Reply): Session {
    const { timeline, places } = this.cluster;
    if (role === Role.Commands || role === Role.Clock) {
      reply(Status.Done, timeline.now, NOTHING);
      return { serve: this.command.bind(this), close: () => undefined };
    }
    if (nodes !== places.length)
      throw new Error(`this job's emulator has ${places.length} nodes, not ${nodes}`);
    if (node >= nodes) throw new Error(`there is no node ${node} among ${nodes}`);
    const place = places[node];
    this.awaitLatecomers(node);
    if (role !== Role.Link) {
      const session = new UsbSession(
        timeline,
        place.box.usb,
        role === Role.Hid,
        this.settings.silentDeath,
      );
      place.box.usb.plugUnlessPulled();
      session.open(reply);
      return session;
    }
    if (!place.cable)
      throw new Error(`node ${node} is on USB; to mix it with link cables, set PAPERS_EMU_LAYOUT`);
    const { host, silentDeath } = this.settings;
    place.board ??= new Board(timeline, place.cable, host, () => place.counts.misuses++);
    reply(Status.Done, timeline.now, Uint8Array.of(Object.values<Host>(HOSTS).indexOf(host)));
    return new NodeSession(place, place.board, silentDeath);
  }

  save(): void {
    this.waveform?.flush();
    if (this.settings.report !== undefined) writeFileSync(this.settings.report, this.report());
  }

  private awaitLatecomers(node: number): void {
    if (this.arrived.size === 0) this.pacer.hold(LATECOMERS, this.cluster.timeline.now);
    if (this.arrived.add(node).size === this.cluster.places.length) this.pacer.release(LATECOMERS);
  }

  private report(): string {
    return Object.entries(this.cluster.figures())
      .map(([name, value]) => `${name}=${value}\n`)
      .join('');
  }

  private command(request: Request, payload: Buffer, reply: Reply): void {
    if (request !== Request.Command) throw new Error('not a command');
    const { timeline } = this.cluster;
    const text = payload.toString().trim();
    const [verb, argument] = /^(?:get|run) +\S+$/.test(text) ? text.split(/ +/) : [text];
    const answer = (words: string): void => {
      reply(Status.Done, timeline.now, Buffer.from(words));
    };
    if (verb === 'report') {
      answer(this.report());
    } else if (verb === 'get') {
      const figures = this.cluster.figures();
      if (!Object.hasOwn(figures, argument)) throw new Error(`there is no figure '${argument}'`);
      answer(String(figures[argument]));
    } else if (verb === 'run') {
      timeline.at(timeline.now + parseDuration(argument), answer.bind(null, ''));
    } else {
      if (verb === 'clear') this.cluster.clearFigures();
      else parseFaults(this.cluster, text)();
      answer('');
    }
  }
}
