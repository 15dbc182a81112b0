// Which node hangs on which box. A layout is a letter a node, `l` for a link cable and `u` for USB;
// brackets put nodes on a box of their own, and without them the tree is as shallow as it can be.

import { PORTS } from './pinmap.js';

export const MAX_NODES = 64;
const MAX_LAYOUT_LENGTH = 4 * MAX_NODES;

export interface BoxPlan {
  /** What is on each link port, in order. */
  readonly ports: (BoxPlan | 'node')[];
  usbNode: boolean;
}

const portsBelow = (isRoot: boolean): number => PORTS.length - (isRoot ? 0 : 1);

function balanced(letters: string, isRoot: boolean): BoxPlan {
  // A box ranks its USB node after everything on its ports.
  const plan: BoxPlan = { ports: [], usbNode: letters.endsWith('u') };
  let rest = plan.usbNode ? letters.slice(0, -1) : letters;
  let perPort = 1;
  while (perPort * portsBelow(isRoot) < rest.length) perPort *= portsBelow(false);
  for (let free = portsBelow(isRoot); rest !== ''; free--) {
    const share = rest.slice(0, Math.max(1, Math.min(perPort, rest.length - free + 1)));
    plan.ports.push(share === 'l' ? 'node' : balanced(share, false));
    rest = rest.slice(share.length);
  }
  return plan;
}

function bracketed(letters: string[], isRoot: boolean): BoxPlan {
  const plan: BoxPlan = { ports: [], usbNode: false };
  for (
    let letter = letters.shift();
    letter !== (isRoot ? undefined : ')');
    letter = letters.shift()
  ) {
    if (letter === undefined || letter === ')') throw new Error('its brackets do not match');
    if (plan.usbNode) throw new Error("a box's USB node comes last");
    if (letter === 'u') plan.usbNode = true;
    else plan.ports.push(letter === 'l' ? 'node' : bracketed(letters, false));
  }
  if (plan.ports.length > portsBelow(isRoot)) throw new Error('a box has too few ports for it');
  return plan;
}

export function planBoxes(layout: string, nodes: number): BoxPlan {
  try {
    if (layout.length > MAX_LAYOUT_LENGTH) throw new Error('it is too long');
    if (!/^[lu()]*$/.test(layout)) throw new Error('it may hold only l, u and brackets');
    const letters = layout.replace(/[()]/g, '');
    if (letters.length !== nodes)
      throw new Error(`it has ${letters.length} nodes, and the job ${nodes}`);
    return letters === layout ? balanced(letters, true) : bracketed(layout.split(''), true);
  } catch (error) {
    throw new Error(`bad PAPERS_EMU_LAYOUT: ${(error as Error).message}`, { cause: error });
  }
}
