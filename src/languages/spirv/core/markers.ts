/**
 * `KC_BEGIN` and the other markers in SPIR-V. The headers spell each as a debug printf of the name and a magic
 * number, the only way in which GLSL and HLSL carry a string into a module. It survives `spirv-opt`, and drivers ignore it.
 */

import { Op } from "./grammar.generated.js";
import type { Id, Instruction, SpirvModule } from "./module.js";
import type { ModuleEditor } from "./write.js";

export interface Marker {
  readonly kind: "begin" | "end" | "mark" | "keep";
  readonly name: string;
}

/** "kcBG", "kcEN", "kcMK" and "kcKP" in ASCII. Compiled shaders hold them, so they never change. */
const markerKinds = new Map<number | undefined, Marker["kind"]>([
  [0x6b634247, "begin"],
  [0x6b63454e, "end"],
  [0x6b634d4b, "mark"],
  [0x6b634b50, "keep"],
]);

/** Only a `KC_KEEP` has this word, which is its value. */
export const keptWord = 7;

const printfSet = "NonSemantic.DebugPrintf";

export type Markers = ReadonlyMap<Instruction, Marker>;

export function findMarkers(module: SpirvModule): Markers {
  const sets = module.imports(printfSet);
  const markers = new Map<Instruction, Marker>();
  if (sets.size === 0) return markers;
  const nameOf = zoneNamer();
  for (const at of module.instructions) {
    if (at.opcode !== Op.ExtInst || at.length < keptWord || !sets.has(at.word(3))) continue;
    const kind = markerKinds.get(module.constant(at.word(6)));
    if (!kind || at.length !== keptWord + Number(kind === "keep")) continue;
    const name = nameOf(module.expect(at.word(5), at, Op.String));
    markers.set(at, { kind, name });
  }
  return markers;
}

/** glslang 12 garbles non-ASCII text, so two names can come out alike. They are numbered to stay apart. */
function zoneNamer(): (string: Instruction) => string {
  const garbled = new Map<string, Instruction[]>();
  return (string) => {
    const text = string.string(2);
    if (!text.includes("\ufffd")) return text;
    const alike = garbled.get(text) ?? [];
    if (!alike.includes(string)) garbled.set(text, [...alike, string]);
    const position = garbled.get(text)?.indexOf(string);
    return position ? `${text} (${position + 1})` : text;
  };
}

/** Removes the markers, and the strings and the import that only they used. */
export function removeMarkers(editor: ModuleEditor, markers: Markers): void {
  if (markers.size === 0) return;
  const unused = new Set<Id>([...markers.keys()].flatMap((at) => [at.word(3), at.word(5)]));
  for (const instruction of editor.module.instructions) {
    if (markers.has(instruction)) editor.remove(instruction);
    else instruction.forEachUse((id) => unused.delete(id));
  }
  for (const id of unused) {
    const definition = editor.module.definition(id);
    if (definition) editor.remove(definition);
  }
}
