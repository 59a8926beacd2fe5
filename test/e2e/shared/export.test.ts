/** `kclock export`: its files, its standard output and its refusals. */

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { exportTraces } from "../../../src/present/export/export.ts";
import { bin, execute, kclock, refusal, scratch, scratchFile, succeed } from "../../support/tools.ts";
import { writeTrace } from "../../support/traces.ts";
import { late } from "../../support/viewers/odd-traces.ts";

const fixture = join(root, "test/fixtures/v1.kct");
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

describe("the command", () => {
  test("takes the format from the name, and says which time base it has", () => {
    const output = scratchFile("trace.json");
    const { status, stdout, stderr } = kclock(["export", late(), "-o", output]);
    expect([status, stdout]).toEqual([0, ""]);
    expect(stderr).toBe(
      `Time base of device: the device's own time, from its first launch\n${output}: 10 slices\n`,
    );
    expect(JSON.parse(readFileSync(output, "utf8")).traceEvents.filter(({ ph }) => ph === "X")).toHaveLength(
      10,
    );
  });

  test("writes standard output for a reader that is slow, or leaves", () => {
    const large = writeTrace({
      launches: [Array.from({ length: 5000 }, (_, group) => ({ group, exit: 9 }))],
    });
    const piped = (reader) =>
      succeed([
        "bash",
        "-o",
        "pipefail",
        "-c",
        `"$0" "$1" export "$2" --format csv -o - | ${reader}`,
        process.execPath,
        bin,
        large,
      ]).stdout;
    expect(piped("(sleep 1; wc -l)")).toBe("5001\n");
    expect(piped("head -c 4")).toBe("type");
  });

  test("gives a large file, which a second thread writes, the same bytes; or fails and leaves nothing", () => {
    const streams = Array.from({ length: 20_000 }, (_, group) => ({ group, exit: 9 }));
    // The long name does not fit the second thread's buffers.
    const traces = [1000, 1000, 300_000, 1000].map((length) =>
      writeTrace({ name: "k".repeat(length), launches: [streams.slice(0, 2e7 / length)] }),
    );
    const inShell = (line) =>
      execute(["bash", "-c", line, process.execPath, bin, "export", "--format", "csv", ...traces], {
        cwd: scratch(),
      });
    expect(inShell('"$0" "$@" -o file && "$0" "$@" -o - | cmp - file; echo $?; rm file').stdout).toBe("0\n");
    expect(inShell('trap "" XFSZ; ulimit -f 140000; "$0" "$@" -o file; echo $?; ls')).toMatchObject({
      stdout: "2\n",
      stderr: expect.stringContaining("file too large"),
    });
  });

  test("without a trace's name, reads those of all ranks", () => {
    const cwd = scratch();
    for (const rank of [10, 2])
      writeTrace({ launches: [[{ exit: 5 }]], file: join(cwd, `trace-${rank}.kct`) });
    expect(kclock(["export", "--format", "csv", "-o", "-"], { cwd }).stdout.match(/trace-\d+/g)).toEqual([
      "trace-2",
      "trace-10",
    ]);
  });

  test("refuses bad input, and harms no file", () => {
    const bytes = readFileSync(fixture);
    const [trace, output] = [scratchFile("copy.kct", bytes), scratchFile("old.csv", "kept")];
    expect(refusal(["export", trace, "--format", "csv", "-o", trace])).toContain("would replace its trace");
    expect(refusal(["export", trace, "-o", "out.txt"])).toContain("implies no format");
    expect(refusal(["export", "missing.kct", "-o", output])).toContain("cannot read the trace");
    expect(refusal(["export", trace, "--format", "csv", "-o", "/dev/full"])).toContain("no space left");
    expect(readFileSync(trace)).toEqual(bytes);
    writeFileSync(
      trace,
      bytes.map((byte, at) => (at === bytes.length - 100 ? ~byte : byte)),
    );
    expect(refusal(["export", trace, "-o", output])).toContain("damaged");
    expect([readdirSync(dirname(output)), readFileSync(output, "utf8")]).toEqual([["old.csv"], "kept"]);
  });

  test("exports a cut-off trace up to its last whole launch", () => {
    const output = scratchFile("cut.csv");
    const exported = exportTraces(scratchFile("cut.kct", readFileSync(late()).subarray(0, -60)), output);
    expect([exported.count, codesOf(exported), existsSync(output)]).toEqual([2, ["truncated"], true]);
  });
});
