/** Syntax trees of C, copied out of tree-sitter so that they need no freeing. */

import { createRequire } from "node:module";
import { Language, Parser, type TreeCursor } from "web-tree-sitter";
import { limits, tally } from "../../base/limits.js";
import type { Range } from "./listing.js";

/** `type` and `role` are the names that tree-sitter-c gives to a node and to its field. */
export class Syntax implements Range {
  /** Without punctuation and keywords, but with operators. */
  readonly children: Syntax[] = [];

  constructor(
    readonly type: string,
    readonly role: string | null,
    readonly start: number,
    readonly end: number,
  ) {}

  child(role: string): Syntax | undefined {
    return this.children.find((child) => child.role === role);
  }

  /** A child that the grammar requires. */
  part(role: string): Syntax {
    const child = this.child(role);
    if (!child) throw new Error(`a ${this.type} has no ${role}`);
    return child;
  }

  /** The nodes of some types, from this one down, in the order of the text. */
  all(...types: string[]): Syntax[] {
    const found = [];
    const waiting: Syntax[] = [this];
    for (let node = waiting.pop(); node; node = waiting.pop()) {
      if (types.includes(node.type)) found.push(node);
      for (let index = node.children.length; index-- > 0; ) waiting.push(node.children[index]);
    }
    return found;
  }

  get withoutParentheses(): Syntax {
    return this.type === "parenthesized_expression" ? this.children[0].withoutParentheses : this;
  }
}

export interface Parsed {
  readonly root: Syntax;
  /** The offset of the first thing that could not be parsed. */
  readonly fault: number | undefined;
}

export type Parse = (text: string, range: Range) => Parsed;

/** What reads a tree recurses, and must not run out of stack. */
const maxDepth = 1000;

let loading: Promise<Parser> | undefined;

async function load(): Promise<Parser> {
  await Parser.init();
  const grammar = createRequire(import.meta.url).resolve("tree-sitter-c/tree-sitter-c.wasm");
  return new Parser().setLanguage(await Language.load(grammar));
}

/** For the declarations of one program, whose size it holds to the limits. */
export async function newParser(): Promise<Parse> {
  loading ??= load();
  const parser = await loading;
  const countNode = tally(limits.parts);
  return (text, { start, end }) => {
    const declaration = text.slice(start, end);
    checkTokens(declaration);
    const tree = parser.parse(declaration);
    if (!tree) throw new Error("tree-sitter has no language");
    const cursor = tree.walk();
    try {
      const { root, fault } = copy(cursor, start, countNode);
      return { root, fault: fault ?? (tree.rootNode.hasError ? start : undefined) };
    } finally {
      cursor.delete();
      tree.delete();
    }
  };
}

/** Tree-sitter has 2 GiB of memory, and aborts for good when that is used up. */
function checkTokens(code: string): void {
  if (code.length <= limits.tokens.most) return;
  const [token, count] = [/\w+|\S/g, tally(limits.tokens)];
  while (token.test(code)) count();
}

function copy(cursor: TreeCursor, base: number, countNode: () => void): Parsed {
  let fault: number | undefined;
  const visit = (depth: number): Syntax => {
    countNode();
    const { nodeType, currentFieldName, startIndex, endIndex } = cursor;
    const node = new Syntax(nodeType, currentFieldName, base + startIndex, base + endIndex);
    if (nodeType === "ERROR" || depth === maxDepth) fault ??= node.start;
    if (depth === maxDepth || !cursor.gotoFirstChild()) return node;
    do {
      if (cursor.nodeIsNamed || cursor.currentFieldName === "operator") node.children.push(visit(depth + 1));
    } while (cursor.gotoNextSibling());
    cursor.gotoParent();
    return node;
  };
  return { root: visit(0), fault };
}
