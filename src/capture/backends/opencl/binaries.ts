/** Finds the kernels that record themselves in a driver's binary, as of SYCL that was compiled ahead of time. */

import { listAt } from "../../../base/lists.js";
import { recorderPrefix } from "../../../records/header-buffer.js";
import { Bytes, ifReadable } from "../../../toolchains/cuda/containers/bytes.js";
import { Elf, type ElfSymbol, isElf } from "../../../toolchains/cuda/containers/elf.js";

const relocationBytes = 24;

/** How the text of a `KC_KERNEL` begins: see `include/kclock/detail/zones/site-text.h`. */
const kernelText = /k\d{1,10}\n[ -\xff]{1,4096}\n/;

/** Their symbols. Undefined if it has some, and is of a form that does not show which. */
export function headerKernelsInBinary(binary: Uint8Array): Set<string> | undefined {
  const file = new Bytes(binary, "driver's binary");
  if (!file.all.includes(recorderPrefix)) return new Set();
  const found = ifReadable(() => {
    // Intel's CPU runtime keeps an ordinary object file there.
    const object = isElf(file) ? new Elf(file).section(".ocl.obj") : undefined;
    return object && isElf(object) ? usersOfRecorder(new Elf(object)) : undefined;
  });
  return found ?? (kernelText.test(file.all.toString("latin1")) ? undefined : new Set());
}

/** Also through the functions that they call. */
function usersOfRecorder(object: Elf): Set<string> {
  const symbols = object.symbols();
  const holderOf = (section: number, offset: number) =>
    symbols.find(
      (some) => some.section === section && some.value <= offset && offset < some.value + some.size,
    );
  const users = new Map<ElfSymbol | undefined, ElfSymbol[]>();
  for (const [section, { name }] of object.sections.entries()) {
    const table = object.section(`.rela${name}`);
    for (let at = 0; table && at < table.length; at += relocationBytes) {
      const user = holderOf(section, table.u64(at));
      const target = symbols.at(table.u32(at + 12));
      // A local function is named by its section and an addend.
      const used = target?.name === "" ? holderOf(target.section, table.u64(at + 16)) : target;
      if (user) listAt(users, used).push(user);
    }
  }
  const found = new Set(symbols.filter(({ name }) => name.includes(recorderPrefix)));
  for (const symbol of found) for (const user of users.get(symbol) ?? []) found.add(user);
  return new Set([...found].map(({ name }) => name));
}
