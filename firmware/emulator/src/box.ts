// One box: a Pico, what is plugged into it, and the probes on its pins.

import type { Lane } from './cable.js';
import { Chip } from './chip/chip.js';
import type { Drive } from './chip/gpio.js';
import { LedChain } from './leds.js';
import { ALL_WIRES, BARRIER_WIRE, LED_PIN, PORTS, UPLINK_JUMPER, UPLINK_PORT } from './pinmap.js';
import { type Figures, Samples } from './samples.js';
import { CYCLE_NS, type Timeline } from './timeline.js';
import { UsbHost } from './usb-host.js';

interface Socket {
  readonly outgoing: Lane;
  readonly firstOutput: number;
  /** From the last edge on an incoming barrier wire to each edge on this port's outgoing one. */
  readonly probe: Samples;
  levels: number;
}

export class Box {
  readonly chip: Chip;
  readonly usb: UsbHost;
  private readonly leds = new LedChain();
  private readonly sockets: Socket[] = [];
  private readonly release = new Samples();
  private readonly forward = new Samples();
  private arrivalAt: number | undefined;

  constructor(
    private readonly timeline: Timeline,
    image: Uint8Array,
    index: number,
    log: (message: string) => void,
  ) {
    const uniqueId = Uint8Array.of(0xe0, 0, 0, 0, 0, 0, index >> 8, index);
    this.chip = new Chip(timeline, image, uniqueId, (message) => {
      log(`box${index}: ${message}`);
    });
    this.usb = new UsbHost(this.chip);
    this.chip.onOutputs = (outputs, at): void => {
      this.outputsChanged(outputs, at);
    };
  }

  connect(port: number, incoming: Lane, outgoing: Lane, probe = this.release): void {
    const { firstInput, firstOutput } = PORTS[port];
    let before = 0;
    this.sockets.push({ outgoing, firstOutput, probe, levels: 0 });
    incoming.listeners.push(() => {
      if ((incoming.levels ^ before) & BARRIER_WIRE) this.arrivalAt = this.timeline.now;
      before = incoming.levels;
      this.chip.drivePins(
        ALL_WIRES << firstInput,
        incoming.levels << firstInput,
        incoming.driven << firstInput,
      );
    });
  }

  connectUplink(incoming: Lane, outgoing: Lane): void {
    this.chip.drivePins(1 << UPLINK_JUMPER, 0, 1 << UPLINK_JUMPER);
    this.connect(UPLINK_PORT, incoming, outgoing, this.forward);
  }

  figures(): Figures {
    const usbCounts = Object.entries(this.usb.counts).map(
      ([name, count]) => [`usb_${name}`, count] as const,
    );
    return {
      ...this.chip.counts,
      clock_hz: this.chip.silicon?.bus.clkSys ?? 0,
      leds: this.leds.colours(this.timeline.now).join(' '),
      led_timing_errors: this.leds.timingErrors,
      ...this.release.summary('release_cycles'),
      ...this.forward.summary('forward_cycles'),
      ...Object.fromEntries(usbCounts),
      ...this.usb.turnaround.summary('usb_turnaround_ns'),
      ...this.usb.earlyTurnaround.summary('usb_early_turnaround_ns'),
    };
  }

  clearFigures(): void {
    this.arrivalAt = undefined;
    const { turnaround, earlyTurnaround } = this.usb;
    for (const samples of [this.release, this.forward, turnaround, earlyTurnaround])
      samples.clear();
    Object.assign(this.usb.counts, { out_transfers: 0, in_transfers: 0 });
  }

  private outputsChanged({ levels, driven }: Drive, at: number): void {
    this.leds.setLevel(((levels >> LED_PIN) & 1) !== 0, at);
    for (const socket of this.sockets) {
      const wires = (levels >> socket.firstOutput) & ALL_WIRES;
      if ((wires ^ socket.levels) & BARRIER_WIRE && this.arrivalAt !== undefined) {
        socket.probe.add(Math.ceil((at - this.arrivalAt) / CYCLE_NS));
      }
      socket.levels = wires;
      socket.outgoing.drive(wires, (driven >> socket.firstOutput) & ALL_WIRES, at);
    }
  }
}
