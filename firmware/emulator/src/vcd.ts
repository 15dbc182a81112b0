// Writes every cable's wires, as their receivers see them, as a Value Change Dump. Each name
// starts with its cable's, since sigrok ignores scopes.

import { openSync, writeFileSync } from 'node:fs';
import type { Cable, Lane } from './cable.js';
import type { Timeline } from './timeline.js';

const BUFFER_LENGTH = 1 << 16;

export class Waveform {
  private readonly file: number;
  private text = '$timescale 1ns $end\n';
  private writtenAt = 0;
  private signals = 0;

  constructor(
    path: string,
    private readonly timeline: Timeline,
    cables: ReadonlyMap<string, Cable>,
  ) {
    this.file = openSync(path, 'w');
    for (const [name, cable] of cables) {
      this.text += `$scope module ${name} $end\n`;
      for (const lane of cable.lanes) this.follow(name, lane);
      this.text += '$upscope $end\n';
    }
    this.text += '$enddefinitions $end\n#0\n';
    for (let signal = 0; signal < this.signals; signal++) this.text += `zw${signal}\n`;
  }

  /** Leaves the file complete, though more may follow. */
  flush(): void {
    const end = this.timeline.now + 1;
    writeFileSync(this.file, end > this.writtenAt ? `${this.text}#${end}\n` : this.text);
    this.text = '';
    this.writtenAt = end;
  }

  private follow(cable: string, lane: Lane): void {
    lane.wires.forEach((wire, bit) => {
      const id = `w${this.signals++}`;
      let last = 'z';
      this.text += `$var wire 1 ${id} ${cable}_${wire} $end\n`;
      lane.listeners.push(() => {
        const value = (lane.driven >> bit) & 1 ? String((lane.levels >> bit) & 1) : 'z';
        if (value !== last) this.record(value + id);
        last = value;
      });
    });
  }

  private record(change: string): void {
    const { now } = this.timeline;
    this.text += now <= this.writtenAt ? `${change}\n` : `#${now}\n${change}\n`;
    this.writtenAt = Math.max(now, this.writtenAt);
    if (this.text.length < BUFFER_LENGTH) return;
    writeFileSync(this.file, this.text);
    this.text = '';
  }
}
