/** An opened trace outlives the call that opened it, so the caller may walk away, or record over its file. */

import { appendFileSync, copyFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { openTrace } from "../../src/index.ts";
import { encodeChunk } from "../../src/trace/writer.ts";
import { scratchFile, succeed } from "../support/tools.ts";
import { writeTrace } from "../support/traces.ts";

const shortTrace = () => writeTrace({ launches: [[{ exit: 5 }]] });

test("a process ends though it has left the launches of a large trace unfinished", () => {
  const file = scratchFile("large.kct", readFileSync(shortTrace()));
  onTestFinished(() => rmSync(file));
  const padding = Buffer.concat(
    encodeChunk("XTRA", {}, { streams: new Uint32Array(1 << 20), zones: new Uint32Array() }),
  );
  for (let count = 0; count < 17; count++) appendFileSync(file, padding);
  const script = `import { openTrace } from ${JSON.stringify(pathToFileURL(join(root, "dist/index.js")))};
    console.log(openTrace(process.argv[1]).launches().next().value.spanNs);
    // It fires only if something else keeps the process alive.
    setTimeout(() => process.exit(1), 20_000).unref();`;
  expect(succeed([process.execPath, "--input-type=module", "-e", script, file]).stdout).toBe("5\n");
});

test.for([
  ["other launches", () => join(root, "test/fixtures/v1.kct")],
  ["none", () => writeTrace({ launches: [] })],
])("a trace is refused once its file has become one with %s", ([, other]) => {
  const trace = openTrace(shortTrace());
  copyFileSync(other(), trace.file);
  expect(() => [...trace.launches()]).toThrow(/another recording has replaced the trace/);
});
