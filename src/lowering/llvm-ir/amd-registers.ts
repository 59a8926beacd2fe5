/** PTX's special registers on AMD GPUs, where they have a true counterpart. */

import type { Code, Expression } from "./code.js";

export interface AmdProcessor {
  /** Without suffixes such as `:xnack-`. */
  readonly name: string;
  readonly generation: number;
  readonly lanes: 32 | 64;
}

export type Definition = (code: Code) => Expression;

const axes = ["x", "y", "z"];

/** The constant address space, and offsets in `hsa_kernel_dispatch_packet_t`. */
const dispatchPacket = { addressSpace: 4, groupSize: 4, gridSize: 12 };

/** `features` are the calling function's. From gfx10 on, LLVM's waves have 32 lanes unless they say otherwise. */
export function amdProcessor(target: string, features = ""): AmdProcessor {
  const [name] = target.split(":");
  const generation = Number(name.slice("gfx".length, -2));
  return { name, generation, lanes: generation < 10 || features.includes("+wavefrontsize64") ? 64 : 32 };
}

/** A definition, or the reason why there is none. `register` is spelt as in the intrinsic: `tid.x`. */
export function amdRegister(register: string, processor: AmdProcessor): Definition | string {
  const [name, part] = register.split(".");
  // PTX leaves the fourth element unused, and gives 0 even for sizes.
  if (part === "w") return (code) => code.constant(0);
  const axis = axes.indexOf(part);
  switch (name) {
    case "tid":
      return (code) => code.call("i32", `llvm.amdgcn.workitem.id.${part}`);
    case "ctaid":
      return (code) => code.call("i32", `llvm.amdgcn.workgroup.id.${part}`);
    case "ntid":
      return (code) => groupSize(code, axis);
    case "nctaid":
      return (code) => groupCount(code, axis);
    case "laneid":
      return laneId;
    case "gridid":
      return (code) => `trunc i64 ${code.let(code.call("i64", "llvm.amdgcn.dispatch.id"))} to i32`;
    case "lanemask":
      return processor.lanes === 32 ? (code) => laneMask(code, part) : "its 32 bits cannot hold 64 lanes";
    case "smid":
    case "nsmid": {
      const fields = unitFields(processor);
      const bits = fields.reduce((sum, { size }) => sum + size, 0);
      return (code) => (name === "smid" ? unitId(code, fields) : code.constant(2 ** bits));
    }
    default:
      return "it has no register with that meaning";
  }
}

/** `__syncthreads`. Every thread takes part in `bar.sync`, so the number of the barrier makes no difference. */
export function amdBarrier(code: Code): Expression {
  code.run('fence syncscope("workgroup") release');
  code.run(code.call("void", "llvm.amdgcn.s.barrier"));
  return 'fence syncscope("workgroup") acquire';
}

function loadFromPacket(code: Code, type: "i16" | "i32", offset: number): string {
  const [bytes, pointer] = ["i8", type].map((each) => code.pointerTo(each, dispatchPacket.addressSpace));
  const packet = code.let(code.call(bytes, "llvm.amdgcn.dispatch.ptr"));
  const address = code.let(`getelementptr inbounds i8, ${bytes} ${packet}, i64 ${offset}`);
  const field = bytes === pointer ? address : code.let(`bitcast ${bytes} ${address} to ${pointer}`);
  return code.let(`load ${type}, ${pointer} ${field}`);
}

function groupSize(code: Code, axis: number): Expression {
  return `zext i16 ${loadFromPacket(code, "i16", dispatchPacket.groupSize + 2 * axis)} to i32`;
}

/** The packet counts work-items, of which there is at least one. This way of rounding up cannot overflow. */
function groupCount(code: Code, axis: number): Expression {
  const items = loadFromPacket(code, "i32", dispatchPacket.gridSize + 4 * axis);
  const lastItem = code.let(`sub i32 ${items}, 1`);
  const lastGroup = code.let(`udiv i32 ${lastItem}, ${code.let(groupSize(code, axis))}`);
  return `add i32 ${lastGroup}, 1`;
}

/** Counts the lanes below this one. With 32 lanes, the high half adds nothing. */
function laneId(code: Code): Expression {
  const low = code.let(code.call("i32", "llvm.amdgcn.mbcnt.lo", "i32 -1", "i32 0"));
  return code.call("i32", "llvm.amdgcn.mbcnt.hi", "i32 -1", `i32 ${low}`);
}

function laneMask(code: Code, relation: string): Expression {
  const lane = code.let(laneId(code));
  const fromBit = (first: number) => `shl i32 ${first}, ${lane}`;
  if (relation === "eq") return fromBit(1);
  const above = fromBit(relation === "ge" || relation === "lt" ? -1 : -2);
  return relation === "ge" || relation === "gt" ? above : `xor i32 ${code.let(above)}, -1`;
}

interface Field {
  readonly size: number;
  readonly read: Definition;
}

function registerField(register: number, offset: number, size: number): Field {
  return {
    size,
    read: (code) => code.assembly("i32", `s_getreg_b32 $0, hwreg(${register}, ${offset}, ${size})`, "s"),
  };
}

/** Four bits of the answer to MSG_RTN_GET_SE_AID_ID. */
function messageField(offset: number): Field {
  const read: Definition = (code) => {
    const ids = code.let(code.call("i32", "llvm.amdgcn.s.sendmsg.rtn.i32", `i32 ${0x87}`));
    return `and i32 ${code.let(`lshr i32 ${ids}, ${offset}`)}, 15`;
  };
  return { size: 4, read };
}

/** The fields that together name a compute unit, as HIP's `amd_device_functions.h` lays them out up to gfx11. */
function unitFields({ name, generation }: AmdProcessor): Field[] {
  const [hwId, xccId, hwId1] = [4, 20, 23];
  if (generation >= 10) {
    const inEngine = [registerField(hwId1, 10, 4), registerField(hwId1, 16, 1)];
    if (generation < 12) return [...inEngine, registerField(hwId1, 18, generation === 11 ? 3 : 2)];
    // HW_ID1 no longer has the engine. Only gfx12.5 has chiplets.
    return [...inEngine, messageField(0), ...(name.startsWith("gfx125") ? [messageField(16)] : [])];
  }
  // The unit, its array and its engine lie side by side.
  const unit = registerField(hwId, 8, name === "gfx908" || name === "gfx90a" ? 8 : 7);
  return name === "gfx942" || name === "gfx950" ? [unit, registerField(xccId, 0, 4)] : [unit];
}

/** Like `%smid`, it has gaps, and changes if the wave is moved. */
function unitId(code: Code, [{ size, read }, ...higher]: readonly Field[]): Expression {
  const field = read(code);
  if (higher.length === 0) return field;
  const high = code.let(`shl i32 ${code.let(unitId(code, higher))}, ${size}`);
  return `or i32 ${high}, ${code.let(field)}`;
}
