// The emulated hardware around a guest, and the commands by which the guest's tests change it.

import type { Box } from '../box.js';
import { Cluster } from '../cluster.js';
import { log } from '../emulator.js';
import { parseFaults } from '../faults.js';
import { planBoxes } from '../layout.js';
import type { Figures } from '../samples.js';
import { CABLE_NS, parseChoice, parseNumber } from '../settings.js';
import { MILLISECOND } from '../timeline.js';
import { Flash } from './boot/flash.js';
import { BootRom } from './boot/boot-device.js';
import { GuestClock } from './clock.js';
import { GpioBridge } from './virtual-gpio.js';
import { UsbBridge } from './usb.js';

const USB_PORTS = 4;

export class Rig {
  private readonly clock = new GuestClock(() => {
    this.built?.boxes.forEach((box, index) => this.followBootloader(box, index));
    for (const port of this.usb) port.update();
  });
  readonly gpio = new GpioBridge(this.clock);
  /** Box i's USB cable goes to port i. */
  readonly usb = Array.from({ length: USB_PORTS }, () => new UsbBridge(this.clock));
  private built: Cluster | undefined;
  private readonly inBootloader = new Set<Box>();
  private readonly entriesSeen = new Map<Box, number>();

  constructor(private readonly image: Uint8Array) {}

  /** Returns the answer, or throws. */
  command(text: string): string {
    const [verb, argument] = text.trim().split(/ +/);
    if (verb === 'get') return String(parseChoice(argument, 'a figure', this.figures()));
    if (verb === 'report') return this.report();
    if (verb === 'layout') this.build(argument);
    else if (verb === 'delay') this.clock.delayMs = parseNumber(argument, 'the delay', 0, 1000);
    else if (verb === 'clear') this.clearFigures();
    else if (verb === 'usb') this.box(argument).usb.plug();
    else if (verb === 'blank') this.blank(this.box(argument));
    else parseFaults(this.cluster, text)();
    return '';
  }

  private get cluster(): Cluster {
    if (!this.built) throw new Error('there are no boxes yet: give a layout');
    return this.built;
  }

  private figures(): Figures {
    return { ...this.cluster.figures(), ...this.gpio.figures() };
  }

  private clearFigures(): void {
    this.cluster.clearFigures();
    this.gpio.clearFigures();
  }

  private report(): string {
    return Object.entries(this.figures())
      .map(([name, value]) => `${name}=${value}`)
      .join('\n');
  }

  private box(name: string): Box {
    const boxes = this.cluster.boxes.map((box, index) => [`box${index}`, box] as const);
    return parseChoice(name, 'the box', Object.fromEntries(boxes));
  }

  private blank({ chip }: Box): void {
    chip.image = new Uint8Array();
    chip.enteredBootloader();
  }

  private followBootloader(box: Box, index: number): void {
    const { chip } = box;
    const entries = chip.counts.bootloader_entries;
    if (chip.silicon) {
      if (this.inBootloader.delete(box)) this.usb[index].cableTo(box.usb);
    } else if (entries > (this.entriesSeen.get(box) ?? 0)) {
      const flash: Flash = new Flash((milliseconds) => {
        chip.timeline.at(chip.timeline.now + milliseconds * MILLISECOND, () => {
          chip.image = flash.bytes;
          chip.reset();
        });
      });
      flash.bytes.set(chip.image);
      this.entriesSeen.set(box, entries);
      this.inBootloader.add(box);
      this.usb[index].cableTo(new BootRom(flash));
    }
  }

  private build(layout: string): void {
    const plan = planBoxes(layout, layout.replace(/[()]/g, '').length);
    const cluster = new Cluster(plan, this.image, CABLE_NS, log);
    if (cluster.boxes.length > USB_PORTS) throw new Error(`the rig takes ${USB_PORTS} boxes`);
    this.built = cluster;
    this.clock.timeline = cluster.timeline;
    this.gpio.cableTo(cluster.places);
    this.usb.forEach((port, index) => port.cableTo(cluster.boxes.at(index)?.usb));
    cluster.boot();
    for (const { box, cable } of cluster.places) if (!cable) box.usb.plug();
  }
}
