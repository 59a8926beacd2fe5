/** A list of words that keeps its memory when it is emptied. */
export class Words {
  all: Uint32Array;
  length = 0;

  constructor(capacity = 1 << 12) {
    this.all = new Uint32Array(capacity);
  }

  /** New words are zero, unless the list once held more. */
  resize(length: number): void {
    if (length > this.all.length) {
      const larger = new Uint32Array(Math.ceil(length * 1.5));
      larger.set(this.view());
      this.all = larger;
    }
    this.length = length;
  }

  append(words: Uint32Array): void {
    this.resize(this.length + words.length);
    this.all.set(words, this.length - words.length);
  }

  /** Appends a few words, without the cost of making a view of them. */
  copy(words: Uint32Array, from: number, count: number): void {
    const to = this.length;
    this.resize(to + count);
    for (let word = 0; word < count; word++) this.all[to + word] = words[from + word];
  }

  view(): Uint32Array {
    return this.all.subarray(0, this.length);
  }
}
