/** The functions that hold probes, so that the kernel's own code gains only calls. */

import { Code, type Declarations, type Value } from "../core/code.js";
import { Op } from "../core/grammar.generated.js";
import { encodeString, type Id } from "../core/module.js";

/** From the specification's section 3, "Function Control". */
export const Inlining = { always: 0x1, never: 0x2 } as const;

export function addProbeFunction(
  declare: Declarations,
  parameterTypes: readonly Id[],
  inlining: number,
  body: (code: Code, parameters: Value[]) => void,
): Id {
  const { editor } = declare;
  const id = editor.newId();
  const code = new Code(declare);
  editor.addGlobal(Op.Name, id, ...encodeString(`kclock_probe_${id}`));
  code.emit(
    Op.Function,
    declare.void,
    id,
    inlining,
    editor.type(Op.TypeFunction, declare.void, ...parameterTypes),
  );
  const parameters = parameterTypes.map((type) => code.result(Op.FunctionParameter, type));
  code.emit(Op.Label, editor.newId());
  body(code, parameters);
  code.emit(Op.Return);
  code.emit(Op.FunctionEnd);
  editor.appendFunction(code.words);
  return id;
}

/** `Code.repeat` counts in a global variable, which OpenCL lacks. */
export function whileLoop(code: Code, condition: () => Value, body: () => void): void {
  const [test, inside, end] = [0, 1, 2].map(() => code.declare.editor.newId());
  code.emit(Op.Branch, test);
  code.emit(Op.Label, test);
  code.emit(Op.BranchConditional, condition().id, inside, end);
  code.emit(Op.Label, inside);
  body();
  code.emit(Op.Branch, test);
  code.emit(Op.Label, end);
}
