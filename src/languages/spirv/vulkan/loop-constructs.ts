/** The loops that a function declares with `OpLoopMerge`, whether or not they ever turn. */

import type { RawBlock } from "../core/blocks.js";
import { targetsOf } from "../core/branches.js";
import { Op } from "../core/grammar.generated.js";
import type { Id, Instruction, SpirvModule } from "../core/module.js";

export interface LoopConstruct {
  readonly parent: LoopConstruct | undefined;
  readonly declaration: Instruction;
  readonly merge: Id;
  /** The header, and the blocks that follow it without a choice. They dominate the rest of the loop. */
  readonly head: Set<Id>;
}

export class LoopConstructs {
  /** Outer ones come first. */
  readonly all: LoopConstruct[] = [];
  /** Has every reachable block. */
  readonly innermost = new Map<Id, LoopConstruct | undefined>();
  readonly blocks: ReadonlyMap<Id, RawBlock>;

  constructor(
    private readonly module: SpirvModule,
    blocks: readonly RawBlock[],
  ) {
    this.blocks = new Map(blocks.map((block) => [block.label, block]));
    this.innermost.set(blocks[0].label, undefined);
    for (const label of this.innermost.keys()) {
      const block = this.blocks.get(label);
      if (!block) continue;
      if (block.merge?.opcode === Op.LoopMerge) this.open(block, block.merge);
      const loop = this.innermost.get(label);
      for (const target of targetsOf(module, block.terminator)) {
        if (!this.innermost.has(target))
          this.innermost.set(target, target === loop?.merge ? loop.parent : loop);
      }
    }
  }

  /** The loops that could not take a further `break`, because it would pass by a value that is used after them. */
  leakingValues(): Set<LoopConstruct> {
    // By id, the block in a loop that defines it, or 0.
    const homes = new Uint32Array(this.module.bound);
    for (const [label, loop] of this.innermost) {
      for (const instruction of (loop && this.blocks.get(label)?.body) ?? []) {
        const result = instruction.signature === undefined ? instruction.words().at(2) : instruction.result;
        if (result !== undefined) homes[result] = label;
      }
    }
    const leaking = new Set<LoopConstruct>();
    const use = (id: Id, where: Id) => {
      const home = homes[id];
      if (!home || home === where || !this.innermost.has(where)) return;
      for (let loop = this.innermost.get(home); loop && !this.contains(loop, where); loop = loop.parent) {
        if (!loop.head.has(home)) leaking.add(loop);
      }
    };
    for (const { label, body } of this.blocks.values()) {
      for (const instruction of body) {
        if (instruction.opcode === Op.Phi) {
          for (let at = 3; at + 1 < instruction.length; at += 2)
            use(instruction.word(at), instruction.word(at + 1));
        } else if (instruction.signature?.includes("x") ?? true) {
          // The grammar cannot tell all its ids from literals, so any word may be one.
          for (let at = 1; at < instruction.length; at++) use(instruction.word(at), label);
        } else {
          instruction.forEachUse((id) => use(id, label));
        }
      }
    }
    return leaking;
  }

  private open(header: RawBlock, declaration: Instruction): void {
    const head = new Set([header.label]);
    for (const label of head) {
      const terminator = this.blocks.get(label)?.terminator;
      if (terminator?.opcode === Op.Branch) head.add(terminator.word(1));
    }
    const loop = { parent: this.innermost.get(header.label), declaration, merge: declaration.word(1), head };
    this.all.push(loop);
    this.innermost.set(header.label, loop);
  }

  private contains(loop: LoopConstruct, label: Id): boolean {
    let around = this.innermost.get(label);
    while (around && around !== loop) around = around.parent;
    return around === loop;
  }
}
