// Started by tests/guest/run, as `node bridge.mjs FOLDER IMAGE QEMU...`. It listens on the sockets
// in FOLDER, runs QEMU, and ends with the status that the guest gives.

import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { flashImage } from '../chip/uf2.js';
import { log } from '../emulator.js';
import { Rig } from './rig.js';

const [folder, image, qemu, ...qemuArguments] = process.argv.slice(2);
const rig = new Rig(flashImage(readFileSync(image)));
let status: number | undefined;

function listen(name: string, serve: (socket: Socket) => unknown): void {
  const server = createServer((socket) => {
    socket.on('error', () => socket.destroy());
    serve(socket);
  });
  server.listen(`${folder}/${name}`).unref();
}

/** An answer is a sign for success or failure, its text, and a zero byte. */
function answer(line: string): string {
  try {
    if (line.startsWith('exit ')) status = Number(line.slice('exit '.length));
    return `+${status === undefined ? rig.command(line) : ''}\0`;
  } catch (error) {
    return `-${(error as Error).message}\0`;
  }
}

listen('gpio', (socket) => rig.gpio.serve(socket));
rig.usb.forEach((port, index) => listen(`usb${index}`, (socket) => port.serve(socket)));
listen('stdout', (socket) => socket.pipe(process.stdout, { end: false }));
listen('stderr', (socket) => socket.pipe(process.stderr, { end: false }));
listen('rig', (socket) => createInterface(socket).on('line', (line) => socket.write(answer(line))));

const guest = spawn(qemu, qemuArguments, { stdio: ['ignore', 'inherit', 'inherit'] });
process.on('exit', () => guest.kill('SIGKILL'));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));
guest.on('exit', () => {
  process.exitCode = status ?? 1;
  if (status === undefined)
    log(`the guest ended early. Its console:\n${readFileSync(`${folder}/console`, 'utf8')}`);
});
