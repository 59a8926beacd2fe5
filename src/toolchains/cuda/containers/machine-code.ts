/**
 * As much of NVIDIA's machine code as it takes to compare two builds of a kernel, so that no disassembler is needed.
 *
 * From sm_70 on an instruction has 16 bytes. Its low 9 bits are the operation, and the next 3 say which operands are
 * registers. NVIDIA does not publish these numbers: they are measured, and a test compares them with nvdisasm.
 */

import type { Bytes } from "./bytes.js";

export const instructionBytes = 16;

export const canDecode = (architecture: number) => architecture >= 70 && architecture < 130;

const Opcode = { nop: 0x118, setMaxRegisters: 0x1c8, halfFma: 0x031, halfFmaOnTensorCore: 0x035 } as const;

/** Such as `f32 fma`. Those of half precision stand for bfloat16 too. */
export type Operation = `${string} ${"mul" | "add" | "fma"}`;

const operations: Partial<Record<number, Operation>> = {
  32: "f32 mul",
  33: "f32 add",
  35: "f32 fma",
  40: "f64 mul",
  41: "f64 add",
  43: "f64 fma",
  48: "f16 add",
  50: "f16 mul",
  73: "f32x2 fma",
  74: "f32x2 mul",
  75: "f32x2 add",
  // On uniform registers.
  84: "f32 add",
  85: "f32 fma",
  86: "f32 mul",
};

/** With generic addresses, and with global ones. */
const accesses: Partial<Record<number, "load" | "store">> = {
  384: "load",
  385: "load",
  389: "store",
  390: "store",
};

/** S2R, CS2R, and the same two into a uniform register. */
const specialReads = [0x119, 0x005, 0x1c3, 0x1cb];

export const SpecialRegister = { smid: 0x43, clock: 0x50, globaltimer: 0x52 } as const;

const zeroRegister = 255;
const Form = { immediateFactor: 4, immediateAddend: 2, constantAddend: 3, uniformAddend: 7 } as const;
/** A pair of ones, in half precision and in bfloat16. */
const ones = [0x3c003c00, 0x3f803f80];

export class MachineCode {
  constructor(
    readonly bytes: Bytes,
    private readonly architecture: number,
  ) {}

  isPadding(at: number): boolean {
    return this.opcodeAt(at) === Opcode.nop;
  }

  operationAt(at: number): Operation | undefined {
    const opcode = this.opcodeAt(at);
    // From sm_100 on, the second number is that of an integer addition.
    const isHalfFma =
      opcode === Opcode.halfFma || (opcode === Opcode.halfFmaOnTensorCore && this.architecture < 100);
    return isHalfFma ? this.halfFmaAt(at) : operations[opcode];
  }

  /** A load's or a store's kind, with the bits that say who sees it, and how long the caches keep it. */
  accessAt(at: number): { kind: "load" | "store"; policy: number } | undefined {
    const kind = accesses[this.opcodeAt(at)];
    if (!kind) return undefined;
    const [order, eviction] = [(this.bytes.u32(at + 8) >> 13) & 0xf, (this.bytes.u32(at + 8) >> 20) & 0x7];
    return { kind, policy: (order << 3) | eviction };
  }

  /** The registers that `setmaxnreg` leaves a thread. */
  registerLimitAt(at: number): number | undefined {
    return this.opcodeAt(at) === Opcode.setMaxRegisters ? this.bytes.u16(at + 4) : undefined;
  }

  specialRegisterAt(at: number): number | undefined {
    return specialReads.includes(this.opcodeAt(at)) ? this.bytes.u8(at + 9) : undefined;
  }

  private opcodeAt(at: number): number {
    return this.bytes.u16(at) & 0x1ff;
  }

  /** To keep both pipelines busy, ptxas also writes a sum as a × 1 + b, a product as a × b − 0, and a move as 0 × 0 + b. */
  private halfFmaAt(at: number): Operation | undefined {
    const { bytes } = this;
    const form = (bytes.u16(at) >> 9) & 0x7;
    const addends: number[] = [Form.immediateAddend, Form.constantAddend, Form.uniformAddend];
    if (bytes.u8(at + 3) === zeroRegister) return undefined;
    if (form === Form.immediateFactor && ones.includes(bytes.u32(at + 4))) return "f16 add";
    return !addends.includes(form) && bytes.u8(at + 8) === zeroRegister ? "f16 mul" : "f16 fma";
  }
}
