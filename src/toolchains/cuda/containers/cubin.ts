/**
 * The PTX that ptxas keeps in a cubin under `-lineinfo`, which Triton always gives.
 *
 * That copy has lost its `.loc` and `.file` lines and its debug data. But one line table leads from machine code to
 * its lines, and another from machine code to the source, so the two together put `.loc` back.
 */

import { KclockError } from "../../../base/diagnostic.js";
import { enforce, limits } from "../../../base/limits.js";
import { listAt } from "../../../base/lists.js";
import { lineBreaksIn } from "../../../languages/common/lines.js";
import { originalSymbolOf } from "../../../languages/ptx/kernels.js";
import type { PtxModule, Statement } from "../../../languages/ptx/module.js";
import { readPtx } from "../../../languages/ptx/read.js";
import { isArithmetic } from "../../../languages/ptx/rounding.js";
import { writeFunction, writeHead, writePiece, writePtx } from "../../../languages/ptx/write.js";
import type { Elf } from "./elf.js";
import { type Row, readLineTable } from "./line-table.js";
import { isLinkedFrom } from "./linked.js";
import { Locations, type Origin } from "./locations.js";

const textName = ".nv_debug_ptx_txt";

/** A cubin that was linked from several has the text of each, and they make no module. */
function textOf(cubin: Elf): PtxModule | undefined {
  const texts = cubin.sections.filter(({ name }) => name.startsWith(textName));
  if (texts.length !== 1) return undefined;
  enforce(limits.moduleBytes, texts[0].content.length);
  return readPtx(texts[0].content.all.map((byte) => byte || 0x0a));
}

/** Code that was compiled for the linker has a number after the section's name, and may need other code. */
export function embeddedPtxOf(cubin: Elf): Uint8Array | undefined {
  const module = textOf(cubin);
  if (!module || !(cubin.section(textName) || isLinkedFrom(cubin, module))) return undefined;
  const origins = originsOf(cubin);
  const locations = new Locations();
  let line = 1;
  const pass = (text: string) => {
    line += lineBreaksIn(text);
    return text;
  };
  const located = (statement: Statement) => {
    const { kind, text } = statement;
    const first = line;
    pass(text);
    if (kind !== "instruction") return text;
    let origin: Origin | undefined;
    // It may share its line with a label.
    for (let at = line; at > first || at === line; at--) origin ??= origins.get(at);
    return locations.of(origin, statement) + text;
  };
  const code = writePtx(module, (piece, index) => {
    if (!("body" in piece)) {
      const text = pass(writePiece(piece));
      // `.target sm_90, debug` would ask for the data that is gone.
      return piece.kind === "section" ? "" : index === 1 ? text.replace(/,\s*debug\b/, "") : text;
    }
    pass(Object.values(piece.head).join(""));
    locations.beginFunction();
    return writeFunction(piece, { statement: located });
  });
  return Buffer.concat([code, Buffer.from(locations.declarations())]);
}

/** By the line of the PTX. Damaged tables cost only the lines. */
function originsOf(cubin: Elf): Map<number, Origin> {
  const origins = new Map<number, Origin>();
  try {
    const sources = sequencesOf(cubin, ".debug_line");
    for (const [code, ptxRows] of sequencesOf(cubin, ".nv_debug_line_sass")) {
      const rows = sources.get(code) ?? [];
      let next = 0;
      for (const { address, line } of ptxRows) {
        while (next < rows.length && rows[next].address <= address) next++;
        const row = rows[next - 1];
        const [known, isOwn] = [origins.get(line), row?.address === address];
        if (row && (!known || (isOwn && !known.isOwn))) origins.set(line, { row, isOwn });
      }
    }
  } catch (error) {
    if (!(error instanceof KclockError)) throw error;
  }
  return origins;
}

/** A `mul`, `add` or `sub` of floating-point numbers, by its function and its number there. Probes change neither. */
export type PtxOrigin = `${string} ${number}`;

/** By section and offset, what the machine code from there on was made from. */
export function ptxOriginsOf(cubin: Elf): Map<number, Map<number, PtxOrigin[]>> | undefined {
  const [module, sequences] = [textOf(cubin), sequencesOf(cubin, ".nv_debug_line_sass")];
  if (!module || sequences.size === 0) return undefined;
  const [byLine, symbols] = [arithmeticByLine(module), cubin.symbols()];
  const origins = new Map<number, Map<number, PtxOrigin[]>>();
  for (const [number, rows] of sequences) {
    const { section = 0, value = 0 } = symbols[number] ?? {};
    const offsets = origins.get(section) ?? new Map();
    origins.set(section, offsets);
    for (const { address, line } of rows) offsets.set(value + address, byLine.get(line) ?? []);
  }
  return origins;
}

function arithmeticByLine({ pieces }: PtxModule): Map<number, PtxOrigin[]> {
  const byLine = new Map<number, PtxOrigin[]>();
  let line = 1;
  for (const piece of pieces) {
    line += lineBreaksIn("body" in piece ? writeHead(piece.head) : piece.text);
    if (!("body" in piece)) continue;
    let count = 0;
    for (const statement of piece.body) {
      line += lineBreaksIn(statement.text);
      if (!isArithmetic(statement)) continue;
      const origin: PtxOrigin = `${originalSymbolOf(piece.symbol)} ${count++}`;
      listAt(byLine, line - lineBreaksIn(statement.operands)).push(origin);
    }
  }
  return byLine;
}

/** The rows of a line table, by the number of the symbol whose code they describe. */
function sequencesOf(cubin: Elf, name: string): Map<number, Row[]> {
  const section = cubin.section(name);
  const sequences = section ? readLineTable(section) : new Map<number, Row[]>();
  const bySymbol = new Map<number, Row[]>();
  for (const [prefix, entryBytes] of [
    [".rel", 16],
    [".rela", 24],
  ] as const) {
    const relocations = cubin.section(prefix + name);
    for (let at = 0; relocations && at < relocations.length; at += entryBytes) {
      const rows = sequences.get(relocations.u64(at));
      if (rows) bySymbol.set(relocations.u32(at + 12), rows);
    }
  }
  return bySymbol;
}

/** The command line that made the cubin, where ptxas notes it, as it does since CUDA 12.8. */
export function commandLineOf(cubin: Elf): string {
  const strings = cubin.section(".note.nv.tkinfo")?.all.toString("latin1").split("\0") ?? [];
  const lines = strings.filter((text) => /(^| )-arch /.test(text));
  // A linked cubin has the linker's, and then each object's. The one that kept its PTX is meant.
  return lines.findLast((line) => /(^| )-(lineinfo|g)( |$)/.test(line)) ?? lines[0] ?? "";
}

/** The architecture of its machine code, and that of the PTX from which it was assembled: 86 and 80, say. */
export function architectureOf(cubin: Elf): { number: number; ptxNumber: number } {
  const { abiVersion, flags } = cubin;
  if (abiVersion < 8) return { number: flags & 0xff, ptxNumber: (flags >> 16) & 0xff };
  const number = (flags >> 8) & 0xff;
  const note = cubin.section(".note.nv.cuinfo") ?? cubin.section(".note.nv.cuver");
  // It follows the note's header of 12 bytes, NVIDIA's name of 12, and a version of 2.
  return { number, ptxNumber: note?.u16(26) ?? number };
}
