/**
 * A PTX module, parsed only as deep as control flow needs. An instruction is a guard, an opcode and the text of its
 * operands, so one that is newer than kclock passes through.
 *
 * Every piece keeps its text, with the blanks and comments before it. In order, the pieces are the module.
 */

import type { PtxMarker } from "./markers.js";
import type { Role } from "./roles.js";

/** A pair of braces. Labels are local to it, and inline assembly repeats them. */
export interface Scope {
  readonly parent: Scope | undefined;
  /** The index of each label's statement. */
  readonly labels: Map<string, number>;
}

export interface Statement {
  readonly kind: "instruction" | "label" | "directive" | "brace";
  readonly text: string;
  /** The label, the directive, or the opcode with its qualifiers: `bar.sync`. */
  readonly name: string;
  readonly role: Role | undefined;
  /** `%p` or `!%p`, or empty. */
  readonly guard: string;
  /** Unparsed. See `wordsIn`. */
  readonly operands: string;
  /** A marker is one instruction, with its braces and all between them. It has no opcode and no operands. */
  readonly marker: PtxMarker | undefined;
  readonly scope: Scope;
}

export interface Variable {
  readonly name: string;
  /** Without its dot: `global`, `shared`. */
  readonly space: string;
  /** For shared memory, this means that the launch gives its size. */
  readonly isExtern: boolean;
}

export interface Parameter {
  readonly name: string;
  /** Without its dot: `u64`, or `b8` for a structure. */
  readonly type: string;
  readonly bytes: number;
  readonly align: number;
}

/** The text from the end of the piece before up to the body, in parts. */
export interface Head {
  /** Up to and with `.entry` or `.func`. */
  readonly opening: string;
  /** Attributes and the result. */
  readonly result: string;
  readonly name: string;
  /** With its parentheses, or empty. */
  readonly parameters: string;
  /** Such as `.maxntid 256`. */
  readonly directives: string;
}

export interface PtxFunction {
  readonly kind: "entry" | "func";
  readonly symbol: string;
  readonly head: Head;
  readonly parameters: readonly Parameter[];
  /** The first and the last statement are its braces. */
  readonly body: readonly Statement[];
  /** Those in memory, each with the index of its statement. */
  readonly variables: readonly (Variable & { readonly index: number })[];
  /** Those of its statements. */
  readonly markers: readonly PtxMarker[];
  /** The whole of it, for searching. */
  readonly text: string;
}

/** Anything at the top level but the definition of a function. */
export interface Declaration {
  readonly kind: "version" | "section" | "file" | "other";
  readonly text: string;
}

export interface SourceFile {
  readonly path: string;
  /** When it was compiled, if the compiler says. */
  readonly bytes?: number | undefined;
}

export interface PtxModule {
  readonly pieces: readonly (Declaration | PtxFunction)[];
  /** 87 for PTX ISA 8.7. */
  readonly version: number;
  /** Such as `sm_90a`. */
  readonly target: string;
  readonly functions: readonly PtxFunction[];
  /** The functions that it defines, also under their aliases. */
  readonly bySymbol: ReadonlyMap<string, PtxFunction>;
  readonly variables: readonly Variable[];
  /** By the number that `.loc` uses. */
  readonly files: ReadonlyMap<number, SourceFile>;
}

export function withoutComments(text: string): string {
  return text.includes("/") ? text.replace(/\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g, " ") : text;
}

/** The names and numbers among operands, without what follows a dot. */
export function wordsIn(operands: string): string[] {
  return withoutComments(operands).match(/(?<![.\w$])%?[\w$]+/g) ?? [];
}

/** The statement that a label names, as seen from a scope. */
export function findLabel(name: string, from: Scope | undefined): number | undefined {
  return from && (from.labels.get(name) ?? findLabel(name, from.parent));
}
