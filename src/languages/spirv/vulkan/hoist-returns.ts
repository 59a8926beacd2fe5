/**
 * Moves a `return` out of the loops around it: it becomes a `break`, and its lanes return just after the loop.
 *
 * A probe at a `return` stands inside the loop that it times. Lavapipe 22 runs it on every turn, masked, which can
 * make a loop fifty times as slow, and any device pays an atomic operation for it. After the loop it costs neither.
 * Drivers lower returns in the same way, so the kernel that runs is much the same.
 *
 * The loop gets a new merge block, its *gate*, just before the old one:
 *
 *     %gate = OpLabel
 *             the phis of the old merge block, and two more: %isReturning and %value
 *             OpSelectionMerge %merge
 *             OpBranchConditional %isReturning %relay %merge
 *    %relay = OpLabel
 *             OpReturnValue %value, or OpBranch to the gate of the next loop out
 */

import { type RawBlock, splitBlocks } from "../core/blocks.js";
import { retargeted, targetsOf } from "../core/branches.js";
import { Code, Declarations } from "../core/code.js";
import { Op } from "../core/grammar.generated.js";
import {
  encodeInstruction,
  type Id,
  type Instruction,
  type SpirvFunction,
  type SpirvModule,
} from "../core/module.js";
import { readSpirv } from "../core/read.js";
import { ModuleEditor } from "../core/write.js";
import { type LoopConstruct, LoopConstructs } from "./loop-constructs.js";

/** A block that is about to return, or to branch to a gate. */
interface Leaver {
  readonly label: Id;
  readonly value: Id | undefined;
}

interface Gate {
  readonly label: Id;
  readonly merge: RawBlock;
  /** The blocks that branched to the old merge block. */
  readonly breaks: readonly RawBlock[];
  readonly leavers: Leaver[];
}

export const isReturn = ({ opcode }: Instruction) => opcode === Op.Return || opcode === Op.ReturnValue;

/** A return stays where it is if moving it would take more than that. Gives `module` itself if none moved. */
export function hoistReturns(module: SpirvModule, returns: ReadonlySet<Instruction>): SpirvModule {
  if (returns.size === 0) return module;
  const declare = new Declarations(new ModuleEditor(module));
  const hasReturn = ({ instructions }: SpirvFunction) =>
    instructions.some((at) => isReturn(at) && returns.has(at));
  const moved = [...module.functions.values()]
    .filter(hasReturn)
    .map((source) => new Hoist(declare, source).move(returns));
  return moved.includes(true) ? readSpirv(declare.editor.write()) : module;
}

/** The work on one function. */
class Hoist {
  private readonly editor: ModuleEditor;
  private readonly loops: LoopConstructs;
  private readonly predecessors = new Map<Id, Set<RawBlock>>();
  private readonly leaking: ReadonlySet<LoopConstruct>;
  private readonly gates = new Map<LoopConstruct, Gate>();
  private readonly returnType: Id;

  constructor(
    private readonly declare: Declarations,
    source: SpirvFunction,
  ) {
    const blocks = splitBlocks(source);
    this.editor = declare.editor;
    this.loops = new LoopConstructs(this.editor.module, blocks);
    this.leaking = this.loops.leakingValues();
    this.returnType = source.instructions[0].word(1);
    for (const block of blocks) {
      for (const target of targetsOf(this.editor.module, block.terminator)) {
        this.predecessors.set(target, (this.predecessors.get(target) ?? new Set()).add(block));
      }
    }
  }

  /** Says whether any moved. */
  move(returns: ReadonlySet<Instruction>): boolean {
    for (const { label, terminator } of this.loops.blocks.values()) {
      if (!returns.has(terminator)) continue;
      const value = terminator.opcode === Op.ReturnValue ? terminator.word(1) : undefined;
      this.editor.remove(terminator);
      this.editor.insertBefore(
        terminator,
        this.leave({ label, value }, this.loops.innermost.get(label), terminator),
      );
    }
    for (const loop of this.loops.all.toReversed()) {
      const gate = this.gates.get(loop);
      if (gate) this.build(loop, gate);
    }
    return this.gates.size > 0;
  }

  /** The terminator of a block inside `loop`, which stands at `position` in the module. */
  private leave(leaver: Leaver, loop: LoopConstruct | undefined, position: Instruction): number[] {
    const merge = loop && this.loops.blocks.get(loop.merge);
    // A block must come after its dominators, and the leaver may be one of the gate's.
    if (!loop || !merge || merge.start.index <= position.index || !this.canTakeGate(loop, merge)) {
      return encodeInstruction(leaver.value ? Op.ReturnValue : Op.Return, leaver.value ? [leaver.value] : []);
    }
    const breaks = [...(this.predecessors.get(merge.label) ?? [])];
    const gate: Gate = this.gates.get(loop) ?? { label: this.editor.newId(), merge, breaks, leavers: [] };
    this.gates.set(loop, gate);
    gate.leavers.push(leaver);
    return encodeInstruction(Op.Branch, [gate.label]);
  }

  private canTakeGate(loop: LoopConstruct, merge: RawBlock): boolean {
    const hasSecondRole =
      merge.merge?.opcode === Op.LoopMerge || loop.parent?.declaration.word(2) === merge.label;
    // A pointer cannot be left undefined.
    const types = [this.returnType, ...merge.phis.map((phi) => phi.word(1))];
    const hasPointer = types.some((type) => this.editor.module.definition(type)?.opcode === Op.TypePointer);
    return !hasSecondRole && !hasPointer && !this.leaking.has(loop);
  }

  private build(loop: LoopConstruct, { label, merge, breaks, leavers }: Gate): void {
    const { declare, editor, returnType } = this;
    const code = new Code(declare);
    const unset = (type: Id) => editor.constant(Op.Undef, type);
    const phi = (type: Id, ofBreak: Id, ofLeaver: (leaver: Leaver) => Id) => {
      const incoming = [
        ...breaks.flatMap((block) => [ofBreak, block.label]),
        ...leavers.flatMap((leaver) => [ofLeaver(leaver), leaver.label]),
      ];
      return code.result(Op.Phi, type, ...incoming).id;
    };

    editor.replace(loop.declaration, [label, ...loop.declaration.words(2)]);
    for (const { terminator } of breaks)
      editor.replace(terminator, retargeted(editor.module, terminator, merge.label, label));
    code.emit(Op.Label, label);
    for (const old of merge.phis) {
      code.emit(Op.Phi, ...old.words(1), ...leavers.flatMap((leaver) => [unset(old.word(1)), leaver.label]));
      editor.remove(old);
    }
    const value =
      leavers[0].value && phi(returnType, unset(returnType), (leaver) => leaver.value ?? unset(returnType));
    let relay = label;
    // Where nothing reached the old merge block, nothing may now, for the code after it would lose its dominators.
    if (this.loops.innermost.has(merge.label)) {
      const isReturning = phi(declare.bool, declare.boolean(false).id, () => declare.boolean(true).id);
      relay = editor.newId();
      code.emit(Op.SelectionMerge, merge.label, 0);
      code.emit(Op.BranchConditional, isReturning, relay, merge.label);
      code.emit(Op.Label, relay);
    }
    editor.insertBefore(merge.start, [
      ...code.words,
      ...this.leave({ label: relay, value }, loop.parent, merge.start),
    ]);
  }
}
