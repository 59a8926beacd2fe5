/** What a `KC_KEEP` holds on to: one word that depends on all of its value, whatever the type. */

import type { Code, Value } from "../core/code.js";
import { Op } from "../core/grammar.generated.js";
import { valueWord } from "../core/markers.js";
import type { Instruction } from "../core/module.js";
import { checkTypeSize, partsOfType } from "../core/type-size.js";

/** Odd, so that equal parts do not cancel out. */
const mixer = 31;

/** Undefined for a value without numbers, such as an image. */
export function keptBits(code: Code, marker: Instruction): Value | undefined {
  const id = marker.word(valueWord);
  const { module } = code.declare.editor;
  const type = module.definition(module.definition(id)?.word(1) ?? 0);
  if (!type) return undefined;
  checkTypeSize(module, type, "each");
  const [first, ...rest] = wordsOf(code, { id, type: type.word(1) });
  return rest.reduce((mixed, word) => code.add(code.multiply(mixed, mixer), word), first);
}

function wordsOf(code: Code, value: Value): Value[] {
  const { editor, uint } = code.declare;
  const type = editor.module.definition(value.type);
  if (!type) return [];
  if (type.opcode === Op.TypeBool) return [code.select(value, 1, 0)];
  if (type.opcode !== Op.TypeInt && type.opcode !== Op.TypeFloat) {
    const { types, count } = partsOfType(editor.module, type);
    return Array.from({ length: count }, () => [...types])
      .flat()
      .flatMap((part, index) => wordsOf(code, code.result(Op.CompositeExtract, part, value.id, index)));
  }
  const width = type.word(2);
  if (width === 64) {
    const halves = code.apply(Op.Bitcast, code.declare.uvec(2), value);
    return [code.component(halves, 0), code.component(halves, 1)];
  }
  if (width === 32) return [value.type === uint ? value : code.apply(Op.Bitcast, uint, value)];
  if (type.opcode === Op.TypeInt) return [code.apply(Op.UConvert, uint, value)];
  return [code.apply(Op.Bitcast, uint, code.apply(Op.FConvert, editor.type(Op.TypeFloat, 32), value))];
}
