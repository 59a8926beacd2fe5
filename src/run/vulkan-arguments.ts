/** Matches the `--arg`s of `kclock run` with what a Vulkan kernel takes. */

import { KclockError } from "../base/diagnostic.js";
import type { BufferParameter, PushScalar } from "../languages/spirv/vulkan/layouts.js";
import type { KernelInterface } from "../languages/spirv/vulkan/reflect.js";
import { type Argument, type BufferArgument, badArgument, type ScalarArgument } from "./arguments.js";
import { checkElements } from "./elements.js";
import type { RunOptions } from "./request.js";

export const sharedMemoryHelp =
  "a Vulkan kernel declares its shared memory itself; size it with --spec or -D";

const describeBuffer = ({ name, set, binding }: BufferParameter) =>
  `"${name}" (set ${set}, binding ${binding})`;
const describeScalar = ({ name, type }: PushScalar) => `"${name}" (${type.name})`;

/** Buffers bind in order of set and binding, and scalars fill the push constants in order. */
export function bindArguments(
  { buffers: parameters, scalars: members }: KernelInterface,
  args: readonly Argument[],
  options: RunOptions = {},
) {
  const local = args.find((arg) => arg.kind === "local");
  if (local) throw badArgument(local, "Vulkan has no local arguments", sharedMemoryHelp);
  const buffers = args.filter((arg) => arg.kind === "buffer");
  const scalars = args.filter((arg) => arg.kind === "scalar");
  const wanted = { buffer: parameters.map(describeBuffer), scalar: members.map(describeScalar) };
  checkCount("buffer", buffers, wanted, "f32[1024]=zeros");
  checkCount("scalar", scalars, wanted, `${members.at(scalars.length)?.type.name}=1`);
  return {
    buffers: parameters.map((parameter, index) => ({
      parameter,
      argument: checkBuffer(buffers[index], parameter, options),
    })),
    pushConstants: packPushConstants(members, scalars),
  };
}

function checkCount(
  kind: "buffer" | "scalar",
  given: readonly Argument[],
  all: Readonly<Record<"buffer" | "scalar", readonly string[]>>,
  example: string,
): void {
  const wanted = all[kind];
  const counted = (each: typeof kind, names = all[each]) =>
    `${names.length} ${each}${names.length === 1 ? "" : "s"}${names.length > 0 ? `: ${names.join(", ")}` : ""}`;
  const other = kind === "buffer" ? "scalar" : "buffer";
  const list = `the kernel takes ${counted(kind)}${all[other].length > 0 ? `; and ${counted(other)}` : ""}`;
  const extra = given.at(wanted.length);
  if (extra) throw badArgument(extra, `one ${kind} too many`, `remove it; ${list}`);
  if (given.length === wanted.length) return;
  throw new KclockError({
    code: "missing-argument",
    message: `there is no --arg for the ${kind} ${wanted[given.length]}`,
    help: `add one such as --arg '${example}'; ${list}`,
  });
}

function checkBuffer(
  argument: BufferArgument,
  parameter: BufferParameter,
  options: RunOptions,
): BufferArgument {
  checkElements(argument, { name: describeBuffer(parameter), elementType: parameter.elementType }, options);
  if (argument.bytes.length >= parameter.minBytes) return argument;
  const problem = `it has ${argument.bytes.length} bytes, and ${describeBuffer(parameter)} needs at least ${parameter.minBytes}`;
  throw badArgument(
    argument,
    problem,
    "make it longer, or check the order: buffers bind by set, then binding",
  );
}

function packPushConstants(members: readonly PushScalar[], scalars: readonly ScalarArgument[]): Uint8Array {
  const end = Math.max(0, ...members.map(({ offset, type }) => offset + type.bytes));
  const bytes = new Uint8Array(4 * Math.ceil(end / 4));
  for (const [index, member] of members.entries()) {
    const { type, bytes: value } = scalars[index];
    // An integer of the other signedness is welcome as long as it means the same number.
    const isSameInteger =
      !type.isFloat &&
      !member.type.isFloat &&
      type.bytes === member.type.bytes &&
      value[value.length - 1] < 0x80;
    if (type !== member.type && !isSameInteger) {
      const problem = `it is ${type.name}, and fills the push constant ${describeScalar(member)}`;
      throw badArgument(
        scalars[index],
        problem,
        `give it as ${member.type.name}=…, or check the order of the scalars`,
      );
    }
    bytes.set(value, member.offset);
  }
  return bytes;
}
