/** `--spec` and `--group-size`, as the specialisation constants of a SPIR-V module. */

import { KclockError } from "../base/diagnostic.js";
import { encodeScalar } from "../languages/common/scalars.js";
import type { SpirvModule } from "../languages/spirv/core/module.js";
import { specConstants } from "../languages/spirv/core/specialisation.js";
import type { GroupAxis } from "../languages/spirv/vulkan/reflect.js";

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
