// The fault language of docs/emulator.md. A script is checked in full before any of it acts.

import { writeFileSync } from 'node:fs';
import type { Box } from './box.js';
import type { Cable, Lane } from './cable.js';
import type { Cluster } from './cluster.js';
import { ALL_WIRES } from './pinmap.js';
import { randomNumbers } from './samples.js';
import { parseChoice, parseNumber, parseTime } from './settings.js';

type Action = () => void;

interface Wire {
  readonly lane: Lane;
  readonly index: number;
  readonly bit: number;
}

const WIRE_SYNONYMS = new Map<unknown, string>(
  Object.entries({ data: 'mosi', strobe: 'sclk', arrive: 'cs', reply: 'miso' }),
);
const LONGEST_NS = 3.6e12;
const LONGEST_TRACE_NS = 10e6;
const LONGEST_GARBAGE_GAP_NS = 2000;

export function parseDuration(text: string | undefined): number {
  return parseTime(text, 'a time', 'ns', LONGEST_NS);
}

/** The words of one command, taken in turn as whatever they should be. */
class Words {
  constructor(
    readonly cluster: Cluster,
    readonly rest: string[],
  ) {}

  named<T>(what: string, things: Iterable<readonly [string, T]>): T {
    return parseChoice(this.rest.shift(), what, Object.fromEntries(things));
  }

  cable(): Cable {
    return this.named('the cable', this.cluster.cables);
  }

  box(): Box {
    return this.named(
      'the box',
      this.cluster.boxes.map((box, index) => [`box${index}`, box]),
    );
  }

  lane(): Lane {
    const { up, down } = this.cable();
    return this.named('the direction', Object.entries({ up, down }));
  }

  wire(lanes = this.cable().lanes): Wire {
    const wires = lanes.flatMap((lane) =>
      lane.wires.map((name, index) => [name, { lane, index, bit: 1 << index }] as const),
    );
    const name = this.rest.shift();
    const choices = Object.fromEntries(wires);
    return parseChoice(WIRE_SYNONYMS.get(name?.toLowerCase()) ?? name, 'the wire', choices);
  }

  duration(): number {
    return parseDuration(this.rest.shift());
  }

  count(what: string, least: number): number {
    return Math.floor(parseNumber(this.rest.shift(), what, least, 2 ** 31));
  }

  later(delay: number, action: Action): void {
    this.cluster.timeline.at(this.cluster.timeline.now + delay, action);
  }
}

function altering(lane: Lane, change: (defects: Lane['defects']) => unknown): Action {
  return () => {
    change(lane.defects);
    lane.refresh();
  };
}

function wireDefect(mask: 'open' | 'flipped' | 'dropping'): (words: Words) => Action {
  return (words) => {
    const { lane, bit } = words.wire();
    return altering(lane, (defects) => (defects[mask] |= bit));
  };
}

function pulse(words: Words, { lane, bit }: Wire, width: number): void {
  const { defects } = lane;
  const invert = altering(lane, () => (defects.inverted ^= bit));
  invert();
  words.later(width, invert);
}

/** Takes a cable's name, or a node's whose cable is USB. */
function plugging(unplugged: boolean): (words: Words) => Action {
  return (words) => {
    const { cables, places } = words.cluster;
    const onUsb = places.flatMap(({ box, cable }, index) =>
      cable ? [] : [[`node${index}`, box.usb] as const],
    );
    const target = words.named<Cable | Box['usb']>('the cable', [...cables, ...onUsb]);
    return () => {
      if (!('lanes' in target)) target[unplugged ? 'unplug' : 'plug']();
      else for (const lane of target.lanes) altering(lane, () => (lane.unplugged = unplugged))();
    };
  };
}

function garbage(words: Words): Action {
  const lane = words.lane();
  const duration = words.duration();
  const random = randomNumbers(words.count('the seed', 0));
  return () => {
    const { defects } = lane;
    const babble = (left: number): void => {
      const over = left <= 0 || lane.defects !== defects;
      altering(
        lane,
        () => (defects.garbage = over ? undefined : Math.floor(random() * (ALL_WIRES + 1))),
      )();
      if (over) return;
      const gap = Math.min(left, Math.ceil(LONGEST_GARBAGE_GAP_NS ** random()));
      words.later(gap, () => {
        babble(left - gap);
      });
    };
    babble(duration);
  };
}

