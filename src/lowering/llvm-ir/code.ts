/**
 * Writes the instructions that stand in for one call. They go where the call was, because `llc` does not
 * inline, and a call would be timed along with the user's code. The text suits LLVM 15 and later.
 */

import type { IrEditor } from "./write.js";

/** An instruction without its `%name =`. The last of a sequence takes the name of the call's result. */
export type Expression = string;

/** The functions that new code calls, by symbol: each one's declaration or definition. */
export type Callees = Map<string, readonly string[]>;

export class Code {
  readonly lines: string[] = [];

  constructor(
    readonly editor: IrEditor,
    readonly callees: Callees,
  ) {}

  /** Runs an instruction, and gives the name of its result. */
  let(expression: Expression): string {
    const name = this.editor.newName("%");
    this.lines.push(`${name} = ${expression}`);
    return name;
  }

  run(expression: Expression): void {
    this.lines.push(expression);
  }

  /** Each argument starts with its type, which must be one word. */
  call(type: string, symbol: string, ...args: string[]): Expression {
    const parameters = args.map((argument) => argument.split(/\s/)[0]);
    this.callees.set(symbol, [`declare ${type} @${symbol}(${parameters.join(", ")})`]);
    return `call ${type} @${symbol}(${args.join(", ")})`;
  }

  /** Assembly that gives one register. Without `sideeffect`, LLVM would merge two reads. */
  assembly(type: string, text: string, constraint: string): Expression {
    return `call ${type} asm sideeffect "${text}", "=${constraint}"() nounwind`;
  }

  /** LLVM has no instruction that only copies a value. */
  constant(value: number): Expression {
    return `add i32 ${value}, 0`;
  }

  pointerTo(type: string, addressSpace: number): string {
    const space = `addrspace(${addressSpace})`;
    return this.editor.module.hasOpaquePointers ? `ptr ${space}` : `${type} ${space}*`;
  }
}
