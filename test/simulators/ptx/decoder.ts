/** Turns the parts of one instruction into accessors, once, the first time that it runs. */

import { type Column, columnOf, defined } from "./lanes.ts";
import { windows } from "./memory.ts";
import { isType, type Type, typeNamed, u64 } from "./numbers.ts";
import { specialRegister } from "./special.ts";
import type { Instruction, Operand, Space, Variable } from "./syntax.ts";
import { fail } from "./tokens.ts";
import type { Code, Path } from "./warp.ts";

/** Runs an instruction in those lanes of a path whose guard holds. */
export type Step = (path: Path, lanes: number) => void;
export type Access = (path: Path) => Column;
export type Semantics = Record<string, (instruction: Decoder) => Step>;

/** An operand that is a constant. */
export function bitsOf(operand: Operand, { float, bits }: Type) {
  if (operand.kind === "integer")
    return float?.encode(Number(operand.value)) ?? BigInt.asUintN(bits, operand.value);
  if (operand.kind !== "float") return fail(`expected a value, found a ${operand.kind}`);
  return (
    float?.encode(operand.value) ?? operand.bits ?? fail("a decimal fraction needs a floating-point type")
  );
}

export const itemsOf = (operand: Operand) => (operand.kind === "list" ? operand.items : [operand]);

export class Decoder {
  readonly name: string;
  readonly operands: Operand[];
  /** Every qualifier must be taken, so that none is ignored by oversight. */
  private qualifiers: string[];

  constructor(
    readonly source: Instruction,
    readonly code: Code,
  ) {
    [this.name, ...this.qualifiers] = source.opcode.split(".");
    this.operands = source.operands;
  }

  /** Takes the first qualifier that is one of these. */
  take<Choice extends string>(...choices: Choice[]) {
    const index = this.qualifiers.findIndex((it) => choices.includes(it as Choice));
    return index < 0 ? undefined : (this.qualifiers.splice(index, 1)[0] as Choice);
  }

  need<Choice extends string>(...choices: Choice[]) {
    return this.take(...choices) ?? this.unknown();
  }

  ignore(pattern: RegExp) {
    this.qualifiers = this.qualifiers.filter((it) => !pattern.test(it));
  }

  type() {
    return typeNamed(this.need(...this.qualifiers.filter(isType)));
  }

  /** Undefined for generic addresses. A cluster is one block. */
  space() {
    const spaces = this.qualifiers.filter((it) => Object.hasOwn(windows, it.split("::")[0]));
    return this.take(...spaces)?.split("::")[0] as Space | undefined;
  }

  unknown(): never {
    return fail(`the interpreter does not know ${this.source.opcode}`);
  }

  finish() {
    if (this.qualifiers.length > 0) this.unknown();
  }

  meaningOf(operand: Operand | undefined) {
    return operand?.kind === "name" ? this.source.scope.find(operand.name) : undefined;
  }

  private register(variable: Variable, name: string): Access {
    const index = this.code.registerIndex(variable, name);
    return ({ frame }) => frame.register(index);
  }

  read(operand: Operand | undefined, type: Type): Access {
    if (!operand) return fail("an operand is missing");
    if (operand.kind !== "name") return constant(bitsOf(operand, type));
    const { name, offset, isNegated } = operand;
    const meaning = this.meaningOf(operand);
    if (!meaning) return specialRegister(name);
    if (meaning.kind === "routine") return constant(this.code.module.addressOf(meaning));
    if (meaning.kind !== "variable") return fail(`${name} is a label`);
    if (meaning.space === "local" || meaning.space === "param") {
      return ({ frame }) => columnOf(BigInt(frame.address + meaning.address) + offset);
    }
    if (meaning.space !== "reg") return constant(BigInt(meaning.address) + offset);
    if (meaning.type.bits < type.bits) fail(`${name} is narrower than .${type.name}`);
    const column = this.register(meaning, name);
    if (!isNegated && !offset) return column;
    const adjust = (value: bigint) => (isNegated ? value ^ 1n : value + offset);
    return (path) => column(path).map((value) => (value === undefined ? value : adjust(value)));
  }

  /** A missing operand is like `_`: what is written to it is dropped. */
  write(operand: Operand | undefined): Access {
    if (!operand || (operand.kind === "name" && operand.name === "_")) return constant(0n);
    const meaning = this.meaningOf(operand);
    if (operand.kind !== "name" || meaning?.kind !== "variable" || meaning.space !== "reg") {
      return fail("the destination is not a declared register");
    }
    return this.register(meaning, operand.name);
  }

  /** A load or a conversion extends its result to the width of its register. */
  widthOf(operand: Operand) {
    const meaning = this.meaningOf(operand);
    return meaning?.kind === "variable" && meaning.space === "reg" ? meaning.type.bits : 64;
  }

  /** Gives the generic address that an operand in brackets stands for. */
  address(operand: Operand | undefined, stated: Space | undefined) {
    if (operand?.kind !== "address") return fail("expected an address in brackets");
    const { of } = operand;
    const meaning = this.meaningOf(of);
    const home = meaning?.kind === "variable" && meaning.space !== "reg" ? meaning.space : undefined;
    if (home && stated && windows[home] !== windows[stated]) fail(`the variable is .${home}, not .${stated}`);
    const bits = this.widthOf(of);
    const offset = of.kind === "name" ? Number(of.offset) : 0;
    const base = this.read(of.kind === "name" ? { ...of, offset: 0n } : of, { ...u64, bits });
    const window = windows[home ?? stated ?? "global"];
    return (path: Path) => {
      const column = base(path);
      return (lane: number) => {
        const address = Number(BigInt.asIntN(64, defined(column, lane, "the address"))) + offset;
        return window + (bits === 32 ? address >>> 0 : address);
      };
    };
  }
}

function constant(value: bigint): Access {
  const column = columnOf(value);
  return () => column;
}
