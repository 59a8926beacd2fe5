/** Parses the top level of a PTX module. `read-function.ts` does the rest. */

import { KclockError } from "../../base/diagnostic.js";
import { enforce, limits } from "../../base/limits.js";
import { extend } from "../../base/lists.js";
import { Lexer } from "./lexer.js";
import type { Declaration, PtxFunction, PtxModule, SourceFile, Variable } from "./module.js";
import { readFunction, skipGroup, skipStatement, variablesIn } from "./read-function.js";

const linkage = new Set([".visible", ".extern", ".weak", ".common"]);

const latin1 = ({ buffer, byteOffset, length }: Uint8Array) =>
  Buffer.from(buffer, byteOffset, length).toString("latin1");

/** Whether the first thing after the comments is `.version`, as PTX demands. */
export function isPtx(bytes: Uint8Array): boolean {
  try {
    return new Lexer(latin1(bytes.subarray(0, 1 << 20))).is(".version");
  } catch (error) {
    if (error instanceof KclockError) return false;
    throw error;
  }
}

export function readPtx(bytes: Uint8Array): PtxModule {
  enforce(limits.moduleBytes, bytes.length);
  return new ModuleReader(new Lexer(latin1(bytes))).read();
}

class ModuleReader {
  private readonly pieces: (Declaration | PtxFunction)[] = [];
  private readonly variables: Variable[] = [];
  private readonly files = new Map<number, SourceFile>();
  private readonly aliases: [alias: string, symbol: string][] = [];
  /** The end of the last piece. */
  private from = 0;

  constructor(private readonly lexer: Lexer) {}

  read(): PtxModule {
    const { lexer, pieces, variables, files } = this;
    const version = this.readVersion();
    const target = this.readTarget();
    while (!lexer.isOf("end")) this.readPiece();
    pieces.push({ kind: "other", text: lexer.source.slice(this.from) });

    const functions = pieces.filter((piece) => "body" in piece);
    const bySymbol = new Map(functions.map((defined) => [defined.symbol, defined]));
    for (const [alias, symbol] of this.aliases) {
      const aliased = bySymbol.get(symbol);
      if (aliased) bySymbol.set(alias, aliased);
    }
    return { pieces, version, target, functions, bySymbol, variables, files };
  }

  private readVersion(): number {
    const { lexer } = this;
    if (/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/.test(lexer.source)) {
      const [message, help] = [
        "the PTX begins with a byte order mark",
        "save it as ASCII, which is all that ptxas reads",
      ];
      throw new KclockError({ code: "bad-ptx", message, help });
    }
    if (!lexer.accept(".version")) throw lexer.expected(".version");
    const [text, major, minor] = /^(\d+)\.(\d+)$/.exec(lexer.text) ?? [];
    if (text === undefined) throw lexer.expected("a version such as 8.7");
    lexer.advance();
    this.declare("version");
    return 10 * Number(major) + Number(minor);
  }

  private readTarget(): string {
    const { lexer } = this;
    if (!lexer.accept(".target")) throw lexer.expected(".target");
    const words = [];
    do words.push(lexer.take("word", "a target such as sm_90"));
    while (lexer.accept(","));
    const target = words.find((word) => /^(sm|compute)_\d+[a-z]?$/.test(word));
    if (!target) throw lexer.malformed(".target names no architecture", lexer.previousEnd);
    if (!lexer.accept(".address_size") || !lexer.accept("64")) {
      throw new KclockError({
        code: "unsupported-ptx",
        message: "the PTX has 32-bit addresses",
        help: "compile it for 64 bits, so that `.address_size 64` follows `.target`",
      });
    }
    this.declare("other");
    return target.replace("compute", "sm");
  }

  private readPiece(): void {
    const { lexer } = this;
    const { start } = lexer;
    if (!lexer.isOf("directive")) throw lexer.expected("a directive");
    while (linkage.has(lexer.text)) lexer.advance();
    if (lexer.is(".entry") || lexer.is(".func")) {
      const defined = readFunction(lexer, this.from);
      if (defined) this.add(defined);
      else this.declare("other");
    } else if (lexer.accept(".file")) {
      this.readFile();
    } else if (lexer.accept(".section")) {
      while (!lexer.is("{") && !lexer.isOf("end")) lexer.advance();
      skipGroup(lexer);
      this.declare("section");
    } else if (lexer.is(".target")) {
      do lexer.advance();
      while (lexer.isOf("word") || lexer.is(","));
      this.declare("other");
    } else {
      if (lexer.accept(".alias")) this.readAlias();
      skipStatement(lexer);
      extend(this.variables, variablesIn(lexer.source.slice(start, lexer.previousEnd)));
      lexer.enforce(limits.parts, this.variables.length);
      this.declare("other");
    }
  }

  private readAlias(): void {
    const alias = this.lexer.take("word", "an alias");
    this.lexer.accept(",");
    this.aliases.push([alias, this.lexer.take("word", "a function")]);
  }

  /** `.file 1 "name"`, and perhaps `, time, size`. LLVM may give the directory apart, before the name. */
  private readFile(): void {
    const { lexer } = this;
    const number = Number(lexer.take("number", "a file's number"));
    const parts = [];
    do parts.push(decodePath(lexer.take("string", "a file's name").slice(1, -1)));
    while (lexer.isOf("string"));
    const numbers = [];
    while (lexer.accept(",")) numbers.push(Number(lexer.take("number", "a file's time or size")));
    const path = parts.reduce((directory, name) => (name.startsWith("/") ? name : `${directory}/${name}`));
    this.files.set(number, { path, bytes: numbers[1] || undefined });
    this.declare("file");
  }

  private declare(kind: Declaration["kind"]): void {
    this.add({ kind, text: this.lexer.source.slice(this.from, this.lexer.previousEnd) });
  }

  private add(piece: Declaration | PtxFunction): void {
    this.lexer.countPart();
    this.pieces.push(piece);
    this.from = this.lexer.previousEnd;
  }
}

/** Compilers write the bytes of UTF-8 either as they are, or in octal. */
export function decodePath(written: string): string {
  const bytes = written.replace(/\\(?:([0-3][0-7]{2})|([\\"]))/g, (_, octal, plain) =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : plain,
  );
  return Buffer.from(bytes, "latin1").toString();
}
