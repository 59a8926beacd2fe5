/** Colours source text. Prism only cuts it into tokens, and they become text nodes, so none of it is ever markup. */

import "prismjs/components/prism-core.js";
import "prismjs/components/prism-clike.js";
import "prismjs/components/prism-c.js";
import "prismjs/components/prism-cpp.js";
import "prismjs/components/prism-glsl.js";
import "prismjs/components/prism-hlsl.js";
import "prismjs/components/prism-opencl.js";
import type { ComponentChild } from "preact";
import type { TokenStream } from "prismjs";

declare const Prism: typeof import("prismjs");
Prism.manual = true;

/** Prism's patterns can take quadratic time, so long lines and long files stay plain. */
const longestLine = 500;
const mostLines = 5000;

const languages: Record<string, string> = { comp: "glsl", glsl: "glsl", hlsl: "hlsl", cl: "opencl", c: "c" };

export function highlight(file: string, texts: readonly string[]): ComponentChild[][] {
  if (texts.length > mostLines) return texts.map((text) => [text]);
  const extension = file.slice(file.lastIndexOf(".") + 1);
  const grammar = Prism.languages[Object.hasOwn(languages, extension) ? languages[extension] : "cpp"];
  const lines: ComponentChild[][] = [[]];
  const add = (tokens: TokenStream, type?: string): void => {
    if (Array.isArray(tokens)) for (const token of tokens) add(token, type);
    else if (typeof tokens !== "string") add(tokens.content, tokens.type);
    else {
      for (const [index, text] of tokens.split("\n").entries()) {
        if (index > 0) lines.push([]);
        lines[lines.length - 1].push(type ? <span data-token={type}>{text}</span> : text);
      }
    }
  };
  add(Prism.tokenize(texts.map((text) => (text.length > longestLine ? "" : text)).join("\n"), grammar));
  return texts.map((text, index) => (text.length > longestLine ? [text] : lines[index]));
}
