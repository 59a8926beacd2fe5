/** SPIR-V's functions as the planner's control-flow graph. */

import type { Place } from "../../../base/diagnostic.js";
import type { FlowBlock, FlowFunction, Step } from "../../../planner/graph.js";
import { type RawBlock, splitBlocks } from "./blocks.js";
import { targetsOf } from "./branches.js";
import type { DebugInfo } from "./debug-info.js";
import { Op } from "./grammar.generated.js";
import type { Markers } from "./markers.js";
import { type Id, type Instruction, malformed, type SpirvFunction, type SpirvModule } from "./module.js";
import { destinationOf } from "./threading.js";

/** A place in the code is the instruction that comes after it. */
type Block = FlowBlock<Instruction>;

export class ModuleFlow {
  private readonly functions = new Map<Id, FlowFunction<Instruction>>();

  constructor(
    private readonly module: SpirvModule,
    private readonly debugInfo: DebugInfo,
    private readonly markers: Markers,
  ) {
    for (const [id, name] of debugInfo.functionNames()) this.functions.set(id, { name, blocks: [] });
    for (const source of module.functions.values()) this.build(source);
  }

  function(id: Id, user: Instruction): FlowFunction<Instruction> {
    const found = this.functions.get(id);
    if (!found) throw malformed(`%${id} is not a function`, user.place);
    return found;
  }

  private build(source: SpirvFunction): void {
    const { blocks } = this.function(source.id, source.instructions[0]);
    const raws = splitBlocks(source);
    const indices = new Map<Id, number>();
    for (const raw of raws) indices.set(raw.label, blocks.push(this.blockOf(raw)) - 1);
    const blockAt = (label: Id, user: Instruction) => {
      const index = indices.get(label);
      if (index === undefined) throw malformed(`%${label} is not a block of this function`, user.place);
      return blocks[index];
    };
    const passable = (label: Id) => {
      const index = indices.get(label);
      return index !== undefined && blocks[index].steps.length === 0 ? raws[index] : undefined;
    };
    raws.forEach((raw, index) => {
      const block = blocks[index];
      for (const label of targetsOf(this.module, raw.terminator)) {
        // Only markers need it, and it is the dearest part of the graph.
        const destination = this.markers.size > 0 ? destinationOf(this.module, raw, label, passable) : label;
        block.successors.push(blockAt(label, raw.terminator));
        block.destinations.push(blockAt(destination, raw.terminator));
      }
      if (raw.merge) block.rejoinsAt = blockAt(raw.merge.word(1), raw.merge);
    });
  }

  private blockOf({ body, phis, merge, terminator }: RawBlock): Block {
    const { instructions } = this.module;
    const exit = merge ?? terminator;
    const steps: Step<Instruction>[] = [];
    let lineSetter: Instruction | undefined;
    const placeOf = ({ offset, index }: Instruction): Place => {
      const { file, line } = this.debugInfo.lineOf(lineSetter);
      return { file, line, byteOffset: 4 * offset, instruction: index };
    };
    for (const at of body) {
      if (at === exit) break;
      const marker =
        at.opcode === Op.ExtInst || at.opcode === Op.FunctionCall ? this.markers.get(at) : undefined;
      if (marker) {
        const { kind, name, isScoped, payload, source } = marker;
        const hasPayload = payload !== undefined;
        // Where debug information agrees, its name for the file is the one that other sites have.
        const debugged = placeOf(at);
        const place = source?.line === debugged.line ? debugged : { ...debugged, ...source };
        if (kind !== "keep" && kind !== "kernel") steps.push({ kind, name, place, at, isScoped, hasPayload });
      } else if (at.opcode === Op.FunctionCall) {
        const callee = this.function(at.word(3), at);
        steps.push({ kind: "call", callee, place: placeOf(at), at, after: instructions[at.index + 1] });
      } else if (at.opcode === Op.ControlBarrier) {
        steps.push({ kind: "barrier", place: placeOf(at), at, after: instructions[at.index + 1] });
      } else if (this.debugInfo.setsLine(at)) {
        lineSetter = at;
      }
    }
    const entry = phis.length > 0 ? instructions[phis[phis.length - 1].index + 1] : body[0];
    return { steps, successors: [], destinations: [], entry, exit, place: placeOf(exit) };
  }
}
