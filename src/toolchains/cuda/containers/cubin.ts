/**
 * The PTX that ptxas keeps in a cubin under `-lineinfo`, which Triton always gives.
 *
 * That copy has lost its `.loc` and `.file` lines and its debug data. But one line table leads from machine code to
 * its lines, and another from machine code to the source, so the two together put `.loc` back.
 */

import { KclockError, type Place } from "../../../base/diagnostic.js";
import { enforce, limits } from "../../../base/limits.js";
import { listAt } from "../../../base/lists.js";
import { lineBreaksIn } from "../../../languages/common/lines.js";
import { originalSymbolOf } from "../../../languages/ptx/kernels.js";
import { shownPlace } from "../../../languages/ptx/lines.js";
import type { PtxModule, SourceFile, Statement } from "../../../languages/ptx/module.js";
import { readPtx } from "../../../languages/ptx/read.js";
import { isArithmetic } from "../../../languages/ptx/rounding.js";
import { writeFunction, writeHead, writePiece, writePtx } from "../../../languages/ptx/write.js";
import type { Elf } from "./elf.js";
import { type Row, readLineTable } from "./line-table.js";

interface Origin {
  readonly file: SourceFile;
  readonly line: number;
}

const textName = ".nv_debug_ptx_txt";

/** A cubin that was linked from several has the text of each, and they make no module. */
function textOf(cubin: Elf): PtxModule | undefined {
  const texts = cubin.sections.filter(({ name }) => name.startsWith(textName));
  if (texts.length !== 1) return undefined;
  enforce(limits.moduleBytes, texts[0].content.length);
  return readPtx(texts[0].content.all.map((byte) => byte || 0x0a));
}

/** Code for the linker has a number after the section's name, and may need other code. */
export function embeddedPtxOf(cubin: Elf): Uint8Array | undefined {
  const module = cubin.section(textName) && textOf(cubin);
  if (!module) return undefined;
  const origins = originsOf(cubin);
  const numbers = new Map<string, { number: number; file: SourceFile }>();
  let line = 1;
  const pass = (text: string) => {
    line += lineBreaksIn(text);
    return text;
  };
  const located = ({ kind, text }: Statement) => {
    const first = line;
    pass(text);
    let origin: Origin | undefined;
    for (let at = line; at > first && kind === "instruction"; at--) origin ??= origins.get(at);
    if (!origin) return text;
    const { file } = origin;
    const { number } = numbers.get(file.path) ?? { number: numbers.size + 1 };
    numbers.set(file.path, { number, file });
    return `\n.loc ${number} ${origin.line} 0${text}`;
  };
  const code = writePtx(module, (piece, index) => {
    if (!("body" in piece)) {
      const text = pass(writePiece(piece));
      // `.target sm_90, debug` would ask for the data that is gone.
      return piece.kind === "section" ? "" : index === 1 ? text.replace(/,\s*debug\b/, "") : text;
    }
    pass(Object.values(piece.head).join(""));
    return writeFunction(piece, { statement: located });
  });
  const files = [...numbers.values()].map(
    ({ number, file }) => `.file ${number} "${quoted(file.path)}", 0, ${file.bytes ?? 0}\n`,
  );
  return Buffer.concat([code, Buffer.from(`\n${files.join("")}`)]);
}

/** ptxas takes only ASCII. */
function quoted(path: string): string {
  const octal = (character: string) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return Buffer.from(path)
    .toString("latin1")
    .replace(/[^ -~]|["\\]/g, octal);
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
        const origin = next > 0 ? shownOrigin(rows[next - 1]) : undefined;
        if (origin && !origins.has(line)) origins.set(line, origin);
      }
    }
  } catch (error) {
    if (!(error instanceof KclockError)) throw error;
  }
  return origins;
}

function shownOrigin(row: Row, depth = 0): Origin | undefined {
  enforce(limits.nesting, depth);
  const caller = row.caller && shownOrigin(row.caller, depth + 1);
  if (!row.file || !Number.isSafeInteger(row.line) || row.line <= 0) return caller;
  const own = { file: row.file, line: row.line };
  const placeOf = ({ file, line }: Origin): Place => ({ file: file.path, line });
  const place = placeOf(own);
  return shownPlace(place, caller && placeOf(caller)) === place ? own : caller;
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
  return strings.find((text) => /(^| )-arch /.test(text)) ?? "";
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
