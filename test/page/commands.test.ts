/** `kclock view`, and `--html` on `report`, `run` and `record`. */

import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { bin, execute, kclock, refusal, scratch, scratchFile } from "../support/tools.ts";
import { contentOf } from "../support/viewers/page.ts";
import { onDriver, systemDriver } from "../support/vulkan/drivers.ts";

const fixture = join(root, "test/fixtures/v1.kct");
const noDisplay = { DISPLAY: "", WAYLAND_DISPLAY: "" };

function directoryWith(...traces) {
  const directory = scratch();
  for (const name of traces) copyFileSync(fixture, join(directory, name));
  return directory;
}

test("`report --html` prints what it prints without, and the page has the same report", () => {
  const file = scratchFile("page.html");
  const { stdout, status } = kclock(["report", fixture, "--json", "--html", file]);
  expect([status, stdout]).toEqual([0, kclock(["report", fixture, "--json"]).stdout]);
  expect(contentOf(file).report).toEqual(JSON.parse(stdout));
});

describe("`view`", () => {
  test("without a display, says where the page is", () => {
    const cwd = directoryWith("trace.kct");
    const { status, stdout, stderr } = kclock(["view"], { cwd, env: noDisplay });
    expect([status, stdout]).toEqual([0, "Page: trace.kct.html\n"]);
    expect(stderr).toContain("There is no display.");
    expect(contentOf(join(cwd, "trace.kct.html")).kernels[0].title).toBe("mandelbrot.comp");
  });

  test("finds the traces of all ranks", () => {
    const cwd = directoryWith("trace-0.kct", "trace-1.kct");
    expect(kclock(["view"], { cwd, env: noDisplay }).stdout).toBe("Page: trace-0.kct+1.html\n");
    expect(contentOf(join(cwd, "trace-0.kct+1.html")).traces).toHaveLength(2);
  });

  /** The only program on its path is an opener that runs `script`. */
  function viewWith(script, name) {
    const opener = scratchFile("xdg-open", `#!/bin/sh\n${script}\n`);
    chmodSync(opener, 0o755);
    const cwd = directoryWith(name);
    return { cwd, ...kclock(["view", name], { cwd, env: { DISPLAY: "stand-in", PATH: dirname(opener) } }) };
  }

  test("gives the system's opener the page as one argument, whatever its name", () => {
    const name = "a b; $(x) '.kct";
    const { cwd, stderr } = viewWith('printf "%s\\n" "$@" > opened', name);
    expect(stderr).toBe("");
    expect(readFileSync(join(cwd, "opened"), "utf8")).toBe(`${join(cwd, name)}.html\n`);
  });

  test("says so if the opener fails", () => {
    expect(viewWith("exit 3", "a.kct")).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("could not open it"),
    });
  });
});

test("a page never replaces a trace, and a refusal leaves no file", () => {
  const cwd = directoryWith("a.kct", "b.kct");
  expect(refusal(["report", "--html", "a.kct", "b.kct"], { cwd })).toContain("would replace a trace");
  expect(refusal(["view", "b.kct", "--html", "./b.kct"], { cwd })).toContain("would replace a trace");
  expect(refusal(["report", "a.kct", "--html", "--json"], { cwd })).toContain("Give the name of a file");
  expect(refusal(["report", "a.kct", "--html", "none/a.html"], { cwd })).toContain("cannot write the file");
  expect(refusal(["view", "c.kct"], { cwd, env: noDisplay })).toContain("cannot read the trace");
  const piped = execute(
    ["sh", "-c", 'cat a.kct | "$0" "$1" report /dev/stdin --html a.html', process.execPath, bin],
    { cwd },
  );
  expect([piped.status, piped.stderr]).toEqual([2, expect.stringContaining("from a pipe")]);
  expect(readdirSync(cwd)).toEqual(["a.kct", "b.kct"]);
  for (const name of readdirSync(cwd))
    expect(readFileSync(join(cwd, name)).equals(readFileSync(fixture))).toBe(true);
});

test("`record --html` keeps the program's status and its trace, even if the page cannot be written", () => {
  const cwd = scratch();
  const record = (page, env = {}) =>
    kclock(["record", "--html", page, "--", "sh", "-c", "exit 7"], { cwd, env });
  expect(record("none/a.html")).toMatchObject({
    status: 7,
    stderr: expect.stringContaining("cannot write the file"),
  });
  expect(existsSync(join(cwd, "trace.kct"))).toBe(true);
  expect(record("a.html")).toMatchObject({
    status: 7,
    stdout: "",
    stderr: expect.stringContaining("Page: a.html\n"),
  });
  expect(record("a.html", { PMI_RANK: "1", PMI_SIZE: "2" }).stderr).not.toContain("Page:");
  expect(contentOf(join(cwd, "a-1.html")).traces[0].rank).toBe(1);
});

onDriver(systemDriver, (driver) => {
  test("`run --html` draws every zone that the report counts", () => {
    const file = scratchFile("page.html");
    const args = ["u32[1024]=zeros", "u32=32", "u32=50"].flatMap((arg) => ["--arg", arg]);
    const options = ["--groups", "4,4", "--probes", "all", "--timeline", "--repeat", 2, "--html", file];
    const { stdout, kernel } = driver.run(join(root, "examples/mandelbrot.comp"), ...args, ...options);
    const { kernels, columnsOf } = contentOf(file);
    const drawn = kernels[0].launches.map((launch) => columnsOf(launch).zones.node.length);
    expect(stdout).toContain(`Page: ${file}\n`);
    expect(drawn).toHaveLength(2);
    expect(drawn[0] + drawn[1]).toBe(kernel.zones.reduce((sum, { count }) => sum + count, 0));
    expect(kernels[0].sources[0].lines).toContainEqual([kernel.lines[0].line, kernel.lines[0].text]);
  });
});
