// Started by the first node of a job, as `node emulator.mjs SOCKET`, with SOCKET listening on fd 3.
// With `--check BOX RANKS` instead, it prints what is wrong with the settings, if anything.

import { fileURLToPath } from 'node:url';
import { assemble, log } from './emulator.js';
import { Server } from './server.js';
import { ranksOnCable, readSettings } from './settings.js';

const LISTENING_FD = 3;
const image = fileURLToPath(new URL('papers.uf2', import.meta.url));
const words = process.argv.slice(2);

function check(box: string, ranks: number): void {
  try {
    const nodes = Math.ceil(ranks / ranksOnCable(process.env));
    assemble(readSettings(process.env), image, box !== 'emu', nodes);
  } catch (error) {
    process.stdout.write((error as Error).message);
  }
}

if (words.length === 3 && words[0] === '--check') {
  check(words[1], Number(words[2]));
} else if (words.length === 1) {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));
  process.stderr.on('error', () => undefined);
  new Server(LISTENING_FD, words[0], image);
} else {
  log('this is started by libpapers: try `papers run --box emu -n 4 PROGRAM`');
  process.exit(2);
}
