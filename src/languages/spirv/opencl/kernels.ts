/** The kernels of an OpenCL module, and the function that holds each one's code. */

import { KclockError } from "../../../base/diagnostic.js";
import { type EntryPoint, entryPoints } from "../core/entry-points.js";
import { ExecutionModel, Op } from "../core/grammar.generated.js";
import { isShader, linkagesOf } from "../core/linkage.js";
import type { Id, Instruction, SpirvFunction, SpirvModule } from "../core/module.js";
import { malformed } from "../core/module.js";

export interface Kernel extends EntryPoint {
  /** Khronos's translator makes the entry point a stub, which only calls a function of the same name. */
  readonly body: SpirvFunction;
}

export function kernelsOf(module: SpirvModule): Kernel[] {
  if (isShader(module)) {
    throw new KclockError({
      code: "wrong-target",
      message: "the module is a shader, and OpenCL runs only kernel-model SPIR-V",
      place: module.all(Op.MemoryModel)[0].place,
      help: "run it on a Vulkan device",
    });
  }
  const symbols = symbolsOf(module);
  return entryPoints(module)
    .filter(({ instruction }) => instruction.word(1) === ExecutionModel.Kernel)
    .map((entry) => {
      const outer = functionOf(module, entry.functionId, entry.instruction);
      const call = forwardingCall(outer);
      const inner =
        call && symbols.get(call.word(3)) === entry.name ? functionOf(module, call.word(3), call) : outer;
      if (call && parametersOf(inner).length !== parametersOf(outer).length)
        throw malformed("a call has the wrong number of arguments", call.place);
      return { ...entry, body: inner };
    });
}

/** The names by which functions and variables are linked, or else those that they have for debugging. */
export function symbolsOf(module: SpirvModule): Map<Id, string> {
  return new Map([
    ...module.all(Op.Name).map((name) => [name.word(1), name.string(2)] as const),
    ...linkagesOf(module).map((linkage) => [linkage.word(1), linkage.string(3)] as const),
  ]);
}

export function functionOf(module: SpirvModule, id: Id, user: Instruction): SpirvFunction {
  module.expect(id, user, Op.Function);
  return module.functions.get(id) as SpirvFunction;
}

/** `root` and all the functions that it leads to, with each call between two of them. */
export function callTree(module: SpirvModule, root: SpirvFunction) {
  const functions = new Set([root]);
  const calls: [caller: SpirvFunction, callee: SpirvFunction][] = [];
  for (const caller of functions) {
    for (const call of caller.instructions.filter(({ opcode }) => opcode === Op.FunctionCall)) {
      const callee = functionOf(module, call.word(3), call);
      functions.add(callee);
      calls.push([caller, callee]);
    }
  }
  return { functions, calls };
}

export function parametersOf({ instructions }: SpirvFunction): Instruction[] {
  return instructions.filter(({ opcode }) => opcode === Op.FunctionParameter);
}

function forwardingCall(outer: SpirvFunction): Instruction | undefined {
  const parameters = parametersOf(outer).map((parameter) => parameter.word(2));
  const [, call, end, ...rest] = outer.instructions.slice(1 + parameters.length, -1);
  const isLoneCall = call?.opcode === Op.FunctionCall && end?.opcode === Op.Return && rest.length === 0;
  return isLoneCall && call.words(4).join() === parameters.join() ? call : undefined;
}

export const waitsForGroup = ({ instructions }: SpirvFunction) =>
  instructions.some(({ opcode, name }) => opcode === Op.ControlBarrier || name.startsWith("OpGroup"));
