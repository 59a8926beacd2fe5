/** The rows of streams by their ids, in an open-addressed table. A `Map` took a tenth of an export's time. */

export class StreamIndex {
  /** Pairs of an id and its row plus one. */
  private entries = new Int32Array(2);
  private mask = 0;

  fill(ids: Uint32Array, count: number): void {
    const size = 2 * 2 ** Math.ceil(Math.log2(2 * count + 1));
    if (size > this.entries.length) this.entries = new Int32Array(size);
    this.entries.fill(0, 0, size);
    this.mask = size - 2;
    for (let row = 0; row < count; row++) {
      const at = this.placeOf(ids[row] | 0);
      this.entries[at] = ids[row];
      this.entries[at + 1] = row + 1;
    }
  }

  /** −1 if there is none. */
  get(id: number): number {
    return this.entries[this.placeOf(id) + 1] - 1;
  }

  private placeOf(id: number): number {
    const { entries, mask } = this;
    const mixed = Math.imul(id, 0x9e3779b1);
    let at = (mixed ^ (mixed >>> 15)) & mask;
    while (entries[at + 1] !== 0 && entries[at] !== id) at = (at + 2) & mask;
    return at;
  }
}
