/**
 * The markers of a kernel-model module: those of any SPIR-V, and those that `<kclock/kclock.h>` writes for SYCL and
 * OpenCL C. The header calls an empty function with the address of a text, which has the marker's kind, line, file
 * and name. `include/kclock/detail/markers/spirv.h` says why.
 */

import { Op } from "../core/grammar.generated.js";
import { findMarkers, type Marker, type Markers } from "../core/markers.js";
import { type Id, type Instruction, type SpirvModule, unsupported } from "../core/module.js";
import { callTree, type Kernel, symbolsOf } from "./kernels.js";
import { TextReader } from "./texts.js";

/** In OpenCL C, a blank and the unit's file follow. */
const functionName = /^kc_detail_marker(?:_(with|leave))?(?: |$)/;

/** Compiled programs hold these letters and those names, so they never change. */
const kinds = new Map<string, Pick<Marker, "kind" | "isScoped">>([
  ["z", { kind: "begin", isScoped: true }],
  ["b", { kind: "begin" }],
  ["e", { kind: "end" }],
  ["m", { kind: "mark" }],
  ["k", { kind: "kernel" }],
]);

const [textWord, payloadWord] = [4, 5];

export function kernelMarkersOf(module: SpirvModule): Markers {
  const markers = new Map(findMarkers(module));
  const roles = rolesOf(module);
  for (const source of roles.size > 0 ? module.functions.values() : []) {
    const texts = new TextReader(module, source);
    for (const call of source.instructions) {
      const role = call.opcode === Op.FunctionCall ? roles.get(call.word(3)) : undefined;
      if (role) markers.set(call, markerAt(call, role, texts.at(call.word(textWord))));
    }
  }
  return markers;
}

/** What each of the header's functions is for. */
function rolesOf(module: SpirvModule): Map<Id, string> {
  const roles = new Map<Id, string>();
  for (const [id, symbol] of symbolsOf(module)) {
    const [isOurs, role = "plain"] = functionName.exec(symbol) ?? [];
    if (isOurs && module.functions.has(id)) roles.set(id, role);
  }
  return roles;
}

function markerAt(call: Instruction, role: string, text = ""): Marker {
  const [, letter = "", line, file, name] = /^(.)(\d+)\n(.*?)\n(.*)$/s.exec(text) ?? [];
  const kind = kinds.get(letter);
  // To pass over one marker would give the others false times.
  if (!kind) {
    const help = "build the program with the header of this kclock, or with -DKC_DISABLE";
    throw unsupported("the name of a zone's marker cannot be read", call.place, help);
  }
  const marker = { ...kind, name, source: { file, line: Number(line) } };
  if (role === "leave") return { ...marker, kind: "end" };
  return role === "with" ? { ...marker, payload: call.word(payloadWord) } : marker;
}

/** What the kernel's `KC_KERNEL` calls it. */
export function givenNameOf(module: SpirvModule, markers: Markers, { body }: Kernel): string | undefined {
  for (const { instructions } of markers.size > 0 ? callTree(module, body).functions : []) {
    const naming = instructions.find((at) => markers.get(at)?.kind === "kernel");
    if (naming) return markers.get(naming)?.name;
  }
  return undefined;
}
