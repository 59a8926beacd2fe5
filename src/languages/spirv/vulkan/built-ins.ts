/** Built-in inputs for one entry point. It may list each only once, so the module's own are reused. */

import type { Code, Declarations, Value, Variable } from "../core/code.js";
import type { EntryPoint } from "../core/entry-points.js";
import { Decoration, Op, StorageClass } from "../core/grammar.generated.js";
import { type Id, unsupported } from "../core/module.js";

export class BuiltIns {
  /** What the entry point must add to its interface. */
  readonly added: Id[] = [];
  private readonly variables = new Map<number, Variable>();

  constructor(
    private readonly declare: Declarations,
    entry: Pick<EntryPoint, "interfaceIds">,
  ) {
    const { module } = declare.editor;
    const inBlock = module.all(Op.MemberDecorate).filter((member) => member.word(3) === Decoration.BuiltIn);
    const builtIns = module.decorated(Decoration.BuiltIn);
    for (const id of entry.interfaceIds) {
      const variable = module.definition(id);
      if (variable?.opcode !== Op.Variable || variable.word(3) !== StorageClass.Input) continue;
      const holds = module.expect(variable.word(1), variable, Op.TypePointer).word(3);
      if (inBlock.some((member) => member.word(1) === holds)) {
        throw unsupported("built-in inputs inside a block are not supported", variable.place);
      }
      const builtIn = builtIns.get(id);
      if (builtIn !== undefined) this.variables.set(builtIn, { id, holds });
    }
  }

  scalar(code: Code, builtIn: number): Value {
    return this.load(code, builtIn, this.declare.uint);
  }

  triple(code: Code, builtIn: number): Value[] {
    const vector = this.load(code, builtIn, this.declare.uvec(3));
    return [0, 1, 2].map((axis) => code.component(vector, axis));
  }

  private load(code: Code, builtIn: number, type: Id): Value {
    const value = code.load(this.variables.get(builtIn) ?? this.add(builtIn, type));
    // The module's own may be signed.
    return value.type === type ? value : code.apply(Op.Bitcast, type, value);
  }

  private add(builtIn: number, type: Id): Variable {
    const variable = this.declare.global(StorageClass.Input, type);
    this.declare.editor.addGlobal(Op.Decorate, variable.id, Decoration.BuiltIn, builtIn);
    this.variables.set(builtIn, variable);
    this.added.push(variable.id);
    return variable;
  }
}
