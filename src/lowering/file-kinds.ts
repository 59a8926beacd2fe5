/** Names a file that is neither SPIR-V nor LLVM IR text for what it is, and says how to get from it to either. */

import { extname } from "node:path";
import { KclockError } from "../base/diagnostic.js";
import { magic as traceMagic } from "../trace/format.js";

interface Kind {
  readonly what: string;
  readonly help: string;
  /** Tried on the start of the file, with each byte as a character. */
  readonly begins?: readonly string[];
  readonly holds?: RegExp;
  readonly extensions?: readonly string[];
}

const giveEither = "give a SPIR-V module (.spv) or LLVM IR as text (.ll)";
const compileAgain = "compile its source with `clang -S -emit-llvm`";

/** Binary formats come first, since they may hold any text. */
const kinds: readonly Kind[] = [
  {
    what: "LLVM bitcode",
    begins: ["BC\xc0\xde", "\xde\xc0\x17\x0b"],
    help: "get its text with `llvm-dis FILE.bc -o FILE.ll`, or compile with `clang -S -emit-llvm`",
  },
  { what: "an ELF binary", begins: ["\x7fELF"], help: compileAgain },
  { what: "a CUDA fat binary", begins: ["\x50\xed\x55\xba"], help: compileAgain },
  { what: "a DirectX shader", begins: ["DXBC"], help: "compile its source with `dxc -spirv`" },
  { what: "a kclock trace", begins: [traceMagic.toString("latin1")], help: "read it with `kclock report`" },
  {
    what: "an archive or a compressed file",
    begins: ["!<arch>", "PK\x03\x04", "\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd7zXZ"],
    help: "unpack it first",
  },
  {
    what: "UTF-16 text",
    begins: ["\xff\xfe", "\xfe\xff"],
    help: "save it as UTF-8, which is what LLVM reads",
  },
  {
    what: "a Clang offload bundle",
    holds: /^\s*(; )?__CLANG_OFFLOAD_BUNDLE__/,
    help: "take it apart with `clang-offload-bundler --unbundle`, or compile for the device alone",
  },
  {
    what: "SPIR-V assembly",
    holds: /^[ \t]*Op(Capability|MemoryModel) /m,
    help: "assemble it with `spirv-as`",
  },
  { what: "PTX", holds: /^[ \t]*\.version \d+\.\d/m, help: compileAgain },
  { what: "GLSL", holds: /^[ \t]*#[ \t]*version \d{3}/m, help: "compile it with `glslangValidator -V`" },
  { what: "assembly code", extensions: [".s", ".asm"], help: compileAgain },
  {
    what: "source code",
    extensions: [".c", ".cc", ".cl", ".clcpp", ".cpp", ".cu", ".cxx", ".h", ".hip", ".hpp"],
    help: "compile it with `clang -S -emit-llvm`",
  },
  { what: "empty", holds: /^\s*$/, help: giveEither },
];

export function otherKindOfFile(bytes: Uint8Array, file = ""): KclockError {
  const start = Buffer.from(bytes.subarray(0, 1 << 16)).toString("latin1");
  const kind = kinds.find(
    ({ begins, holds, extensions }) =>
      begins?.some((magic) => start.startsWith(magic)) ||
      holds?.test(start) ||
      extensions?.includes(extname(file).toLowerCase()),
  );
  return new KclockError({
    code: "unknown-language",
    message: kind ? `the file is ${kind.what}` : "the file is neither SPIR-V nor LLVM IR",
    help: kind?.help ?? giveEither,
  });
}
