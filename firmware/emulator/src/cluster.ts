// A tree of boxes, the cables between them, and a place for each node.

import { Box } from './box.js';
import { Cable } from './cable.js';
import type { BoxPlan } from './layout.js';
import type { Board } from './node/board.js';
import type { Figures } from './samples.js';
import { MILLISECOND, Timeline } from './timeline.js';

const BOOT_NS = 10 * MILLISECOND;

function noCounts(): Record<'writes' | 'reads' | 'polls' | 'misuses', number> {
  return { writes: 0, reads: 0, polls: 0, misuses: 0 };
}

/** Where a node plugs in. Every process on that node shares it. */
export class Place {
  frozenUntil = 0;
  /** The real time at which a node last used its port. */
  usedAt = 0;
  board: Board | undefined;
  counts = noCounts();

  constructor(
    readonly box: Box,
    /** Absent if the node is on the box's USB port. */
    readonly cable: Cable | undefined,
    /** How fast its own clock runs. */
    readonly ppm: number,
  ) {}

  /** What its clock shows at that time. */
  clock(time: number): number {
    return time + Math.floor((time * this.ppm) / 1e6);
  }

  /** The first time at which its clock shows at least that. */
  timeWhen(clock: number): number {
    let time = Math.floor(clock / (1 + this.ppm / 1e6)) - 1;
    while (this.clock(time) < clock) time++;
    return time;
  }
}

export class Cluster {
  readonly timeline = new Timeline();
  readonly boxes: Box[] = [];
  readonly places: Place[] = [];
  /** Each is named after its lower end: `node2`, or `box1` for that box's uplink. */
  readonly cables = new Map<string, Cable>();

  constructor(
    plan: BoxPlan,
    private readonly image: Uint8Array,
    private readonly cableNs: number,
    private readonly log: (message: string) => void,
    /** Gives the error of each clock in turn. */
    private readonly nextPpm = (): number => 0,
  ) {
    this.build(plan);
  }

  boot(): void {
    for (const box of this.boxes) box.chip.reset();
    this.timeline.runFor(BOOT_NS);
  }

  figures(): Figures {
    const all: Figures = { format: 1, time_ns: this.timeline.now, boxes: this.boxes.length };
    const include = (owner: string, figures: Figures): void => {
      for (const [name, value] of Object.entries(figures)) all[`${owner}.${name}`] = value;
    };
    this.places.forEach((place, index) => {
      include(`node${index}`, {
        box: this.boxes.indexOf(place.box),
        ppm: place.ppm,
        ...place.counts,
      });
    });
    this.boxes.forEach((box, index) => {
      include(`box${index}`, box.figures());
    });
    return all;
  }

  clearFigures(): void {
    for (const place of this.places) place.counts = noCounts();
    for (const box of this.boxes) box.clearFigures();
  }

  private build(plan: BoxPlan): Box {
    const box = new Box(this.timeline, this.image, this.boxes.length, this.log, this.nextPpm());
    this.boxes.push(box);
    plan.ports.forEach((below, port) => {
      const cable = new Cable(this.timeline, this.cableNs);
      this.cables.set(
        below === 'node' ? `node${this.places.length}` : `box${this.boxes.length}`,
        cable,
      );
      box.connect(port, cable.up, cable.down);
      if (below === 'node') this.places.push(new Place(box, cable, this.nextPpm()));
      else this.build(below).connectUplink(cable.down, cable.up);
    });
    if (plan.usbNode) this.places.push(new Place(box, undefined, this.nextPpm()));
    return box;
  }
}
