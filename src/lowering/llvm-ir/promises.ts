/**
 * Attributes that promise something which lowering makes false. An optimiser copies them from a declaration
 * to its callers, so they must go from the whole chain of calls, or two calls of a wrapper become one.
 * The lack of `convergent` is a promise too: without it, a wrapper of a barrier is copied into branches.
 */

import { withCallers } from "../../languages/common/callers.js";
import { type Attribute, attributesOf, type IrModule, type Signature } from "./module.js";
import type { IrEditor } from "./write.js";

/** Each lets LLVM merge two calls, or move one: `readnone` until LLVM 15, then `memory(none)`. */
const mergeable = /^(readnone|readonly|speculatable|memory\((none|read|argmem: read)\))$/;

/** With those: other limits on effects, and AMD's promises not to need an id, which then is not loaded. */
const broken =
  /^(readnone|readonly|writeonly|speculatable|memory|argmemonly|inaccessiblemem\w+|nosync|"amdgpu-no-.*")$/;

/** The attribute that lets an optimiser merge the calls, if there is one. */
export function mergingAttribute(module: IrModule, owner: Signature): string | undefined {
  return attributesOf(module, owner).find(({ text }) => mergeable.test(text))?.text;
}

export interface Changes {
  /** The functions that get new code. */
  readonly changed: readonly string[];
  /** Those among them that get a barrier. */
  readonly synchronising: readonly string[];
  /** These calls are gone, attributes and all. */
  readonly replaced: ReadonlySet<Signature>;
}

export function withdrawPromises(editor: IrEditor, { changed, synchronising, replaced }: Changes): void {
  const { module } = editor;
  const functions = [...module.functions.values()].filter(({ isDefined }) => isDefined);
  const edges = functions.flatMap(({ symbol, calls }) => calls.map((call) => [symbol, call.symbol] as const));
  const [affected, convergent] = [changed, synchronising].map((roots) => withCallers(roots, edges));
  const groups = new GroupCopies(editor);
  for (const each of functions) {
    for (const owner of [each, ...each.calls]) {
      if (affected.has(owner.symbol) && !replaced.has(owner)) withdraw(editor, groups, owner.attributes);
    }
    if (!affected.has(each.symbol)) continue;
    const names = attributesOf(module, each).map(({ name }) => name);
    const needsConvergent = convergent.has(each.symbol) && !names.includes("convergent");
    if (needsConvergent) editor.insertWord(each.attributesStart, "convergent");
    if (needsConvergent || names.some((name) => broken.test(name))) editor.forgetAttributes(each);
  }
}

function withdraw(editor: IrEditor, groups: GroupCopies, attributes: readonly Attribute[]): void {
  for (const attribute of attributes) {
    const replacement = broken.test(attribute.name) ? "" : groups.withoutPromises(attribute.name);
    if (replacement === "") editor.remove(attribute);
    else if (replacement !== attribute.name) editor.replace(attribute, [replacement]);
  }
}

/** Other functions may share a group and keep its promises, so it is copied rather than changed. */
class GroupCopies {
  private readonly copies = new Map<string, string>();
  private nextNumber: number;

  constructor(private readonly editor: IrEditor) {
    const numbers = [...editor.module.attributeGroups.keys()].map((name) => Number(name.slice(1)));
    this.nextNumber = numbers.reduce((highest, number) => Math.max(highest, number), -1) + 1;
  }

  /** The name of a group that can stand for this one. It is empty if no attribute is left. */
  withoutPromises(name: string): string {
    const group = this.editor.module.attributeGroups.get(name);
    const kept = group?.attributes.filter((attribute) => !broken.test(attribute.name)) ?? [];
    if (!group || kept.length === group.attributes.length) return name;
    if (kept.length === 0) return "";
    let copy = this.copies.get(name);
    if (!copy) {
      copy = `#${this.nextNumber++}`;
      this.copies.set(name, copy);
      this.editor.insertAfter(group, [`attributes ${copy} = { ${kept.map(({ text }) => text).join(" ")} }`]);
    }
    return copy;
  }
}
