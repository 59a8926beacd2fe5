/** SPIR-V's functions as the planner's control-flow graph. */

import type { FlowBlock, FlowFunction } from "../../probes/graph.js";
import type { Code, Value } from "./code.js";
import { Op } from "./grammar.generated.js";
import type { Markers } from "./markers.js";
import { type Id, type Instruction, malformed, type SpirvFunction, type SpirvModule } from "./module.js";
import { destinationOf, type RawBlock } from "./threading.js";

type Block = FlowBlock<Instruction>;

export class ModuleFlow {
  private readonly functions = new Map<Id, FlowFunction<Instruction>>();
  private readonly raw = new Map<Block, RawBlock>();

  constructor(
    private readonly module: SpirvModule,
    private readonly markers: Markers,
  ) {
    for (const id of module.functions.keys()) this.functions.set(id, { blocks: [] });
    for (const source of module.functions.values()) this.build(source);
  }

  function(id: Id, user: Instruction): FlowFunction<Instruction> {
    const found = this.functions.get(id);
    if (!found) throw malformed(`%${id} is not a function`, user.place);
    return found;
  }

  /** Emits the test of whether a lane is about to go from `block` to `towards`. */
  goesTowards(code: Code, block: Block, towards: Block): Value {
    const { terminator } = this.rawOf(block);
    const labels = this.targetsOf(terminator).filter((_, index) => block.successors[index] === towards);
    const { bool, editor } = code.declare;
    if (terminator.opcode === Op.BranchConditional) {
      const condition = { id: terminator.word(1), type: bool };
      return labels.includes(terminator.word(2)) ? condition : code.not(condition);
    }
    // The default is taken unless some other case matches.
    const isDefault = labels.includes(terminator.word(2));
    const selector = this.selectorOf(terminator);
    const matches = this.switchCases(terminator)
      .filter(({ target }) => labels.includes(target) !== isDefault)
      .map(({ literal }) => editor.constant(Op.Constant, selector.type, ...literal))
      .map((id) => code.equal(selector, { id, type: selector.type }))
      .reduce((a, b) => code.or(a, b), code.declare.boolean(false));
    return isDefault ? code.not(matches) : matches;
  }

  private rawOf(block: Block): RawBlock {
    const raw = this.raw.get(block);
    if (!raw) throw new Error("the block is of another module");
    return raw;
  }

  private build(source: SpirvFunction): void {
    const byLabel = new Map<Id, Block>();
    const { blocks } = this.function(source.id, source.instructions[0]);
    for (const raw of splitBlocks(source)) {
      const block = { steps: this.stepsOf(raw), successors: [], exit: raw.merge ?? raw.terminator };
      byLabel.set(raw.label, block);
      this.raw.set(block, raw);
      blocks.push(block);
    }
    const blockAt = (label: Id, user: Instruction) => {
      const found = byLabel.get(label);
      if (!found) throw malformed(`%${label} is not a block of this function`, user.place);
      return found;
    };
    const passable = (label: Id) => {
      const block = byLabel.get(label);
      return block?.steps.length === 0 ? this.rawOf(block) : undefined;
    };
    for (const block of blocks) {
      const raw = this.rawOf(block);
      for (const label of this.targetsOf(raw.terminator)) {
        block.successors.push(blockAt(destinationOf(this.module, raw, label, passable), raw.terminator));
      }
      if (raw.merge) block.rejoinsAt = blockAt(raw.merge.word(1), raw.merge);
    }
  }

  private stepsOf({ body }: RawBlock): Block["steps"] {
    const steps: Block["steps"] = [];
    for (const instruction of body) {
      const marker = this.markers.get(instruction);
      if (marker) steps.push(marker);
      if (instruction.opcode !== Op.FunctionCall) continue;
      steps.push({ kind: "call", callee: this.function(instruction.word(3), instruction) });
    }
    return steps;
  }

  private targetsOf(terminator: Instruction): Id[] {
    switch (terminator.opcode) {
      case Op.Branch:
        return [terminator.word(1)];
      case Op.BranchConditional:
        return [terminator.word(2), terminator.word(3)];
      case Op.Switch:
        return [terminator.word(2), ...this.switchCases(terminator).map(({ target }) => target)];
      default:
        return [];
    }
  }

  private selectorOf(opSwitch: Instruction): Value {
    const id = opSwitch.word(1);
    const definition = this.module.definition(id);
    return { id, type: definition ? definition.word(1) : 0 };
  }

  /** A literal is as wide as the selector. */
  private switchCases(opSwitch: Instruction): { literal: Uint32Array; target: Id }[] {
    const bits = this.module.expect(this.selectorOf(opSwitch).type, opSwitch, Op.TypeInt).word(2);
    const literalWords = bits > 32 ? 2 : 1;
    const cases = [];
    for (let at = 3; at < opSwitch.length; at += literalWords + 1) {
      cases.push({
        literal: opSwitch.words(at, at + literalWords),
        target: opSwitch.word(at + literalWords),
      });
    }
    return cases;
  }
}

/** A block's terminator is found by its position, so that one which the grammar lacks is still one. */
function splitBlocks({ instructions }: SpirvFunction): RawBlock[] {
  const blocks = [];
  let label: Instruction | undefined;
  let body: Instruction[] = [];
  for (const instruction of instructions) {
    const { opcode } = instruction;
    if (opcode === Op.Line || opcode === Op.NoLine) continue;
    if (opcode !== Op.Label && opcode !== Op.FunctionEnd) {
      body.push(instruction);
      continue;
    }
    if (label) {
      const terminator = body.at(-1);
      if (!terminator) throw malformed("a block is empty", label.place);
      const merge = body.findLast(
        (found) => found.opcode === Op.LoopMerge || found.opcode === Op.SelectionMerge,
      );
      blocks.push({ label: label.word(1), body, merge, terminator });
    }
    label = instruction;
    body = [];
  }
  return blocks;
}
