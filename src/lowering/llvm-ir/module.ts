/** What kclock knows of a module of LLVM IR: its functions and their calls, as places in the unchanged text. */

import type { Span, Token } from "./tokens.js";

/** A word such as `readnone`, a group such as `#3`, or one with a value, such as `memory(none)` or `"a"="b"`. */
export interface Attribute extends Span {
  /** Without its value. */
  readonly name: string;
  readonly text: string;
}

export interface Argument {
  /** Its first word, which is the whole of an integer type. */
  readonly type: string;
  /** Its last word, which is the whole of a constant or a register. */
  readonly value: string;
  /** With its type and attributes. */
  readonly text: string;
}

/** What a function's heading and a call have in common. */
export interface Signature extends Span {
  readonly symbol: string;
  /** The symbol as it is written, with its `@`. */
  readonly nameToken: Token;
  readonly line: number;
  /** As LLVM prints it, whatever the spacing in the text. */
  readonly resultType: string;
  readonly arguments: readonly Argument[];
  readonly attributes: readonly Attribute[];
}

/** A call that names its callee. It spans from the result's name to the last metadata attachment. */
export interface Call extends Signature {
  /** An `invoke`, which also ends its block. */
  readonly isInvoke: boolean;
  readonly result: string | undefined;
  /** The node of its `!dbg`. */
  readonly debugLocation: string | undefined;
}

export interface IrFunction extends Signature {
  readonly isDefined: boolean;
  readonly convention: string | undefined;
  /** Where a new attribute may go. */
  readonly attributesStart: number;
  readonly calls: readonly Call[];
}

export interface AttributeGroup extends Span {
  readonly attributes: readonly Attribute[];
}

export interface IrModule {
  /** One character for each byte, so that any encoding inside strings and comments is written back as it was. */
  readonly text: string;
  readonly triple: { readonly value: string; readonly line: number } | undefined;
  /** Whether pointers are spelt `ptr`. LLVM 15 refuses that word in a module that has typed pointers. */
  readonly hasOpaquePointers: boolean;
  readonly functions: ReadonlyMap<string, IrFunction>;
  /** By name, such as `#3`. */
  readonly attributeGroups: ReadonlyMap<string, AttributeGroup>;
  /** The first line on which each symbol is used other than as the callee of a plain `call`. */
  readonly indirectUses: ReadonlyMap<string, number>;
  /** The link-time summary and the use-list orders. LLVM needs neither, and refuses them once they are stale. */
  readonly derived: readonly Span[];
}

/** The attributes of a function or a call, with those of its groups. */
export function attributesOf(module: IrModule, { attributes }: Signature): Attribute[] {
  return attributes.flatMap(
    (attribute) => module.attributeGroups.get(attribute.name)?.attributes ?? attribute,
  );
}

/** The value of a string attribute, such as `"target-cpu"`. */
export function attributeValue(module: IrModule, owner: Signature, name: string): string | undefined {
  const found = attributesOf(module, owner).find((attribute) => attribute.name === `"${name}"`);
  return found && /=\s*"([^"]*)"$/.exec(found.text)?.[1];
}
