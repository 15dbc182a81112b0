// Reads a UF2 file as the boot ROM would.

export const FLASH_BASE = 0x10000000;
export const FLASH_SIZE = 2 << 20;
export const BLOCK_SIZE = 512;
export const PAYLOAD_AT = 32;
export const PAYLOAD_SIZE = 256;
const RP2040_FAMILY = 0xe48bff56;

export function isRp2040Block(block: Buffer): boolean {
  return (
    block.length === BLOCK_SIZE &&
    block.readUInt32LE(0) === 0x0a324655 &&
    block.readUInt32LE(4) === 0x9e5d5157 &&
    block.readUInt32LE(16) === PAYLOAD_SIZE &&
    block.readUInt32LE(28) === RP2040_FAMILY &&
    block.readUInt32LE(BLOCK_SIZE - 4) === 0x0ab16f30
  );
}

/** The ROM starts the second-stage loader only if its last word is this checksum of the rest. */
function loaderChecksum(loader: Buffer): number {
  let crc = -1;
  for (const byte of loader) {
    crc ^= byte << 24;
    for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc < 0 ? 0x04c11db7 : 0);
  }
  return crc >>> 0;
}

/** Returns what the file puts in flash. */
export function flashImage(uf2: Buffer): Buffer {
  const flash = Buffer.alloc(FLASH_SIZE, 0xff);
  let size = 0;
  for (let at = 0; at < uf2.length; at += BLOCK_SIZE) {
    const block = uf2.subarray(at, at + BLOCK_SIZE);
    if (!isRp2040Block(block)) throw new Error('not a UF2 image for the RP2040');
    if (block.readUInt32LE(24) * BLOCK_SIZE !== uf2.length)
      throw new Error('the image is cut short');
    const offset = block.readUInt32LE(12) - FLASH_BASE;
    if (offset < 0 || offset + PAYLOAD_SIZE > FLASH_SIZE)
      throw new Error('the image is not for flash');
    block.copy(flash, offset, PAYLOAD_AT, PAYLOAD_AT + PAYLOAD_SIZE);
    size = Math.max(size, offset + PAYLOAD_SIZE);
  }
  if (loaderChecksum(flash.subarray(0, 252)) !== flash.readUInt32LE(252)) {
    throw new Error("the image's boot loader fails its checksum");
  }
  return flash.subarray(0, size);
}
