import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Cluster } from '../src/cluster.js';
import { parseFaults } from '../src/faults.js';
import { type BoxPlan, MAX_NODES, planBoxes } from '../src/layout.js';
import { LedChain } from '../src/leds.js';
import { failWith } from './bench.js';

/** One node's cable, 10 ns long, to a box that is switched off. */
function wired(faults = ''): {
  cluster: Cluster;
  cable: NonNullable<Cluster['places'][0]['cable']>;
} {
  const cluster = new Cluster(planBoxes('l', 1), new Uint8Array(), 10, failWith);
  const { cable } = cluster.places[0];
  assert.ok(cable);
  parseFaults(cluster, faults)();
  return { cluster, cable };
}

/** Sends 0, 1, 3, 2, 0 at 100 ns intervals, and gives "time:wires" for each change received. */
function received(faults: string): string {
  const { cluster, cable } = wired(faults);
  const { timeline } = cluster;
  const seen: string[] = [];
  let last = 'zzz';
  cable.up.listeners.push(() => {
    const { levels, driven } = cable.up;
    const wires = [2, 1, 0]
      .map((bit) => ((driven >> bit) & 1 ? (levels >> bit) & 1 : 'z'))
      .join('');
    if (wires !== last) seen.push(`${timeline.now}:${wires}`);
    last = wires;
  });
  [0, 1, 3, 2, 0].forEach((levels, index) => {
    timeline.at(index * 100, () => cable.up.drive(levels, 7, timeline.now));
  });
  timeline.runFor(1000);
  return seen.join(' ');
}

const CLEAN = '10:000 110:001 210:011 310:010 410:000';

for (const [faults, expected] of Object.entries({
  '': CLEAN,
  'open node0 mosi': '10:00z 210:01z 410:00z',
  'after 50ns stuck node0 sclk 1': '10:000 60:010 110:011 310:010',
  'swap node0 mosi cs': '10:000 110:100 210:110 310:010 410:000',
  'short node0 mosi sclk 0': '10:000 210:011 310:000',
  'short node0 mosi sclk 1': '10:000 110:011 410:000',
  'after 50 skew node0 mosi 150ns': '10:000 210:010 260:011 410:001 460:000',
  'on node0 up 2 flip node0 cs': '10:000 110:101 210:011 310:010 410:000',
  'after 50 drop node0 mosi': '10:000 210:010 410:000',
  'after 0.5us pulse node0 cs 7ns': `${CLEAN} 510:100 517:000`,
  'after 50 slow node0 30ns; after 500 pulse node0 mosi 20ns':
    '10:000 140:001 240:011 340:010 440:000',
  'after 150 unplug node0; after 350 plug node0': '10:000 110:001 160:zzz 360:010 410:000',
  'open node0 mosi; after 250 mend node0': '10:00z 210:01z 260:011 310:010 410:000',
  'open node0 miso': CLEAN,
  'swap node0 DATA arrive': '10:000 110:100 210:110 310:010 410:000',
})) {
  test(`a cable with '${faults}'`, () => {
    assert.equal(received(faults), expected);
  });
}

test('garbage and noise follow their seed, and garbage ends on time', () => {
  for (const fault of ['garbage node0 up 800ns', 'noise node0 up 2']) {
    assert.equal(received(`${fault} 3`), received(`${fault} 3`));
    assert.notEqual(received(`${fault} 3`), received(`${fault} 4`));
    assert.notEqual(received(`${fault} 3`), CLEAN);
  }
  assert.match(received('garbage node0 up 50ns 3'), /110:001 210:011 310:010 410:000$/);
});

test('a wrong fault names what was expected', () => {
  for (const [faults, cause] of Object.entries({
    'cut node0': /a fault must be one of open, .*not 'cut'/,
    'open node1 mosi': /cable must be one of node0, not 'node1'/,
    'swap node0 mosi miso': /one of mosi, sclk, cs, not 'miso'/,
    'pulse node0 mosi': /a time in ns must be a number/,
    'after 1e9s reset box0': /from 0 to 3600/,
    'reset box0 now': /'now' is left over/,
    constructor: /a fault must be one of/,
  })) {
    assert.throws(() => wired(faults), cause);
  }
});

function shape({ ports, usbNode }: BoxPlan): string {
  return (
    ports.map((below) => (below === 'node' ? 'l' : `(${shape(below)})`)).join('') +
    (usbNode ? 'u' : '')
  );
}

test('trees are shallow, keep the nodes in order, and fit the ports', () => {
  const plan = (layout: string): string =>
    shape(planBoxes(layout, layout.replace(/[()]/g, '').length));
  assert.deepEqual(['llll', 'lllll', 'uuu', 'ullu', 'l((l)u)'].map(plan), [
    'llll',
    '(ll)lll',
    '(u)(u)u',
    '(u)llu',
    'l((l)u)',
  ]);
  for (let nodes = 1; nodes <= MAX_NODES; nodes++) {
    const letters = 'lllulllll'.repeat(8).slice(0, nodes);
    assert.equal(plan(plan(letters)).replace(/[()]/g, ''), letters);
  }
});

test('a wrong layout is refused', () => {
  for (const layout of ['lll', 'lx', '(ll', 'll)', '(ul)', '(l)()()()l', '('.repeat(1e5)]) {
    assert.throws(() => planBoxes(layout, 2), /bad PAPERS_EMU_LAYOUT/);
  }
});

test('LEDs show a colour only once it has latched, and bad timing is counted', () => {
  const chain = new LedChain();
  let now = 0;
  for (let bit = 0; bit < 24; bit++, now += 1200) {
    chain.setLevel(true, now);
    chain.setLevel(false, now + (bit === 10 ? 700 : 300));
  }
  assert.deepEqual(
    [chain.colours(now), chain.colours(now + 3e5), chain.timingErrors],
    [[], ['red'], 0],
  );
  chain.setLevel(true, 1e6);
  chain.setLevel(false, 1e6 + 480);
  assert.equal(chain.timingErrors, 1);
});
