/** What probes did to a kernel's machine code, where an assembler tells. */

export interface Usage {
  /** For each lane. */
  readonly registers: number;
  /** What its instructions store to memory and load again for want of registers. */
  readonly spillBytes: number;
  /** Without padding. */
  readonly instructions: number;
}

export interface Footprint {
  readonly before: Usage;
  readonly after: Usage;
}
