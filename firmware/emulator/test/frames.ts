// Link 3's frames, as docs/link.md gives them, with the numbers of the firmware's headers.

import assert from 'node:assert/strict';
import frameHeader from '../../engine/link/frame.h';
import protocolHeader from '../../engine/protocol.h';
import { failWith } from './bench.js';

/** A number that the firmware's headers define, or count to in an enum. */
export function constant(name: string): number {
  const text = (frameHeader + protocolHeader).replace(/\/\*[^]*?\*\//g, '');
  const defined = new RegExp(`#define ${name} (\\d+)`).exec(text);
  if (defined) return Number(defined[1]);
  const counted = new RegExp(`= (\\w+),([\\s\\w,]*?)\\b${name},`).exec(text);
  if (counted) return Number(counted[1]) + counted[2].split(',').length;
  return Number(new RegExp(`\\b${name} = (\\w+)`).exec(text)?.[1] ?? failWith(`no ${name}`));
}

export function frameSeed(number: number, acknowledgement: number): number {
  return (number & 0xfff8) ^ ((acknowledgement & 0xf8) << 8) ^ ((acknowledgement >> 8) & 0xff);
}

export function sealed(message: number[], control: number, seed: number): number[] {
  const odd = message.length & 1;
  const frame = [message.length + odd + 3, control | (odd << 7), ...message, ...(odd ? [0] : [])];
  const crc = crc16(frame, seed);
  return [...frame, crc >> 8, crc & 0xff];
}

function crc16(bytes: number[], seed: number): number {
  return bytes.reduce((crc, byte) => {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
    return crc;
  }, seed);
}

export const notice = (message: number[]): number[] =>
  sealed(message, 0, constant('LINK_NOTICE_SEED'));

/** Both ends then count from 0. */
export function opening(version = constant('LINK_VERSION'), bare = false): number[] {
  return [constant('NOTICE_OPEN'), version, 0, 0, 0, 0, +bare];
}

/** Fails unless the frame is sound. */
export function messageOf(frame: number[], seed = constant('LINK_NOTICE_SEED')): number[] {
  assert.equal(crc16(frame.slice(0, frame[0] + 1), seed), 0);
  return frame.slice(2, frame[0] - 1 - (frame[1] >> 7));
}

export const hello = [constant('MSG_HELLO'), constant('PROTOCOL_VERSION'), 1, 2, 3, 4, 0];
