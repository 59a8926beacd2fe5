/** What a full disk or a signal leaves of a trace, an export or a page. */

import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { analyse, exportTraces } from "../../src/index.ts";
import { bin, execute, scratch, scratchFile } from "../support/tools.ts";

const fixture = join(root, "test/fixtures/v1.kct");
const moduleOf = (path) => JSON.stringify(join(root, "dist", path));
const running = (script) => [process.execPath, "--input-type=module", "-e", script];

function folderWith(name) {
  const folder = scratch();
  writeFileSync(join(folder, name), "kept");
  return folder;
}

const contentOf = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]));

describe("on a full disk", () => {
  // The limit on a file's size stands in for one. Node ignores the signal that comes with it.
  const withRoom = (blocks, command, cwd) =>
    execute(["sh", "-c", `ulimit -f ${blocks} && exec "$@"`, "sh", ...command], { cwd });

  test.for([
    ["an export", "old.json", ["export", fixture, "-o"]],
    ["a page", "old.html", ["report", fixture, "--html"]],
  ])("%s is refused with the remedy, and the old file stays", ([, name, args]) => {
    const cwd = folderWith(name);
    const { status, stderr } = withRoom(8, [process.execPath, bin, ...args, name], cwd);
    expect(stderr).toContain(`file too large\n  ${name}\n  help: make room on the disk`);
    expect([status, contentOf(cwd)]).toEqual([2, { [name]: "kept" }]);
  });

  const writing = running(`
    import { encodeChunk, TraceWriter } from ${moduleOf("trace/writer.js")};
    const writer = new TraceWriter("old.kct");
    writer.publish();
    for (;;) writer.write(encodeChunk("NOTE", { code: "note", message: "text".repeat(75) }));`);

  test("a trace that cannot begin leaves the old one alone", () => {
    const cwd = folderWith("old.kct");
    expect(withRoom(0, writing, cwd).stderr).toContain("make room on the disk");
    expect(contentOf(cwd)).toEqual({ "old.kct": "kept" });
  });

  test("a trace that can grow no more ends with its last whole chunk", () => {
    const cwd = folderWith("old.kct");
    expect(withRoom(8, writing, cwd).stderr).toContain("make room on the disk");
    const { defects, warnings } = analyse(join(cwd, "old.kct"));
    expect([defects.truncatedBytes, warnings[0].code, warnings.at(-1).code]).toEqual([
      0,
      "note",
      "truncated",
    ]);
    expect(contentOf(cwd)).toEqual({ "old.kct": expect.any(String), "old.kct.old": "kept" });
  });
});

test.for(["SIGINT", "SIGTERM", "SIGKILL"])(
  "an export that %s ends leaves the old file as it was, beside its draft",
  (signal) => {
    const cwd = folderWith("-old é.csv");
    const [node, ...args] = running(`
    import { exportTraces } from ${moduleOf("present/export/export.js")};
    const onProgress = (fraction) => {
      if (fraction < 0.5) return;
      process.kill(process.pid, "${signal}");
      for (;;);
    };
    exportTraces(${JSON.stringify(fixture)}, "-old é.csv", { onProgress });`);
    const ended = spawnSync(node, args, { cwd, timeout: 60_000, killSignal: "SIGABRT" });
    expect(ended.signal).toBe(signal);
    expect(Object.entries(contentOf(cwd))).toEqual([
      ["-old é.csv", "kept"],
      [expect.stringMatching(/^-old é\.csv\.\w+\.tmp$/), expect.any(String)],
    ]);
  },
);

test("an export refuses damage in any launch's records", () => {
  const bytes = readFileSync(fixture);
  const cwd = folderWith("old.csv");
  const launchEnds = [];
  for (let at = 12, end = 0; at < bytes.length; at = end) {
    end = at + 24 + bytes.readUInt32LE(at + 4) + bytes.readUInt32LE(at + 8);
    if (bytes.readUInt32LE(at + 8) > 0) launchEnds.push(end);
  }
  expect(launchEnds).toHaveLength(5);
  for (const end of launchEnds) {
    const trace = scratchFile("flipped.kct", bytes.with(end - 1, bytes[end - 1] ^ 1));
    expect(() => exportTraces(trace, join(cwd, "old.csv"))).toThrow("fails its checksum");
  }
  expect(contentOf(cwd)).toEqual({ "old.csv": "kept" });
});
