/**
 * Attributes that promise something which lowering makes false. An optimiser copies them from a declaration
 * to its callers, so they must go from the whole chain of calls, or two calls of a wrapper become one.
 */

import { withCallers } from "../callers.js";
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

/** `changed` names the functions that get new code. The calls in `replaced` are gone, attributes and all. */
export function withdrawPromises(
  editor: IrEditor,
  changed: Iterable<string>,
  replaced: ReadonlySet<Signature>,
): void {
  const functions = [...editor.module.functions.values()];
  const edges = functions.flatMap(({ symbol, calls }) => calls.map((call) => [symbol, call.symbol] as const));
  const affected = withCallers(changed, edges);
  const groups = new GroupCopies(editor);
  const owners = functions.flatMap((each) => (each.isDefined ? [each, ...each.calls] : []));
  for (const owner of owners) {
    if (affected.has(owner.symbol) && !replaced.has(owner)) withdraw(editor, groups, owner.attributes);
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
