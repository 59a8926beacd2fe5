/** Matches the options of `kclock run` with what a SPIR-V kernel takes. */

import { KclockError } from "../../diagnostic.js";
import { encodeScalar } from "../../languages/scalars.js";
import type { BufferSlot, PushScalar } from "../../languages/spirv/layouts.js";
import type { SpirvModule } from "../../languages/spirv/module.js";
import type { GroupAxis, KernelInterface } from "../../languages/spirv/reflect.js";
import { specConstants } from "../../languages/spirv/specialisation.js";
import { type Argument, type BufferArgument, badArgument, type ScalarArgument } from "../arguments.js";

export const sharedMemoryHelp =
  "a Vulkan kernel declares its shared memory itself; size it with --spec or -D";

const describeSlot = ({ name, set, binding }: BufferSlot) => `"${name}" (set ${set}, binding ${binding})`;
const describeScalar = ({ name, type }: PushScalar) => `"${name}" (${type.name})`;

/** Buffers bind in order of set and binding, and scalars fill the push constants in order. */
export function bindArguments(
  { buffers: slots, scalars: members }: KernelInterface,
  args: readonly Argument[],
) {
  const local = args.find((arg) => arg.kind === "local");
  if (local) throw badArgument(local, "Vulkan has no local arguments", sharedMemoryHelp);
  const buffers = args.filter((arg) => arg.kind === "buffer");
  const scalars = args.filter((arg) => arg.kind === "scalar");
  checkCount("buffer", buffers, slots.map(describeSlot), "f32[1024]=zeros");
  checkCount("scalar", scalars, members.map(describeScalar), `${members.at(scalars.length)?.type.name}=1`);
  return {
    buffers: slots.map((slot, index) => ({ slot, argument: checkBuffer(buffers[index], slot) })),
    pushConstants: packPushConstants(members, scalars),
  };
}

function checkCount(
  kind: string,
  given: readonly Argument[],
  wanted: readonly string[],
  example: string,
): void {
  const takes = `the kernel takes ${wanted.length} ${kind}${wanted.length === 1 ? "" : "s"}`;
  const list = wanted.length > 0 ? `${takes}: ${wanted.join(", ")}` : takes;
  const extra = given.at(wanted.length);
  if (extra) throw badArgument(extra, `one ${kind} too many`, `remove it; ${list}`);
  if (given.length === wanted.length) return;
  throw new KclockError({
    code: "missing-argument",
    message: `there is no --arg for the ${kind} ${wanted[given.length]}`,
    help: `add one such as --arg '${example}'; ${list}`,
  });
}

function checkBuffer(argument: BufferArgument, slot: BufferSlot): BufferArgument {
  // NumPy makes 64-bit arrays unless told otherwise. Any other difference in type is likely meant.
  const [, kind, bits] = /^([fiu])(8|16|32)$/.exec(slot.elementType ?? "") ?? [];
  if (argument.file !== undefined && /^[fiu]8$/.test(argument.dtype) && kind) {
    const dtype = `numpy.${{ f: "float", i: "int", u: "uint" }[kind]}${bits}`;
    const problem = `it has 8-byte elements, and ${describeSlot(slot)} holds ${slot.elementType}`;
    throw badArgument(
      argument,
      problem,
      `convert it with .astype(${dtype}), or keep its bytes with .view(${dtype})`,
    );
  }
  if (argument.bytes.length >= slot.minBytes) return argument;
  const problem = `it has ${argument.bytes.length} bytes, and ${describeSlot(slot)} needs at least ${slot.minBytes}`;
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

/** The values of the specialisation constants, and the work-group size that results. */
export function specialise(
  module: SpirvModule,
  axes: readonly GroupAxis[],
  given: Readonly<Record<string, string | number | boolean>>,
  groupSize: readonly number[] | undefined,
) {
  const constants = [...specConstants(module)];
  const values = new Map<number, Buffer>();
  const set = (option: string, key: string, text: string) => {
    const fail = (problem: string, help: string) =>
      new KclockError({ code: "bad-constant", message: `${option}: ${problem}`, help });
    const [number, constant] = constants.find(([id, { name }]) => key === String(id) || key === name) ?? [];
    if (number === undefined || !constant?.type) {
      const known = constants.map(([id, { name }]) => (name ? `${id} (${name})` : id)).join(", ");
      throw fail(
        `the kernel has no specialisation constant ${key}`,
        known ? `it has ${known}` : "it has none",
      );
    }
    const value = constant.type.parse(text);
    if (value === undefined) throw fail(`${text} is no ${constant.type.name}`, `give ${constant.type.range}`);
    const bytes = encodeScalar(constant.type, value);
    if (values.get(number)?.equals(bytes) === false)
      throw fail(`constant ${number} is set twice`, "give it one value");
    values.set(number, bytes);
  };

  for (const [key, value] of Object.entries(given)) set(`--spec ${key}=${value}`, key, String(value));
  for (const [axis, { size, specId }] of groupSize ? axes.entries() : []) {
    const wanted = groupSize?.[axis];
    if (specId !== undefined) set(`--group-size ${groupSize}`, String(specId), String(wanted));
    else if (size !== wanted) throw fixedSize(axes, "xyz"[axis]);
  }
  const sizes = axes.map(({ size, specId }) => values.get(specId ?? -1)?.readUInt32LE() ?? size);
  if (sizes.includes(0))
    throw new KclockError({ code: "group-size", message: "a work-group size is 0", help: "give at least 1" });
  return { values, groupSize: sizes };
}

function fixedSize(axes: readonly GroupAxis[], axis: string): KclockError {
  return new KclockError({
    code: "group-size",
    message: `--group-size cannot change ${axis}: the kernel's size is ${axes.map(({ size }) => size ?? "?").join(",")}`,
    help: `leave the option out, or declare layout(local_size_${axis}_id = N) in the shader`,
  });
}
