import { KclockError } from "../../../base/diagnostic.js";
import { ExecutionModel, Op } from "./grammar.generated.js";
import { type Id, type Instruction, malformed, type SpirvModule } from "./module.js";

export interface EntryPoint {
  readonly instruction: Instruction;
  readonly name: string;
  readonly isCompute: boolean;
  readonly functionId: Id;
  readonly interfaceIds: readonly Id[];
}

export function entryPoints(module: SpirvModule): EntryPoint[] {
  return module.all(Op.EntryPoint).map((instruction) => {
    const functionId = instruction.word(2);
    if (!module.functions.has(functionId)) {
      throw malformed(`the entry point %${functionId} is not a function`, instruction.place);
    }
    return {
      instruction,
      name: instruction.string(3),
      isCompute: instruction.word(1) === ExecutionModel.GLCompute,
      functionId,
      interfaceIds: [...instruction.words(instruction.stringEnd(3))],
    };
  });
}

/** The compute entry point with this name, or all of them. Never none. */
export function computeEntryPoints(all: readonly EntryPoint[], name?: string): EntryPoint[] {
  const compute = all.filter((entry) => entry.isCompute);
  if (compute.length === 0) {
    throw new KclockError({
      code: "no-kernel",
      message: "the module has no Vulkan compute entry point",
      help: "kclock times GLCompute entry points; other stages and OpenCL kernels are left alone",
    });
  }
  const chosen = compute.filter((entry) => name === undefined || entry.name === name);
  if (chosen.length > 0) return chosen;
  throw new KclockError({
    code: "no-such-entry",
    message: `the module has no compute entry point named ${JSON.stringify(name)}`,
    help: `choose one of: ${compute.map((entry) => entry.name).join(", ")}`,
  });
}

export function executionModes(module: SpirvModule, functionId: Id): Instruction[] {
  const modes = [...module.all(Op.ExecutionMode), ...module.all(Op.ExecutionModeId)];
  return modes.filter((mode) => mode.word(1) === functionId);
}
