/** An empty recording names only the causes that fit its program, and a report only the options that are missing. */

import { expect, test } from "vitest";
import { includeDirectory } from "../../../src/base/files.ts";
import { recorded } from "../../support/header/zones.ts";
import { compiled, scratchFile } from "../../support/tools.ts";

function causesOf(command, options?) {
  const { message } = recorded(command, options).report.warnings.find(
    ({ code }) => code === "nothing-captured",
  );
  return message.split("\n- ").slice(1);
}

const program = (source, ...flags) =>
  compiled(["cc", `-I${includeDirectory}`, scratchFile("main.c", source), ...flags]);
const withHeader = (body) =>
  program(`#include <kclock/kclock.h>\nint main(int count, char** words) { ${body} }`);

/** An empty library under that name. */
const libraryNamed = (name) => compiled(["cc", "-shared", "-xc", "/dev/null"], name);
const linkedWith = (name) => program("int main() {}", "-Wl,--no-as-needed", libraryNamed(name));

test("a program that uses no API gets one cause, and one that fails gets its status", () => {
  expect(causesOf(["true"])).toEqual([expect.stringContaining("not seen to use a GPU's API")]);
  expect(causesOf(["sh", "-c", "exit 3"], { status: 3 })).toEqual([
    "the program failed with status 3 before it launched a kernel",
  ]);
});

test.for([
  ["libvulkan.so.1", "Vulkan"],
  ["libOpenCL.so.1", "OpenCL"],
  ["libcuda.so.1", "CUDA"],
  ["libamdhip64.so.6", "HIP"],
])("a program that is linked with %s hears only of %s", ([library, api]) => {
  const apis = causesOf(["env", linkedWith(library)]).map((cause) => cause.match(/Vulkan|OpenCL|CUDA|HIP/g));
  expect([...new Set(apis.flat())]).toEqual([api]);
});

test("a library that a script's child loads is seen", () => {
  const script = scratchFile("start", `LD_PRELOAD=${libraryNamed("libvulkan.so.1")} sleep 1; true`);
  expect(causesOf(["sh", script], { env: { VK_LOADER_LAYERS_DISABLE: "~all~" } })).toEqual([
    "Vulkan's layers are turned off, by VK_LOADER_LAYERS_DISABLE=~all~",
  ]);
});

test.for([
  ["but not that call", 'KC_KERNEL("lonely");'],
  ["did not reach that call", "if (count > 1) KC_SESSION();"],
  ["no block with KC_KERNEL ran", "KC_SESSION();"],
])("a program with the header: %s", ([cause, body]) => {
  expect(causesOf([withHeader(body)], { flags: ["--profile-from-start", "off"] })).toEqual([
    expect.stringContaining(cause),
  ]);
});

test("a report advises no option that was given", () => {
  const many = withHeader(`KC_SESSION();
    { KC_KERNEL("zoned"); KC_ZONE("visit"); }
    { KC_KERNEL("too many zones"); ${'KC_MARK("mark");\n'.repeat(40)} }
    for (int run = 0; run < 999; run++) { KC_KERNEL_AT("plain", run); }`);
  const recordedWith = (...flags) => recorded([many], { flags: ["--buffer", "4K", ...flags] });
  const advice = ["less with --every-group, -k or -c", "use --every-group"];
  const [plain, given] = [
    recordedWith(),
    recordedWith("--probes", "calls,loops,barriers", "--every-group", "2", "-c", "5"),
  ];
  const isIn = (recording) => (text) => recording.stderr.replace(/\s+/g, " ").includes(text);
  expect([advice.filter(isIn(plain)), advice.filter(isIn(given))]).toEqual([advice, []]);
  expect(isIn(given)("record less with -k")).toBe(true);
  expect(given.report.kernels[0].given).toContain("--probes all");
  // That option does nothing for a kernel with KC_KERNEL.
  expect(["none: mark some", "try --probes all"].map(isIn(plain))).toEqual([true, false]);
});
