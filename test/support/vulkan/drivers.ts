/** The Vulkan drivers that end-to-end tests run on: both lavapipes, or the one device that `check:gpu` names. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { conda, systemLavapipe, vulkanManifests } from "../../../scripts/tools.js";
import { Stream } from "../../../src/records/layout.ts";
import { readTrace } from "../../../src/trace/reader.ts";
import {
  built,
  describeEach,
  execute,
  kclock,
  missingConda,
  reportOf,
  scratchFile,
  shader,
  system,
} from "../tools.ts";

const device = process.env.KCLOCK_TEST_DEVICE;
/** Makes that driver's device the only one, of any API. */
const manifestIs = (file) => ({
  VK_ICD_FILENAMES: file,
  VK_DRIVER_FILES: file,
  OCL_ICD_VENDORS: "/no/such/vendors",
  CUDA_VISIBLE_DEVICES: "",
});
const hasValidation = vulkanManifests("explicit_layer.d").some((file) => file.includes("khronos_validation"));

export const validation = {
  env: { VK_INSTANCE_LAYERS: "VK_LAYER_KHRONOS_validation" },
  missing: !hasValidation && "the validation layer is not installed",
  /** The ids of the messages in a program's output. */
  messagesIn: ({ stdout, stderr }) =>
    [...new Set((stdout + stderr).match(/\b(VUID|UNASSIGNED|SYNC)-[\w.-]+/g))].sort(),
};

/** Clearing the default buffer would be a tenth of a small test's time. */
const smallBuffer = device ? [] : ["--buffer", "16M"];

class Driver {
  constructor(
    readonly name,
    readonly env,
    readonly missing,
    readonly isLavapipe = true,
    readonly tags = [],
  ) {}

  with(env) {
    return new Driver(this.name, { ...this.env, ...env }, this.missing, this.isLavapipe, this.tags);
  }

  /** This lavapipe with one of the oddities of `odd-driver.cpp`. */
  odd(oddity) {
    const { ICD } = JSON.parse(readFileSync(this.env.VK_ICD_FILENAMES, "utf8"));
    const library_path = built("odd-driver", "-shared", "-fPIC", "-ldl");
    const manifest = scratchFile(
      "odd.json",
      JSON.stringify({ file_format_version: "1.0.0", ICD: { ...ICD, library_path } }),
    );
    return this.with({ ...manifestIs(manifest), ODD_DRIVER: ICD.library_path, ODDITY: oddity });
  }

  kclock(args, options = {}) {
    return kclock(args, { ...options, env: this.env });
  }

  /** `kclock run`, which must succeed. */
  run(file, ...args) {
    const trace = scratchFile("trace.kct");
    const result = this.kclock([
      "run",
      file,
      "-o",
      trace,
      ...(device ? ["--device", device] : smallBuffer),
      ...args,
    ]);
    expect(result.status, result.stderr).toBe(0);
    const report = reportOf(trace);
    return { ...result, trace, report, kernel: report.kernels[0] };
  }

  record(command, ...options) {
    const trace = scratchFile("trace.kct");
    const result = this.kclock(["record", "-o", trace, ...smallBuffer, ...options, "--", ...command]);
    return { ...result, trace, report: reportOf(trace) };
  }

  /** Records a scenario of `host.cpp`, and checks that the program did just what it does alone. */
  play(context, [scenario, ...numbers], ...options) {
    const command = host(scenario, ...numbers);
    const alone = execute(command, { env: this.env });
    if (alone.status === 77) context.skip(`${this.name} cannot play "${scenario}"`);
    expect(alone.status, alone.stderr).toBe(0);
    const recorded = this.record(command, ...options);
    expect([recorded.status, recorded.stdout], recorded.stderr).toEqual([0, alone.stdout]);
    return recorded;
  }
}

let tally: string;

/** The command for a scenario of `host.cpp`. */
export function host(scenario, ...numbers) {
  tally ??= system.compile(shader("tally.comp"), "-g");
  return [built("host", "-l:libvulkan.so.1"), scenario, tally, ...numbers];
}

/** For each launch in a trace: its grid, and how many distinct work-groups its records name. */
export function launchesIn(trace) {
  const launches = [];
  for (const event of readTrace(trace)) {
    if (event.type !== "launch" || event.launch.plain) continue;
    const { streams } = event.records;
    const stride = streams.length / event.launch.streams;
    const ids = Array.from({ length: event.launch.streams }, (_, row) =>
      streams.subarray(row * stride + 1, row * stride + 4).join(),
    );
    launches.push({ ...event.launch, groups: new Set(ids).size });
  }
  return launches;
}

/** For each recorded stream in a trace, its total of ticks in each node of the zone tree. */
export function totalsIn(trace) {
  const rows = [];
  for (const { launch, records } of readTrace(trace)) {
    if (!launch || launch.plain) continue;
    const stride = records.streams.length / launch.streams;
    for (let at = 0; at < records.streams.length; at += stride)
      rows.push(
        [...records.streams.subarray(at + Stream.counters, at + stride)].filter((_, word) => word % 2),
      );
  }
  return rows;
}

export const systemDriver = device
  ? new Driver(device, {}, false, false)
  : new Driver(
      "the system's lavapipe",
      manifestIs(systemLavapipe()),
      !systemLavapipe() && "lavapipe is not installed",
    );

/** With conda-forge's loader and validation layer too, so that both ages of each are tested. */
export const newLavapipe = new Driver(
  "lavapipe 26",
  {
    ...manifestIs(
      join(
        conda.vulkan.prefix,
        `share/vulkan/icd.d/lvp_icd.${process.arch === "x64" ? "x86_64" : "aarch64"}.json`,
      ),
    ),
    VK_LAYER_PATH: join(conda.vulkan.prefix, "share/vulkan/explicit_layer.d"),
    LD_LIBRARY_PATH: join(conda.vulkan.prefix, "lib"),
  },
  missingConda,
  true,
  ["full"],
);

export const onDriver = (driver, tests) => describeEach("on %s", [driver], tests);

export const onEachDriver = (tests) =>
  describeEach("on %s", device ? [systemDriver] : [systemDriver, newLavapipe], tests);

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
/** How the kernel was recorded. What it loses, and how much probes slow it, depend on the machine and its load. */
export const caveatsOf = (kernel) =>
  kernel.findings.filter(({ kind, code }) => kind === "caveat" && code !== "perturbed");
export const findingCodes = (kernel) => caveatsOf(kernel).map((finding) => finding.code);
