/**
 * Decides who gets `cl_khr_kernel_clock` from kclock, where the driver lacks it. A portable kernel takes another
 * path once it sees the extension, so by default only a source that does not build without it gets it.
 *
 * That is known only when the program is built, and its text is fixed when it is created. So the text gets the
 * extension inside an `#ifdef`, and a build option switches that on.
 */

import { KclockError } from "../../../base/diagnostic.js";
import { type ClockSource, extensionText } from "../../../languages/opencl-c/clock-text.js";
import { mayMention } from "../../../languages/opencl-c/includes.js";
import type { OpenclSource } from "../../../languages/opencl-c/options.js";
import { clockSourceOf, compileOn } from "../../../launchers/opencl/client.js";
import { claimedScopes, deviceKey, type OpenclFacts } from "../../../launchers/opencl/facts.js";
import { Origin } from "../../channel/messages/enumerations.js";
import { includeVariable } from "../../channel/protocol.js";
import { supplyVariable } from "../../program/environment.js";
import type { Environment } from "../backend.js";

const switchMacro = "KCLOCK_SUPPLIES_CLOCK";
const switchOption = ` -D${switchMacro}`;
const byteOrderMark = Buffer.from("\ufeff");
const clockNames = /kernel_clock|clock_read/;

/** Whether the layer has built a program with the extension, judging by the options. */
export const hasSuppliedClock = ({ options }: OpenclSource) => options.endsWith(switchOption);

const isAlwaysSupplied = (env: Environment) => env[supplyVariable] === "1";

/** The clock that kclock can give the device. There is none if its driver has the extension. */
async function clockToSupply(facts: OpenclFacts, env: Environment) {
  return claimedScopes(facts).length === 0 ? clockSourceOf(facts, env) : undefined;
}

/** Whether the layer is to add the extension to the device's list. */
export async function listsClock(facts: OpenclFacts, env: Environment): Promise<boolean> {
  return isAlwaysSupplied(env) && Boolean(await clockToSupply(facts, env));
}

/** What the driver gets in place of a program's code. Empty if it gets the program's own. */
export async function codeWithClock(
  origin: Origin,
  code: Uint8Array,
  facts: OpenclFacts,
  env: Environment,
): Promise<Uint8Array> {
  const clock = (origin === Origin.il || mayWantClock(code)) && (await clockToSupply(facts, env));
  if (clock && origin === Origin.source) return withSwitch(code, clock);
  return (clock && (await loweredFor(clock, code))) || new Uint8Array();
}

/** What the options of a build gain, to switch the extension on. Empty if it stays off. */
export async function optionForClock(
  source: OpenclSource,
  facts: OpenclFacts,
  env: Environment,
): Promise<string> {
  const clock = mayWantClock(source.code) && (await clockToSupply(facts, env));
  return clock && (isAlwaysSupplied(env) || (await needsClock(source, clock, facts, env)))
    ? switchOption
    : "";
}

/** One that defines such a function without asking for the extension has its own. */
function mayWantClock(code: Uint8Array): boolean {
  const text = Buffer.from(code).toString("latin1");
  if (text.includes("kernel_clock")) return true;
  return /clock_read|#\s*include/.test(text) && !/\bclock_read_\w+\s*\(\s*(void\s*)?\)\s*\{/.test(text);
}

function withSwitch(code: Uint8Array, clock: ClockSource): Buffer {
  const text = byteOrderMark.equals(code.subarray(0, 3)) ? code.subarray(3) : code;
  return Buffer.concat([
    Buffer.from(`#ifdef ${switchMacro}\n${extensionText(clock)}#endif\n#line 1\n`),
    text,
  ]);
}

/** Tried in our launcher, since a compiler prints to the standard error of a process in which a build fails. */
async function needsClock(source: OpenclSource, clock: ClockSource, facts: OpenclFacts, env: Environment) {
  if (!mayMention(clockNames, source)) return false;
  const code = withSwitch(source.code, clock);
  const buildsWith = async (option: string) => {
    const options = `${source.options}${option} ${env[includeVariable] ?? ""}`;
    return (await compileOn(deviceKey(facts), env, { ...source, code, options })).succeeded;
  };
  try {
    return !(await buildsWith("")) && (await buildsWith(switchOption));
  } catch (error) {
    // The program then meets the driver as it would alone.
    if (error instanceof KclockError) return false;
    throw error;
  }
}

/** SPIR-V whose clock reads a CPU runtime without the extension can run. Undefined if it has none, or is faulty. */
export async function loweredFor({ from }: ClockSource, code: Uint8Array): Promise<Uint8Array | undefined> {
  if (from !== "cpu") return undefined;
  const { lower } = await import("../../../lowering/clock-file.js");
  try {
    const lowered = lower(code, { target: "opencl-cpu" }).code;
    return Buffer.compare(lowered, code) === 0 ? undefined : lowered;
  } catch (error) {
    // The driver's own error says more to the program.
    if (error instanceof KclockError) return undefined;
    throw error;
  }
}
