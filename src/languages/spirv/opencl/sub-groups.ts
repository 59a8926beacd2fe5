/** Which functions could give other results if sub-groups had another size. */

import { BuiltIn, Decoration, Op, Scope } from "../core/grammar.generated.js";
import type { Id, Instruction, SpirvFunction, SpirvModule } from "../core/module.js";

const subGroupBuiltIns = new Set<number>(
  Object.entries(BuiltIn).flatMap(([name, value]) => (name.includes("Subgroup") ? value : [])),
);

/** Their own instructions count, and not those of what they call by name. An unknown instruction may be a use. */
export function usersOfSubGroups(module: SpirvModule): Set<SpirvFunction> {
  const variables = new Set<Id>();
  for (const [id, builtIn] of module.decorated(Decoration.BuiltIn))
    if (subGroupBuiltIns.has(builtIn)) variables.add(id);

  const isUse = (instruction: Instruction) => {
    const { name, result } = instruction;
    if (/^Op(Group|ControlBarrier)/.test(name))
      return module.constant(instruction.word(result === undefined ? 1 : 3)) !== Scope.Workgroup;
    let uses = name.includes("Subgroup") || instruction.signature === undefined;
    instruction.forEachUse((id) => {
      uses ||= variables.has(id);
    });
    return uses;
  };
  const having = (test: (instruction: Instruction) => boolean) =>
    [...module.functions.values()].filter(({ instructions }) => instructions.some(test));
  const users = having(isUse);
  const mayCallThem = users.length > 0 ? having(({ opcode }) => opcode === Op.FunctionPointerCallINTEL) : [];
  return new Set([...users, ...mayCallThem]);
}
