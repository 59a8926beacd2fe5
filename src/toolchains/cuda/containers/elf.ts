/** The sections and symbols of a 64-bit, little-endian ELF file: a program, a library or a cubin. */

import { KclockError } from "../../../base/diagnostic.js";
import { enforce, limits, tally } from "../../../base/limits.js";
import type { Bytes } from "./bytes.js";

export interface Section {
  readonly name: string;
  readonly content: Bytes;
  /** Also of one that takes no room in the file. */
  readonly size: number;
}

export interface ElfSymbol {
  readonly name: string;
  readonly section: number;
  readonly value: number;
  readonly size: number;
  readonly binding: "local" | "global" | "weak";
  /** NVIDIA marks kernels with a bit of `st_other`. */
  readonly isKernel: boolean;
}

const [cudaMachine, unused, noBits, escapedIndex] = [190, 0, 8, 0xffff];
const executable = 2;
const bindings = ["local", "global", "weak"] as const;
const [sectionBytes, symbolBytes] = [64, 24];

export const isElf = ({ all }: Bytes) => all.toString("latin1", 0, 4) === "\x7fELF";

export class Elf {
  readonly isCubin: boolean;
  /** It is ready to load, and no object for a linker. */
  readonly isExecutable: boolean;
  readonly abiVersion: number;
  readonly flags: number;
  readonly sections: Section[] = [];
  /** Names may overlap, and so be far longer in all than their file. */
  private readonly spend = tally(limits.moduleBytes);

  constructor(file: Bytes) {
    if (file.u8(4) !== 2 || file.u8(5) !== 1)
      throw new KclockError({ code: "bad-image", message: "the ELF file is not 64-bit and little-endian" });
    this.isCubin = file.u16(18) === cudaMachine;
    this.isExecutable = file.u16(16) === executable;
    [this.abiVersion, this.flags] = [file.u8(8), file.u32(48)];
    const table = file.u64(40);
    if (table === 0) return;
    const header = (index: number) => file.part(table + index * sectionBytes, sectionBytes);
    // Intel's CPU runtime gives its sections no type, so an unused one is known by its offset.
    const contentOf = (section: Bytes) =>
      section.u32(4) === noBits || (section.u32(4) === unused && section.u64(24) === 0)
        ? file.part(0, 0)
        : file.part(section.u64(24), section.u64(32));
    // Numbers too large for the file's header are in that of section 0.
    const count = file.u16(60) || header(0).u64(32);
    const names = contentOf(header(file.u16(62) === escapedIndex ? header(0).u32(40) : file.u16(62)));
    enforce(limits.parts, count);
    for (let index = 0; index < count; index++) {
      const section = header(index);
      this.sections.push({
        name: this.nameAt(names, section.u32(0)),
        size: section.u64(32),
        // Not all of NVIDIA's own kinds of section have their bytes in the file, so only those in use are checked.
        get content() {
          return contentOf(section);
        },
      });
    }
  }

  section(name: string): Bytes | undefined {
    return this.sections.find((section) => section.name === name)?.content;
  }

  symbols(): ElfSymbol[] {
    const [table, names] = [this.section(".symtab"), this.section(".strtab")];
    if (!table || !names) return [];
    enforce(limits.parts, table.length / symbolBytes);
    return Array.from({ length: table.length / symbolBytes }, (_, index) => {
      const symbol = table.part(index * symbolBytes, symbolBytes);
      return {
        name: this.nameAt(names, symbol.u32(0)),
        section: symbol.u16(6),
        value: symbol.u64(8),
        size: symbol.u64(16),
        binding: bindings[symbol.u8(4) >> 4] ?? "global",
        isKernel: (symbol.u8(5) & 0x10) !== 0,
      };
    });
  }

  private nameAt(names: Bytes, offset: number): string {
    const name = names.stringAt(offset);
    this.spend(name.length);
    return name.toString();
  }
}
