/** DWARF's line table, of the versions 2 to 4 that ptxas writes, with NVIDIA's extension for inlining. */

import { posix } from "node:path";
import { enforce, limits } from "../../../base/limits.js";
import type { SourceFile } from "../../../languages/ptx/module.js";
import { decodePath } from "../../../languages/ptx/read.js";
import type { Bytes } from "./bytes.js";

export interface Row {
  readonly address: number;
  readonly file: SourceFile | undefined;
  readonly line: number;
  /** The row of the call, if this code was inlined. */
  readonly caller: Row | undefined;
  /** Then also a number for the function that was inlined. */
  readonly callee: number;
}

const Standard = {
  extended: 0,
  copy: 1,
  advancePc: 2,
  advanceLine: 3,
  setFile: 4,
  constAddPc: 8,
  fixedAdvancePc: 9,
};
const Extended = { endSequence: 1, setAddress: 2, inlinedCall: 0x90 };

class Cursor {
  at = 0;

  constructor(readonly bytes: Bytes) {}

  byte(): number {
    return this.bytes.u8(this.at++);
  }

  leb128(isSigned = false): number {
    for (let [value, scale] = [0, 1]; ; ) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      scale *= 128;
      if (byte < 0x80) return isSigned && byte & 0x40 ? value - scale : value;
    }
  }

  string(): string {
    const text = this.bytes.stringAt(this.at);
    this.at += text.length + 1;
    return text.toString("latin1");
  }
}

interface Header {
  readonly step: number;
  readonly lineBase: number;
  readonly lineRange: number;
  /** How many operands each standard opcode has, from opcode 1 on. */
  readonly operandCounts: number[];
  readonly files: SourceFile[];
}

/** The rows of each sequence, by the offset in the section of its first address, where a relocation names its code. */
export function readLineTable(section: Bytes): Map<number, Row[]> {
  // A row or a name can be as short as a byte.
  enforce(limits.parts, section.length / 4);
  const sequences = new Map<number, Row[]>();
  for (let at = 0; at < section.length; at += 4 + section.u32(at)) {
    const cursor = new Cursor(section.part(0, at + 4 + section.u32(at)));
    const version = section.u16(at + 4);
    if (version < 2 || version > 4) continue;
    cursor.at = at + 10;
    const header = readHeader(cursor, version);
    cursor.at = at + 10 + section.u32(at + 6);
    while (cursor.at < cursor.bytes.length) sequences.set(...readSequence(cursor, header));
  }
  return sequences;
}

function readHeader(cursor: Cursor, version: number): Header {
  const step = cursor.byte();
  cursor.at += version < 4 ? 1 : 2;
  const [lineBase, lineRange, opcodeBase] = [(cursor.byte() << 24) >> 24, cursor.byte(), cursor.byte()];
  const operandCounts = Array.from({ length: opcodeBase - 1 }, () => cursor.byte());
  const directories = [""];
  for (let name = cursor.string(); name; name = cursor.string()) directories.push(name);
  const files = [];
  for (let name = cursor.string(); name; name = cursor.string()) {
    const [directory, , bytes] = [cursor.leb128(), cursor.leb128(), cursor.leb128()];
    files.push({ path: pathOf(directories[directory] ?? "", name), bytes: bytes || undefined });
  }
  return { step, lineBase, lineRange, operandCounts, files };
}

/** ptxas keeps the octal escapes of a name that is not ASCII, and takes their last backslash for a separator. */
function pathOf(directory: string, name: string): string {
  if (/\\[23][0-7]{2}$/.test(directory) && /^2[0-7]{2}/.test(name))
    return decodePath(`${directory}\\${name}`);
  return decodePath(posix.isAbsolute(name) ? name : posix.join(directory, name));
}

function readSequence(cursor: Cursor, header: Header): [number, Row[]] {
  const { step, lineBase, lineRange, operandCounts, files } = header;
  const opcodeBase = operandCounts.length + 1;
  const rows: Row[] = [];
  let [origin, address, file, line, callee] = [-1, 0, 1, 1, 0];
  let caller: Row | undefined;
  const addRow = () => rows.push({ address, file: files[file - 1], line, caller, callee });
  const advanceOf = (opcode: number) => step * Math.floor((opcode - opcodeBase) / lineRange);

  while (cursor.at < cursor.bytes.length) {
    const opcode = cursor.byte();
    if (opcode >= opcodeBase) {
      address += advanceOf(opcode);
      line += lineBase + ((opcode - opcodeBase) % lineRange);
      addRow();
    } else if (opcode === Standard.extended) {
      const end = cursor.leb128() + cursor.at;
      const extended = cursor.byte();
      if (extended === Extended.endSequence) break;
      if (extended === Extended.setAddress) [origin, address] = [cursor.at, cursor.bytes.u32(cursor.at)];
      else if (extended === Extended.inlinedCall)
        [caller, callee] = [rows[cursor.leb128() - 1], cursor.leb128()];
      cursor.at = Math.max(end, cursor.at);
    } else if (opcode === Standard.copy) addRow();
    else if (opcode === Standard.advancePc) address += step * cursor.leb128();
    else if (opcode === Standard.advanceLine) line += cursor.leb128(true);
    else if (opcode === Standard.setFile) file = cursor.leb128();
    else if (opcode === Standard.constAddPc) address += advanceOf(255);
    else if (opcode === Standard.fixedAdvancePc) address += cursor.byte() + 256 * cursor.byte();
    else for (let left = operandCounts[opcode - 1]; left > 0; left--) cursor.leb128();
  }
  return [origin, rows];
}
