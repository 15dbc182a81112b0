// The PAPERS_EMU_* variables of papers(1).

import cables from '../../../hw/cables.json';

export const CABLE_NS = cables['0.3 m'].delayNs;

/** What a host pays for one access, in nanoseconds. */
export interface AccessCosts {
  readonly write: number;
  readonly read: number;
  /** How long after its end a write arrives. */
  readonly posted: number;
}

export const LINES_COSTS = { write: 800, read: 800, posted: 0 };
const PI4 = { chip: 'broadcom', costs: { write: 20, read: 90, posted: 0 } } as const;
const PI5 = { chip: 'rp1', costs: { write: 25, read: 1090, posted: 545 } } as const;

export interface Host {
  readonly chip: 'broadcom' | 'rp1';
  readonly costs: AccessCosts;
  readonly spi: boolean;
}

/** A node learns its host's place in this list, which driver/box/ports/emu/emu_port.c follows. */
export const HOSTS = {
  pi4: { ...PI4, spi: true },
  pi5: { ...PI5, spi: true },
  spidev: { ...PI4, spi: true },
  'pi4-gpio': { ...PI4, spi: false },
  'pi5-gpio': { ...PI5, spi: false },
  libgpiod: { ...PI4, spi: false },
};

export interface Settings {
  readonly firmware: string | undefined;
  readonly layout: string | undefined;
  readonly host: Host;
  readonly cableNs: number;
  /** The most that a clock is off, and the seed of each one's error. */
  readonly driftPpm: number;
  readonly seed: number;
  /** Whether a dead node's wires keep their levels, as a real one's may. */
  readonly silentDeath: boolean;
  readonly faults: string;
  readonly vcd: string | undefined;
  readonly report: string | undefined;
  readonly pace: number;
  readonly patienceMs: number;
}

/** As value_trim() in driver/os/value.h. */
function trimmed(text: string | undefined): string | undefined {
  const bare = text?.trim().replace(/^"([^"]*)"$|^'([^']*)'$/, '$1$2');
  return bare === '' ? undefined : bare;
}

export function parseNumber(
  text: string | undefined,
  what: string,
  least: number,
  most: number,
): number {
  // A comma is a decimal point, unless it might stand between thousands.
  const plain = text?.replace(/(?<=^0),|,(?!\d{3}$)/, '.') ?? '';
  const value = /^\+?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
  if (value >= least && value <= most) return value;
  throw new Error(`${what} must be a number from ${least} to ${most}, not '${text ?? ''}'`);
}

const NANOSECONDS = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 6e10, min: 6e10 };

/** Gives nanoseconds. A bare number counts in `bare`, and `what` gets the unit. */
export function parseTime(
  text: string | undefined,
  what: string,
  bare: keyof typeof NANOSECONDS,
  mostNs: number,
): number {
  const parts = /^(.*\d)\s*(ns|[uµμ]s|ms|s|m|min)$/.exec(text?.toLowerCase() ?? '');
  const [, digits = text, unit = bare] = parts ?? [];
  const scale = parseChoice(unit, 'a unit', NANOSECONDS);
  return Math.round(parseNumber(digits, `${what} in ${unit}`, 0, mostNs / scale) * scale);
}

export function parseChoice<T>(
  text: string | undefined,
  what: string,
  choices: Record<string, T>,
): T {
  const name = Object.keys(choices).find((each) => each.toLowerCase() === text?.toLowerCase());
  if (name !== undefined) return choices[name];
  throw new Error(`${what} must be one of ${Object.keys(choices).join(', ')}, not '${text ?? ''}'`);
}

/** The nodes act on this one, and the emulator only checks it. */
export function ranksOnCable(environment: NodeJS.ProcessEnv): number {
  return parseNumber(trimmed(environment.PAPERS_EMU_SHARE) ?? '1', 'PAPERS_EMU_SHARE', 1, 4096);
}

export function readSettings(environment: NodeJS.ProcessEnv): Settings {
  const text = (name: string): string | undefined => trimmed(environment[`PAPERS_EMU_${name}`]);
  return {
    firmware: text('FIRMWARE'),
    layout: text('LAYOUT')?.toLowerCase().replace(/[\s,]/g, ''),
    host: parseChoice<Host>(text('COST') ?? 'pi4', 'PAPERS_EMU_COST', HOSTS),
    cableNs: parseTime(text('CABLE_NS') ?? String(CABLE_NS), 'PAPERS_EMU_CABLE_NS', 'ns', 1e6),
    driftPpm: parseNumber(
      text('DRIFT')?.replace(/^±|\s*ppm$/gi, '') ?? '0',
      'PAPERS_EMU_DRIFT in ppm',
      0,
      1000,
    ),
    seed: parseNumber(text('SEED') ?? '0', 'PAPERS_EMU_SEED', 0, 2 ** 32 - 1),
    silentDeath: parseChoice(text('DEATH') ?? 'unplug', 'PAPERS_EMU_DEATH', {
      unplug: false,
      silent: true,
    }),
    faults: text('FAULTS') ?? '',
    vcd: text('VCD'),
    report: text('REPORT'),
    pace: parseNumber(text('PACE') ?? '1', 'PAPERS_EMU_PACE', 0.001, 1e6),
    patienceMs:
      parseTime(text('PATIENCE_MS') ?? '250', 'PAPERS_EMU_PATIENCE_MS', 'ms', 3.6e12) / 1e6,
  };
}
