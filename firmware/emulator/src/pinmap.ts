// The board's wiring, read from the firmware's own pin map.

import header from '../../rp2040/pinmap.h';

function defined(name: string): number {
  const match = new RegExp(`^#define PINMAP_${name} (\\d+)$`, 'm').exec(header);
  if (!match) throw new Error(`pinmap.h does not define PINMAP_${name}`);
  return Number(match[1]);
}

/** Each direction's wires, by their bit. */
export const UP_WIRES = ['mosi', 'sclk', 'cs'];
export const DOWN_WIRES = ['miso', 'attn', 'release'];
export const ALL_WIRES = 7;
export const [MOSI, SCLK, CS, MISO, ATTN, RELEASE] = [...UP_WIRES, ...DOWN_WIRES].map(
  (wire) => 1 << defined(`BIT_${wire.toUpperCase()}`),
);

export const PORTS = Array.from({ length: defined('PORTS') }, (_, port) => ({
  firstInput: defined(`PORT${port}_MOSI`),
  firstOutput: defined(`PORT${port}_MISO`),
}));
export const [PI_OUTPUTS, PI_INPUTS] = [UP_WIRES, DOWN_WIRES].map((wires) =>
  wires.map((wire) => defined(`PI_GPIO_${wire.toUpperCase()}`)),
);
export const UPLINK_PORT = defined('UPLINK_PORT');
export const UPLINK_JUMPER = defined('UPLINK_JUMPER');
export const LED_PIN = defined('LED_DATA');

/** What a node reads on wires that nothing drives. */
export const NODE_PULLS = DOWN_WIRES.reduce(
  (levels, wire, bit) => levels | (defined(`PULL_${wire.toUpperCase()}`) << bit),
  0,
);
