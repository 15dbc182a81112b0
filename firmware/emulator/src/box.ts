// One box: a Pico, what is plugged into it, and the probes on its pins.

import { BarrierProbe } from './barrier-probe.js';
import type { Lane } from './cable.js';
import { Chip } from './chip/chip.js';
import { Crystal } from './chip/crystal.js';
import type { Drive } from './chip/gpio.js';
import { LedChain } from './leds.js';
import { ALL_WIRES, LED_PIN, PORTS, UPLINK_JUMPER, UPLINK_PORT } from './pinmap.js';
import type { Figures } from './samples.js';
import type { Timeline } from './timeline.js';
import { UsbHost } from './usb-host.js';

interface Socket {
  readonly outgoing: Lane;
  readonly firstOutput: number;
  readonly watch: (levels: number, at: number) => void;
}

export class Box {
  readonly chip: Chip;
  readonly usb: UsbHost;
  private readonly leds = new LedChain();
  private readonly sockets: Socket[] = [];
  private readonly probe = new BarrierProbe();

  constructor(
    private readonly timeline: Timeline,
    image: Uint8Array,
    index: number,
    log: (message: string) => void,
    ppm: number,
  ) {
    const uniqueId = Uint8Array.of(0xe0, 0, 0, 0, 0, 0, index >> 8, index);
    this.chip = new Chip(
      timeline,
      image,
      uniqueId,
      (message) => {
        log(`box${index}: ${message}`);
      },
      new Crystal(ppm),
    );
    this.usb = new UsbHost(this.chip);
    this.chip.onOutputs = (outputs, at): void => {
      this.outputsChanged(outputs, at);
    };
  }

  connect(port: number, incoming: Lane, outgoing: Lane, isUplink = false): void {
    const { firstInput, firstOutput } = PORTS[port];
    const [watchIncoming, watch] = this.probe.watch(isUplink);
    this.sockets.push({ outgoing, firstOutput, watch });
    incoming.listeners.push(() => {
      watchIncoming(incoming.levels, this.timeline.now);
      this.chip.drivePins(
        ALL_WIRES << firstInput,
        incoming.levels << firstInput,
        incoming.driven << firstInput,
      );
    });
  }

  connectUplink(incoming: Lane, outgoing: Lane): void {
    this.chip.drivePins(1 << UPLINK_JUMPER, 0, 1 << UPLINK_JUMPER);
    this.connect(UPLINK_PORT, incoming, outgoing, true);
  }

  figures(): Figures {
    const usbCounts = Object.entries(this.usb.counts).map(
      ([name, count]) => [`usb_${name}`, count] as const,
    );
    return {
      ...this.chip.counts,
      clock_hz: this.chip.silicon?.bus.clkSys ?? 0,
      ppm: this.chip.crystal.ppm,
      leds: this.leds.colours(this.timeline.now).join(' '),
      led_timing_errors: this.leds.timingErrors,
      ...this.probe.figures(),
      ...Object.fromEntries(usbCounts),
      ...this.usb.turnaround.summary('usb_turnaround_ns'),
      ...this.usb.earlyTurnaround.summary('usb_early_turnaround_ns'),
    };
  }

  clearFigures(): void {
    this.probe.clear();
    const { turnaround, earlyTurnaround } = this.usb;
    for (const samples of [turnaround, earlyTurnaround]) samples.clear();
    Object.assign(this.usb.counts, { out_transfers: 0, in_transfers: 0 });
  }

  private outputsChanged({ levels, driven }: Drive, at: number): void {
    this.leds.setLevel(((levels >> LED_PIN) & 1) !== 0, at);
    for (const socket of this.sockets) {
      const wires = (levels >> socket.firstOutput) & ALL_WIRES;
      socket.watch(wires, at);
      socket.outgoing.drive(wires, (driven >> socket.firstOutput) & ALL_WIRES, at);
    }
  }
}
