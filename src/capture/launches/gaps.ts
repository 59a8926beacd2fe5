/**
 * How far along the ring the records of each kernel may have gaps.
 *
 * A launch that lacks a record takes a rival's in its place, so that the rival lacks one too. Gaps therefore reach as
 * far as launches keep overlapping.
 */
export class Gaps {
  private readonly ends = new Map<number, number>();
  private readonly kernelsWithSurplus = new Set<number>();

  extend(kernel: number, end: number): void {
    this.ends.set(kernel, Math.max(this.ends.get(kernel) ?? 0, end));
  }

  reach(kernel: number, position: number): boolean {
    return position < (this.ends.get(kernel) ?? 0);
  }

  /** An unwanted launch has left its records to its rivals, which will leave as many over. */
  noteSurplus(kernel: number, end: number): void {
    this.kernelsWithSurplus.add(kernel);
    this.extend(kernel, end);
  }

  mayBeSurplus(kernel: number, position: number): boolean {
    return this.kernelsWithSurplus.has(kernel) && this.reach(kernel, position);
  }
}
