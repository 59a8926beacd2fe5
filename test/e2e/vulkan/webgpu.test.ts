/** WGSL through Dawn, whose markers are empty functions. */

import { readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { dawn, root } from "../../../scripts/tools.js";
import { missingEnvironment, need, reportOf, scratchFile, shader, succeed } from "../../support/tools.ts";
import { findingCodes, newLavapipe, onDriver, validation } from "../../support/vulkan/drivers.ts";

/** The validation layer prints what it finds among the program's output. */
const validated = newLavapipe.with(validation.env);

/** Records the example's host, which must print what it does alone. */
function recorded(edit, ...options) {
  const host = scratchFile("host.mjs", edit(readFileSync(join(root, "examples/webgpu-host.mjs"), "utf8")));
  symlinkSync(join(dawn.prefix, "node_modules"), join(dirname(host), "node_modules"));
  const command = [process.execPath, host, shader("pipeline.wgsl")];
  const alone = succeed(command, { env: validated.env });
  expect(Number(alone.stdout)).toBeGreaterThan(0);
  const { status, stdout, stderr, trace } = validated.record(command, ...options);
  expect([status, stdout], stderr).toEqual([0, alone.stdout]);
  const { kernels } = reportOf(trace, "--by", "payload");
  expect(kernels).toMatchObject([{ launches: 1, groups: 64, dropped: 0 }]);
  return kernels[0];
}

// Dawn refuses the older lavapipe.
onDriver(newLavapipe, () => {
  beforeEach((context) => need(context, missingEnvironment(dawn)));

  test("zones nest and overlap, and have exact counts and payloads", () => {
    const kernel = recorded((text) => text, "--timeline", "--probes", "calls");
    const { name, streams, zoneTree, payloads, correctedTotalNs } = kernel;
    expect({ name, correctedTotalNs }).toEqual({ name: "tiles", correctedTotalNs: null });
    expect(findingCodes(kernel)).toEqual([]);
    expect(zoneTree.map(({ depth, name, count, overlaps }) => [depth, name, count, overlaps])).toEqual([
      [0, "stage_1", 3 * streams, undefined],
      [1, "scramble() in tiles", 3 * streams, undefined],
      [2, "stage_2", 3 * streams, undefined],
      [0, "größe", 64, undefined],
      [0, "copy", 3 * streams, true],
    ]);
    expect(Object.fromEntries(payloads.map((row) => [`${row.name} ${row.payload}`, row.count]))).toEqual({
      ...{ "copy 0": streams, "copy 1": streams, "copy 2": streams },
      ...{ "stage_2 10": streams, "stage_2 11": streams, "stage_2 12": streams },
      "größe 2": 64,
    });
  });

  test("a kernel in a labelled module is named after the label and its entry point, which -k finds", () => {
    const labelled = (text) =>
      text
        .replace("=disable_symbol_renaming", "$&,use_user_defined_labels_in_backend")
        .replace("{ code:", '{ label: "copies", code:');
    expect(recorded(labelled, "-k", "tiles").name).toBe("copies:tiles");
  });

  test("without the toggle that keeps names, work-groups are timed and the report names the toggle", () => {
    const { zones, findings } = recorded((text) => text.replace(/create\(\[.*\]\)/, "create([])"));
    expect(zones).toEqual([]);
    expect(findings.find(({ code }) => code === "markers-unnamed").message).toContain(
      "disable_symbol_renaming",
    );
  });
});
