/**
 * The file around a page's data. Nothing from a trace is ever part of the markup: it is all inside base64, and the
 * viewer makes only text nodes of it. The policy lets the one script run, and allows no request at all.
 */

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { accessing, packageRoot } from "../../base/files.js";
import { inert } from "../terminal/text.js";
import { blockElementId, dataElementId, type PageData } from "./data.js";

/** Times are close to noise, so a higher level gains little on them. */
export const compress = (content: string | Uint8Array): Buffer => gzipSync(content, { level: 3 });

function readViewer(name: string): string {
  const file = join(packageRoot, "dist/viewer", name);
  return accessing(file, "read the viewer", () => readFileSync(file, "utf8"), {
    help: "run `npm run build`",
  });
}

/** Spells out what could hide or reorder text. Only our own lists have several lines. */
function inertStrings(key: string, value: unknown): unknown {
  if (typeof value === "string")
    return key === "message"
      ? value
          .split(/\n(?=- )/)
          .map(inert)
          .join("\n")
      : inert(value);
  return value;
}

const icon = `<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'><circle cx='8' cy='8' r='8' fill='#5b4fc7'/><path d='M8 3.5V8l3 2' fill='none' stroke='#fff' stroke-width='1.8'/></svg>`;

/** `blocks` are compressed. */
export function htmlOf(data: PageData, blocks: readonly Buffer[]): string {
  const [script, style] = ["main.js", "main.css"].map(readViewer);
  const hashOf = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; img-src data:; base-uri 'none'; form-action 'none'`;
  const embed = (id: string, bytes: Buffer) =>
    `<script type="application/gzip" id="${id}">${bytes.toString("base64")}</script>`;
  return [
    "<!doctype html>",
    '<html lang="en">',
    '<meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="${policy}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    "<title>kclock</title>",
    `<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(icon)}">`,
    `<style>${style}</style>`,
    '<div id="page"><p class="failure">This kclock report is opening. If it does not, JavaScript is off or the file is cut short.</p></div>',
    embed(dataElementId, compress(JSON.stringify(data, inertStrings))),
    ...blocks.map((bytes, block) => embed(blockElementId(block), bytes)),
    `<script>${script}</script>`,
    "</html>",
    "",
  ].join("\n");
}
