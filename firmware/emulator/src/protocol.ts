// What a node and the emulator say over their socket; driver/box/ports/emu/emu_socket.h is the other end.
// A node sends one request and waits for its reply. Numbers are little-endian.
//
//   request: u32 payload length, u32 Request, u32 thread id, u32 1 if it then goes idle, payload
//   reply:   u32 payload length, u32 Status, u64 the node's own clock, payload

export const PROTOCOL_VERSION = 2;
export const HEADER_SIZE = 16;
export const MAX_PAYLOAD = 1 << 16;

export enum Request {
  /** u32 version, u32 Role, u32 node, u32 nodes. On a link, replies u8 which of HOSTS. */
  Hello,
  Goodbye,
  /** Asks the time: u64 ns to spend, and u64 a time on the node's clock to sleep until. */
  Clock,
  /** Each is u8 Step, u24 address, u32 ns to spend first, and three u32s. Replies a u32 a load. */
  Steps,
  /** u64 timeout, data. */
  Send,
  /** u64 timeout. Replies the data. */
  Receive,
  /** A USB setup packet, then data. Replies the data. */
  Control,
  /** Text both ways. */
  Command,
}

export enum Role {
  Link,
  Bulk,
  Hid,
  Commands,
  /** A rank on USB, whose broker has the box. */
  Clock,
}

export enum Step {
  /** The value, and how many times. */
  Store,
  /** A mask, the bits seen, and the most times to load while the masked bits are those. */
  Load,
  Mark,
  /** Until how long after the mark, and the cost of each look at the clock. */
  Spin,
  /** Sleeps until ATTN or RELEASE differs from the last load: the limit, and the cost of waking. */
  AwaitEdge,
}

export const STEP_SIZE = 20;

export enum Status {
  Done,
  TimedOut,
  Gone,
  Stalled,
  /** The payload says why. */
  Refused,
}

export type Reply = (status: Status, time: number, payload: Uint8Array) => void;

/** One open handle. `serve` is called at the node's time, and calls `reply` once. */
export interface Session {
  serve(request: Request, payload: Buffer, reply: Reply): void;
  /** `died` is set if the process ended with the handle open. */
  close(died: boolean): void;
}

/** Longer than any run, and short enough for exact arithmetic. */
const FOR_EVER_NS = 2 ** 52;

export function readDuration(payload: Buffer, at: number): number {
  return Math.min(payload.readUInt32LE(at) + payload.readUInt32LE(at + 4) * 2 ** 32, FOR_EVER_NS);
}
