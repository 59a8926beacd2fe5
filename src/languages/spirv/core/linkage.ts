/** What a module imports and exports. Only OpenCL's kernels are linked; a shader stands alone. */

import { counters } from "../../../clocks/targets.js";
import { Decoration, MemoryModel, Op } from "./grammar.generated.js";
import type { SpirvModule } from "./module.js";

/** What the CPU runtimes link in place of `OpReadClockKHR`. */
export const cycleCounterImport = counters.readCycleCounter.instruction;

export const isShader = (module: SpirvModule) => module.all(Op.MemoryModel)[0].word(2) !== MemoryModel.OpenCL;

export const linkagesOf = (module: SpirvModule) =>
  module.all(Op.Decorate).filter((decorate) => decorate.word(2) === Decoration.LinkageAttributes);