function noise(words: Words): Action {
  const lane = words.lane();
  const oneIn = words.count('the number of changes for each error', 1);
  const random = randomNumbers(words.count('the seed', 0));
  const arm = (): void => {
    lane.onChange(1 + Math.floor(random() * (2 * oneIn - 1)), () => {
      lane.defects.flipped |= 1 << Math.floor(random() * lane.wires.length);
      arm();
    });
  };
  return arm;
}

const COMMANDS: Record<string, (words: Words) => Action> = {
  open: wireDefect('open'),
  flip: wireDefect('flipped'),
  drop: wireDefect('dropping'),
  unplug: plugging(true),
  plug: plugging(false),
  garbage,
  noise,
  stuck(words) {
    const { lane, bit } = words.wire();
    const level = words.named('the level', Object.entries({ 0: 0, 1: bit }));
    return altering(lane, (defects) => {
      defects.stuck |= bit;
      defects.stuckLevels = (defects.stuckLevels & ~bit) | level;
    });
  },
  swap(words) {
    const { lane, index } = words.wire();
    const other = words.wire([lane]).index;
    return altering(
      lane,
      ({ source }) => ([source[index], source[other]] = [source[other], source[index]]),
    );
  },
  short(words) {
    const { lane, bit } = words.wire();
    const both = bit | words.wire([lane]).bit;
    const levels = words.named('the level', Object.entries({ 0: 0, 1: both }));
    return altering(lane, (defects) => {
      defects.shorted = both;
      defects.shortedLevels = levels;
    });
  },
  skew(words) {
    const { lane, index } = words.wire();
    const delay = words.duration();
    return altering(lane, (defects) => (defects.skewNs[index] = delay));
  },
  slow(words) {
    const { lanes } = words.cable();
    const delay = words.duration();
    return () => {
      for (const lane of lanes) lane.defects.slowNs = delay;
    };
  },
  pulse(words) {
    const wire = words.wire();
    const width = words.duration();
    return () => {
      pulse(words, wire, width);
    };
  },
  mend(words) {
    const { lanes } = words.cable();
    return () => {
      for (const lane of lanes) lane.mend();
    };
  },
  freeze(words) {
    const { places, timeline } = words.cluster;
    const place = words.named(
      'the node',
      places.map((each, index) => [`node${index}`, each]),
    );
    const duration = words.duration();
    return () => (place.frozenUntil = timeline.now + duration);
  },
  reset(words) {
    const { chip } = words.box();
    return () => {
      words.later(0, chip.reset.bind(chip));
    };
  },
  off(words) {
    const { chip } = words.box();
    return () => {
      words.later(0, chip.switchOff.bind(chip));
    };
  },
  reconfigure(words) {
    const { usb } = words.box();
    return usb.configureAgain.bind(usb);
  },
  hang(words) {
    const { chip } = words.box();
    return () => chip.silicon?.cpu.halt();
  },
  trace(words) {
    const { chip } = words.box();
    const duration = words.duration();
    if (duration > LONGEST_TRACE_NS) throw new Error('a trace lasts at most 10ms');
    const path = words.rest.shift() ?? '';
    writeFileSync(path, '');
    return () => {
      const lines: string[] = [];
      chip.trace = (address) => lines.push(`${chip.timeline.now} 0x${address.toString(16)}\n`);
      words.later(duration, () => {
        chip.trace = undefined;
        writeFileSync(path, lines.join(''));
      });
    };
  },
  after(words) {
    const delay = words.duration();
    const action = parseCommand(words);
    return () => {
      words.later(delay, action);
    };
  },
  on(words) {
    const lane = words.lane();
    const changes = words.count('the number of changes', 1);
    const action = parseCommand(words);
    return () => {
      lane.onChange(changes, action);
    };
  },
};

function parseCommand(words: Words): Action {
  return words.named('a fault', Object.entries(COMMANDS))(words);
}

/** Commands are separated by semicolons. Throws if any is wrong. */
export function parseFaults(cluster: Cluster, script: string): Action {
  const commands = script.split(';').filter((command) => command.trim() !== '');
  const actions = commands.map((command) => {
    const words = new Words(cluster, command.trim().split(/\s+/));
    const action = parseCommand(words);
    if (words.rest.length > 0)
      throw new Error(`'${words.rest.join(' ')}' is left over in '${command.trim()}'`);
    return action;
  });
  return () => {
    for (const action of actions) action();
  };
}
