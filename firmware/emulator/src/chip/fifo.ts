/** One direction of a PIO state machine's FIFO. */
export class Fifo {
  level = 0;
  private depth = 4;
  private head = 0;
  private readonly words = new Int32Array(8);

  get empty(): boolean {
    return this.level === 0;
  }

  get full(): boolean {
    return this.level === this.depth;
  }

  get room(): number {
    return this.depth - this.level;
  }

  resize(depth: number): void {
    this.depth = depth;
    this.level = 0;
  }

  push(word: number): void {
    this.words[(this.head + this.level++) & 7] = word;
  }

  pop(): number {
    const word = this.words[this.head];
    this.head = (this.head + 1) & 7;
    this.level--;
    return word;
  }
}
