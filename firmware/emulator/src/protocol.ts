// What a node and the emulator say over their socket; driver/box/ports/emu/emu_socket.h is the other end.
// A node sends one request and waits for its reply. Numbers are little-endian.
//
//   request: u32 payload length, u32 Request, u32 thread id, u16 1 if it then goes idle,
//            u8 spare, u8 1 if it is barred from the wires, payload
//   reply:   u32 payload length, u32 Status, u64 the node's time, payload

export const PROTOCOL_VERSION = 1;
export const HEADER_SIZE = 16;
export const MAX_PAYLOAD = 1 << 16;

export enum Request {
  /** u32 version, u32 Role, u32 node, u32 nodes. */
  Hello,
  Goodbye,
  /** Only asks the time. */
  Clock,
  /** Steps of 16 bytes: u8 Step, u8 lines, u8 mask, 5 spare, u64 ns. Replies a byte a reading. */
  Pins,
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
}

export enum Step {
  Write,
  Pause,
  Read,
  Wait,
}

export const STEP_SIZE = 16;

/**
 * A barred node makes one stray write at most, as on hardware, and the others become empty pauses.
 * The last is the most dangerous, since it looks like a node at rest.
 */
export function keepLastWrite(steps: Buffer): void {
  let written = false;
  for (let at = steps.length - STEP_SIZE; at >= 0; at -= STEP_SIZE) {
    const step: Step = steps[at];
    if (step !== Step.Write) continue;
    if (written) steps[at] = Step.Pause;
    written = true;
  }
}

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
