/**
 * The manual's pages, as far as their tests need to know Markdown.
 *
 * Comments directly above a fenced block say how it is tested, one to a line: `<!-- needs: cuda -->`. A shell block
 * needs none, and is run as it stands.
 */

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../scripts/tools.js";

export const markNames = [
  /** Why the block cannot run here. Its kclock commands still go through the option parser. */
  "not run",
  /** Which other test does the same. It is then run only with `KCLOCK_LONG_TESTS=1`, and otherwise parsed. */
  "slow",
  /** The platforms of `desk.ts` that its commands take, besides Vulkan. */
  "needs",
  /** A command that readers need not see, to run after the block. */
  "then",
  /** The file of which the code is an excerpt. Some command of the manual must build that. */
  "from",
  /** The file that the code becomes. Some command of its page must build that. */
  "save as",
  /** The command whose output it is, apart from the numbers; or "the above". */
  "output of",
  /** The command whose JSON has just these fields. It may print several values, which add up. */
  "fields of",
  /** The export in which Perfetto must find rows for it. */
  "query of",
] as const;

export interface Block {
  /** `FILE:LINE`. */
  readonly place: string;
  readonly language: string;
  readonly text: string;
  readonly marks: Partial<Record<(typeof markNames)[number], string>>;
}

export interface Page {
  readonly file: string;
  readonly blocks: readonly Block[];
  /** All that is neither a block nor a comment. */
  readonly prose: string;
}

const markedBlock = /^((?:<!--.*-->\n+)*) *(```+|~~~+)(.*)\n([\s\S]*?)^ *\2$/gm;

export function parsePage(file: string, text: string): Page {
  const blocks = [...text.matchAll(markedBlock)].map(({ 1: comments, 3: language, 4: code, index }) => ({
    place: `${file}:${text.slice(0, index + comments.length).split("\n").length}`,
    language,
    text: code,
    marks: Object.fromEntries([...comments.matchAll(/<!-- (.*?)(?:: (.*))? -->/g)].map((it) => it.slice(1))),
  }));
  return { file, blocks, prose: text.replace(markedBlock, "").replace(/<!--.*-->/g, "") };
}

const files = readdirSync(join(root, "docs"), { recursive: true })
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

export const pages = ["README.md", ...files].map((file) =>
  parsePage(file, readFileSync(join(root, file), "utf8")),
);

export const isShell = ({ language }: Block) => language === "sh";

/** The shell text that a block has run, whether readers see it or not. */
export function scriptsOf(block: Block): string[] {
  const { marks } = block;
  const own = isShell(block) && !marks["not run"] ? block.text : undefined;
  return [own, marks["output of"], marks["fields of"], marks.then].filter(Boolean);
}

/** What follows each `kclock` in shell text, as far as it belongs to that command. */
export function kclockCommandsIn(script: string): string[] {
  const lines = script.replaceAll("\\\n", " ").replace(/(^| )#.*/gm, "");
  return [...lines.matchAll(/(?<=^|[ (])kclock ((?:'[^']*'|\$\([^)]*\)|[^'|&;)>\n])*)/gm)].map((it) => it[1]);
}

/** The anchors that GitHub gives a page's headings. */
export const anchorsOf = ({ prose }: Page) =>
  [...prose.matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

export const linksOf = ({ prose }: Page) =>
  [...prose.replace(/`[^`]*`/g, "").matchAll(/\]\(([^)\s]*)\)/g)].map((it) => it[1]);

export const codeSpansOf = ({ prose }: Page) =>
  [...prose.matchAll(/`([^`]+)`/g)].map((it) => it[1].replaceAll("\n", " "));
