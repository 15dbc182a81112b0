// perfetto.mjs UI TRACE SQL: loads a trace into the trace processor of a build of Perfetto's UI,
// and prints the query's one column of text. It stands in for the browser's worker.

import { readFileSync } from 'node:fs';
import { runInThisContext } from 'node:vm';

const [ui, trace, sql] = process.argv.slice(2);

// From Perfetto's trace_processor.proto: each call's method, and the fields of its two halves.
const APPEND = { method: 1, argument: 101, result: 201 };
const FINALIZE = { method: 2 };
const QUERY = { method: 3, argument: 103, result: 203 };
const [METHOD, FATAL_ERROR, ERROR, BATCH, STRINGS] = [2, 5, 2, 3, 5];

const varint = (n) => (n < 128 ? [n] : [128 | (n & 127), ...varint(n >>> 7)]);
const field = (number, bytes) =>
  Buffer.concat([Buffer.from([...varint((number << 3) | 2), ...varint(bytes.length)]), bytes]);

/** The contents of a message's fields of that number. These hold only varints and byte strings. */
function fields(message, number) {
  const found = [];
  let at = 0;
  const next = () => {
    const byte = message[at++];
    return byte < 128 ? byte : (byte & 127) + 128 * next();
  };
  while (at < message.length) {
    const [tag, length] = [next(), next()];
    if ((tag & 7) !== 2) continue;
    if (tag >> 3 === number) found.push(message.subarray(at, at + length));
    at += length;
  }
  return found;
}

async function startWorker(port) {
  globalThis.self = { location: { href: '' } };
  console.warn = () => undefined; // its progress
  globalThis.importScripts = () => undefined;
  globalThis.XMLHttpRequest = class {
    open(_, name) {
      this.response = readFileSync(`${ui}/${name}`);
    }
    send() {}
  };
  runInThisContext(readFileSync(`${ui}/engine_bundle.js`, 'utf8'));
  await new Promise(setImmediate);
  self.onmessage({ data: port });
}

const replies = [];
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };

function call({ method, argument, result }, bytes) {
  const head = Buffer.from([METHOD << 3, method]);
  port.onmessage({
    data: field(1, argument ? Buffer.concat([head, field(argument, bytes)]) : head),
  });
  const messages = fields(Buffer.concat(replies.splice(0)), 1);
  const results = messages.flatMap((message) => fields(message, result));
  const [error] = [
    ...messages.flatMap((message) => fields(message, FATAL_ERROR)),
    ...results.flatMap((each) => fields(each, ERROR)),
  ];
  if (error?.length) throw new Error(String(error));
  return results;
}

await startWorker(port);
call(APPEND, readFileSync(trace));
call(FINALIZE);
for (const result of call(QUERY, field(1, Buffer.from(sql)))) {
  for (const cells of fields(result, BATCH).flatMap((batch) => fields(batch, STRINGS))) {
    process.stdout.write(String(cells).replaceAll('\0', '\n'));
  }
}
