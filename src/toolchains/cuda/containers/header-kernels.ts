/** Finds the kernels that record themselves through kclock's header, also in an image that has no PTX. */

import { kernelsOf } from "../../../languages/ptx/kernels.js";
import { readPtx } from "../../../languages/ptx/read.js";
import { recorderPrefix } from "../../../records/header-buffer.js";
import { ifReadable } from "./bytes.js";
import { architectureOf } from "./cubin.js";
import type { Elf } from "./elf.js";
import { cubinOfImage, ptxOfImage, symbolsOf } from "./image.js";
import { canDecode, SpecialRegister } from "./machine-code.js";
import { machineKernelsOf } from "./machine-kernels.js";

/** Their symbols. */
export function headerKernelsOf(image: Uint8Array, device?: number): Set<string> {
  const symbols = symbolsOf(image, device);
  if (symbols.length > 0 && !symbols.some(({ name }) => name.includes(recorderPrefix))) return new Set();
  return new Set(
    ifReadable(() => inPtx(ptxOfImage(image, device).ptx)) ??
      ifReadable(() => inMachineCode(cubinOfImage(image, device))),
  );
}

function inPtx(ptx: Uint8Array): string[] {
  if (!Buffer.from(ptx).includes(recorderPrefix)) return [];
  return kernelsOf(readPtx(ptx)).flatMap(({ symbol, recordsItself }) => (recordsItself ? symbol : []));
}

/** Machine code does not name the variables that it uses. But `KC_KERNEL` reads both clocks and the SM's number. */
function inMachineCode(cubin: Elf | undefined): string[] {
  if (!cubin) return [];
  const { smid, clock, globaltimer } = SpecialRegister;
  if (!canDecode(architectureOf(cubin).number)) return cubin.symbols().map(({ name }) => name);
  return [...machineKernelsOf(cubin)].flatMap(([symbol, { specialRegisters }]) =>
    [smid, clock, globaltimer].every((register) => specialRegisters.has(register)) ? symbol : [],
  );
}
