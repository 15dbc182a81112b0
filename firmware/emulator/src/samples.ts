export type Figures = Record<string, number | string>;

/** A seeded generator of numbers from 0 up to 1. */
export function randomNumbers(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return (state >>> 0) / 2 ** 32;
  };
}

/** A histogram of whole numbers. */
export class Samples {
  private readonly counts = new Map<number, number>();

  add(value: number): void {
    this.counts.set(value, (this.counts.get(value) ?? 0) + 1);
  }

  clear(): void {
    this.counts.clear();
  }

  summary(name: string): Figures {
    const sorted = [...this.counts].sort(([a], [b]) => a - b);
    const count = sorted.reduce((sum, [, times]) => sum + times, 0);
    let seen = 0;
    const middle = sorted.find(([, times]) => (seen += times) * 2 >= count);
    if (!middle) return { [`${name}.count`]: 0 };
    return {
      [`${name}.count`]: count,
      [`${name}.min`]: sorted[0][0],
      [`${name}.median`]: middle[0],
      [`${name}.max`]: sorted[sorted.length - 1][0],
    };
  }
}
