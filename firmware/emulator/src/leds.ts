// Reads the WS2812 chain's wire as the LEDs would.

const ZERO_HIGH_NS = { least: 220, most: 380 };
const ONE_HIGH_NS = { least: 580, most: 1000 };
const SHORTEST_LOW_NS = 220;
/** Some LEDs latch after a pause this short, and all do after the longer one. */
const MAY_LATCH_NS = 5000;
const LATCH_NS = 280000;
const BITS_PER_LED = 24;

function colourName(bits: number): string {
  const [green, red, blue] = [bits >> 16, (bits >> 8) & 0xff, bits & 0xff];
  if (red && blue) return green ? 'white' : 'magenta';
  if (blue) return green ? 'cyan' : 'blue';
  if (red) return green ? 'orange' : 'red';
  return green ? 'green' : 'dark';
}

export class LedChain {
  timingErrors = 0;
  private shown: number[] = [];
  private arriving: number[] = [];
  private bits = 0;
  private high = false;
  private edgeAt = -Infinity;

  setLevel(high: boolean, at: number): void {
    if (high === this.high) return;
    const width = at - this.edgeAt;
    if (high) this.endPause(width);
    else this.takeBit(width);
    this.high = high;
    this.edgeAt = at;
  }

  colours(now: number): string[] {
    if (!this.high && now - this.edgeAt >= LATCH_NS) this.latch();
    return this.shown.map(colourName);
  }

  private endPause(width: number): void {
    if (width >= LATCH_NS) this.latch();
    else if (width < SHORTEST_LOW_NS || width > MAY_LATCH_NS) this.timingErrors++;
  }

  private takeBit(width: number): void {
    const one = width >= ONE_HIGH_NS.least;
    const allowed = one ? ONE_HIGH_NS : ZERO_HIGH_NS;
    if (width < allowed.least || width > allowed.most) this.timingErrors++;
    const led = Math.floor(this.bits++ / BITS_PER_LED);
    this.arriving[led] = ((this.arriving.at(led) ?? 0) << 1) | +one;
  }

  private latch(): void {
    const whole = this.arriving.slice(0, Math.floor(this.bits / BITS_PER_LED));
    this.shown = [...whole, ...this.shown.slice(whole.length)];
    this.arriving = [];
    this.bits = 0;
  }
}
