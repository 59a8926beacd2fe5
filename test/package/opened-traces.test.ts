/** An opened trace outlives the call that opened it, so the caller may record over its file. */

import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { openTrace } from "../../src/index.ts";
import { writeTrace } from "../support/traces.ts";

const shortTrace = () => writeTrace({ launches: [[{ exit: 5 }]] });

test.for([
  ["other launches", () => join(root, "test/fixtures/v1.kct")],
  ["none", () => writeTrace({ launches: [] })],
])("a trace is refused once its file has become one with %s", ([, other]) => {
  const trace = openTrace(shortTrace());
  copyFileSync(other(), trace.file);
  expect(() => [...trace.launches()]).toThrow(/another recording has replaced the trace/);
});
