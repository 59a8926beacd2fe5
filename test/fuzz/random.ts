/** Numbers that depend on the seed alone, so that one number names an input. */
export class Random {
  constructor(private state: number) {
    this.state = this.word();
  }

  /** A counter through MurmurHash3's finaliser. */
  word(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    let word = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
    return (word ^ (word >>> 16)) >>> 0;
  }

  below(bound: number): number {
    return Math.floor((this.word() / 2 ** 32) * bound);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<T>(items: ArrayLike<T>): T {
    return items[this.below(items.length)];
  }

  /** Does one of the actions. */
  either<T>(...actions: (() => T)[]): T {
    return this.pick(actions)();
  }

  /** Mostly once or twice, since each change makes it likelier that the first check refuses the whole. */
  aFewTimes(action: () => void): void {
    do action();
    while (this.oneIn(2));
  }
}
