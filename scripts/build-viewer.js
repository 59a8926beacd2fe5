/** Bundles `viewer/` into the one script and one style sheet that every page embeds. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { root } from "./tools.js";

/** Their licences ask that the notice go with every copy, and each page is one. */
const bundled = ["preact", "@preact/signals", "prismjs"];
const notices = bundled.map(
  (name) => `${name}\n\n${readFileSync(join(root, "node_modules", name, "LICENSE"), "utf8")}`,
);

buildSync({
  absWorkingDir: root,
  entryPoints: ["viewer/main.tsx", { in: "viewer/styles/main.css", out: "main" }],
  entryNames: "[name]",
  outdir: "dist/viewer",
  bundle: true,
  minify: true,
  // The first with all of `DecompressionStream`, `toSorted` and `OffscreenCanvas`.
  target: ["chrome111", "firefox115", "safari16.4"],
  legalComments: "none",
  footer: { js: `/*\n${notices.join("\n")}*/` },
  logLevel: "warning",
});
