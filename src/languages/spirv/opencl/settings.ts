import type { ProgramSettings } from "../../common/program.js";

export interface KernelModelSettings extends ProgramSettings {
  /** OpReadClockKHR; imported clock_read_* (Intel's CPU runtime); or the import llvm.readcyclecounter (PoCL 7). */
  readonly clockForm: "instruction" | "import" | "cycle-counter";
  /** Whether the import llvm.x86.rdpid works; its low 12 bits are the core. Otherwise the unit is `unknownUnit`. */
  readonly readsCore: boolean;
}

/** Of the CPU runtimes that take SPIR-V, only PoCL has no clock of its own. */
export const isPocl = ({ stream, clockForm }: KernelModelSettings) =>
  stream === "work_group" && clockForm === "cycle-counter";
