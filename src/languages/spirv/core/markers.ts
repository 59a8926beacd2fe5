/**
 * `KC_BEGIN` and the other markers in SPIR-V, which have two spellings.
 *
 * The shader headers write a debug printf of the name and a magic number, the only way in which GLSL and HLSL carry a
 * string into a module. It survives `spirv-opt`, and drivers ignore it. Any other language calls one of the empty
 * functions of `marker-functions.ts`.
 */

import type { Code, Value } from "./code.js";
import type { SourceLine } from "./debug-info.js";
import { Op, StorageClass } from "./grammar.generated.js";
import { markerFunctionsOf } from "./marker-functions.js";
import type { Id, Instruction, SpirvModule } from "./module.js";
import type { ModuleEditor } from "./write.js";

export interface Marker {
  /** A `KC_KERNEL` only names its kernel. */
  readonly kind: "begin" | "end" | "mark" | "keep" | "kernel";
  readonly name: string;
  /** If the marker itself says where it is. */
  readonly source?: SourceLine | undefined;
  /** A 32-bit integer, or a pointer to one. */
  readonly payload?: Id | undefined;
  /** It is where a `KC_ZONE`'s scope begins or ends. */
  readonly isScoped?: boolean | undefined;
}

/** "kcBG", "kcEN", "kcMK" and "kcKP" in ASCII. Compiled shaders hold them, so they never change. */
const markerKinds = new Map<number | undefined, Marker["kind"]>([
  [0x6b634247, "begin"],
  [0x6b63454e, "end"],
  [0x6b634d4b, "mark"],
  [0x6b634b50, "keep"],
]);

/** The word of a printf that has a payload, or the value of a `KC_KEEP`. */
export const valueWord = 7;

const firstArgumentWord = 4;

const printfSet = "NonSemantic.DebugPrintf";

export type Markers = ReadonlyMap<Instruction, Marker>;

export function findMarkers(module: SpirvModule): Markers {
  const sets = module.imports(printfSet);
  const functions = markerFunctionsOf(module);
  const markers = new Map<Instruction, Marker>();
  if (sets.size === 0 && functions.size === 0) return markers;
  const nameOf = zoneNamer();
  const add = (at: Instruction, kind: Marker["kind"], name: string, word: number) => {
    const isCarried = (kind === "begin" || kind === "mark") && at.length === word + 1;
    const payload = isCarried && payloadTypeOf(module, at.word(word)) ? at.word(word) : undefined;
    markers.set(at, { kind, name, payload });
  };
  for (const at of module.instructions) {
    const called = at.opcode === Op.FunctionCall && functions.get(at.word(3));
    if (called) add(at, called.kind, called.name, firstArgumentWord);
    if (at.opcode !== Op.ExtInst || at.length < valueWord || !sets.has(at.word(3))) continue;
    const kind = markerKinds.get(module.constant(at.word(6)));
    const values = at.length - valueWord;
    if (!kind || values < Number(kind === "keep") || values > Number(kind !== "end")) continue;
    add(at, kind, nameOf(module.expect(at.word(5), at, Op.String)), valueWord);
  }
  return markers;
}

/** Undefined unless `id` can be a payload. glslang passes a function's arguments by pointer. */
function payloadTypeOf(module: SpirvModule, id: Id): { integer: Id; isPointer: boolean } | undefined {
  const value = module.definition(id);
  const type = value?.signature?.startsWith("t") ? module.definition(value.word(1)) : undefined;
  const isPointer = type?.opcode === Op.TypePointer && type.word(2) === StorageClass.Function;
  const held = isPointer ? module.definition(type.word(3)) : type;
  return held?.opcode === Op.TypeInt && held.word(2) === 32
    ? { integer: held.word(1), isPointer }
    : undefined;
}

/** The marker's payload as an unsigned word, for code that stands just before it, or in a copy with other ids. */
export function readPayload(code: Code, { payload }: Marker, renamed = (id: Id) => id): Value | undefined {
  const { editor, uint } = code.declare;
  const type = payload && payloadTypeOf(editor.module, payload);
  if (!type) return undefined;
  const id = renamed(payload);
  const value = type.isPointer ? code.load({ id, holds: type.integer }) : { id, type: type.integer };
  return value.type === uint ? value : code.apply(Op.Bitcast, uint, value);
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

/** Removes the printfs, and the strings and the import that only they used. An empty function is left to the driver. */
export function removeMarkers(editor: ModuleEditor, markers: Markers): void {
  const printfs = new Set([...markers.keys()].filter(({ opcode }) => opcode === Op.ExtInst));
  if (printfs.size === 0) return;
  const unused = new Set<Id>([...printfs].flatMap((at) => [at.word(3), at.word(5)]));
  for (const instruction of editor.module.instructions) {
    if (printfs.has(instruction)) editor.remove(instruction);
    else instruction.forEachUse((id) => unused.delete(id));
  }
  for (const id of unused) {
    const definition = editor.module.definition(id);
    if (definition) editor.remove(definition);
  }
}
