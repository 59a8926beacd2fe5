/** What a cubin says of each of its kernels, together with the functions that the kernel can call. */

import { enforce, limits, tally } from "../../../base/limits.js";
import { listAt } from "../../../base/lists.js";
import { reversePostorder } from "../../../planner/graph.js";
import { type Bytes, ifReadable } from "./bytes.js";
import { architectureOf, type PtxOrigin, ptxOriginsOf } from "./cubin.js";
import type { Elf, ElfSymbol } from "./elf.js";
import { instructionBytes, MachineCode, type Operation } from "./machine-code.js";

export interface MachineKernel {
  readonly registers: number;
  /** The least that `setmaxnreg` leaves a thread. */
  readonly registerLimit: number | undefined;
  /** Unless the assembler could not tell. */
  readonly stackBytes: number | undefined;
  /** Without what a launch adds. */
  readonly sharedBytes: number;
  /** Without padding. */
  readonly instructions: number;
  /** The functions that have code of their own. Those that an optimised kernel calls are part of its code. */
  readonly callees: readonly string[];
  readonly code: readonly Uint8Array[];
  /** How many of each there are. */
  readonly operations: ReadonlyMap<Operation, number>;
  /** What became of each `mul`, `add` and `sub` of the PTX. Only line tables tell. */
  readonly outcomes: ReadonlyMap<PtxOrigin, ReadonlySet<Operation>> | undefined;
  /** The cache policies that occur. */
  readonly policies: Readonly<Record<"load" | "store", ReadonlySet<number>>>;
  /** Those that it reads. */
  readonly specialRegisters: ReadonlySet<number>;
}

/** Of `.nv.info`. nvdisasm names them EIATTR_REGCOUNT and EIATTR_MIN_STACK_SIZE. */
const Attribute = { registers: 0x2f, stackBytes: 0x12 } as const;
const unknownStack = 0xffffffff;

/** From sm_90 on, a kernel's shared memory begins with this much that is the driver's. */
const reservedSharedBytes = 1024;

/** By symbol. */
export function machineKernelsOf(cubin: Elf): Map<string, MachineKernel> {
  const symbols = cubin.symbols();
  const { number: architecture } = architectureOf(cubin);
  const attributes = attributesIn(cubin.section(".nv.info"));
  const callees = callGraphIn(cubin.section(".nv.callgraph"));
  const origins = ifReadable(() => ptxOriginsOf(cubin));
  const sizes = new Map(cubin.sections.map(({ name, size }) => [name, size]));
  const hasCode = (symbol?: ElfSymbol): symbol is ElfSymbol =>
    cubin.sections[symbol?.section ?? -1]?.name.startsWith(".text.");
  // Many kernels may share one long function.
  const spend = tally(limits.moduleBytes);

  const kernels = new Map<string, MachineKernel>();
  for (const [index, kernel] of symbols.entries()) {
    if (!kernel.isKernel || !hasCode(kernel)) continue;
    const reached = reversePostorder([index], callees).map((number) => symbols[number]);
    spend(instructionBytes * reached.length);
    const functions = new Map(reached.filter(hasCode).map(({ section, name }) => [section, name]));
    const census = new Census(origins !== undefined);
    for (const section of functions.keys()) {
      const { content } = cubin.sections[section];
      spend(content.length);
      census.add(new MachineCode(content, architecture), origins?.get(section));
    }
    const stackBytes = attributes.get(`${Attribute.stackBytes} ${index}`);
    const sharedBytes = sizes.get(`.nv.shared.${kernel.name}`) ?? 0;
    functions.delete(kernel.section);
    kernels.set(kernel.name, {
      ...census,
      registers: attributes.get(`${Attribute.registers} ${index}`) ?? 0,
      stackBytes: stackBytes === unknownStack ? undefined : stackBytes,
      sharedBytes: Math.max(0, sharedBytes - (architecture >= 90 ? reservedSharedBytes : 0)),
      callees: [...functions.values()],
    });
  }
  return kernels;
}

class Census {
  instructions = 0;
  registerLimit: number | undefined = undefined;
  readonly code: Uint8Array[] = [];
  readonly operations = new Map<Operation, number>();
  readonly outcomes: Map<PtxOrigin, Set<Operation>> | undefined;
  readonly policies = { load: new Set<number>(), store: new Set<number>() };
  readonly specialRegisters = new Set<number>();

  constructor(hasLines: boolean) {
    this.outcomes = hasLines ? new Map() : undefined;
  }

  add(code: MachineCode, origins: ReadonlyMap<number, readonly PtxOrigin[]> | undefined): void {
    const { operations, outcomes } = this;
    this.code.push(code.bytes.all);
    let current: readonly PtxOrigin[] = [];
    for (let at = 0; at < code.bytes.length; at += instructionBytes) {
      current = origins?.get(at) ?? current;
      if (!code.isPadding(at)) this.instructions++;
      const [operation, access, limit] = [code.operationAt(at), code.accessAt(at), code.registerLimitAt(at)];
      const special = code.specialRegisterAt(at);
      if (special !== undefined) this.specialRegisters.add(special);
      if (access) this.policies[access.kind].add(access.policy);
      if (limit) this.registerLimit = Math.min(limit, this.registerLimit ?? limit);
      if (!operation) continue;
      operations.set(operation, (operations.get(operation) ?? 0) + 1);
      for (const origin of current) outcomes?.set(origin, (outcomes.get(origin) ?? new Set()).add(operation));
    }
  }
}

/** Each begins with a format, a name and 16 bits. In format 4 those are the length of a symbol's number and its value. */
function attributesIn(section: Bytes | undefined): Map<string, number> {
  const attributes = new Map<string, number>();
  for (let at = 0; section && at < section.length; at += 4) {
    if (section.u8(at) !== 4) continue;
    const length = section.u16(at + 2);
    if (length === 8) attributes.set(`${section.u8(at + 1)} ${section.u32(at + 4)}`, section.u32(at + 8));
    enforce(limits.parts, attributes.size);
    at += length;
  }
  return attributes;
}

/**
 * Gives the symbols that one may call. The section has lists of pairs, each after a pair of 0 and its own number:
 * callers with callees; functions whose address is taken, with their types; and callers with the types of their pointers.
 */
function callGraphIn(section: Bytes | undefined): (caller: number) => number[] {
  const [direct, ofType, pointers] = Array.from({ length: 3 }, () => new Map<number, number[]>());
  enforce(limits.parts, (section?.length ?? 0) / 8);
  for (let [at, list] = [0, 0]; section && at < section.length; at += 8) {
    const [symbol, other] = [section.u32(at), section.u32(at + 4) | 0];
    if (symbol === 0) list = -other;
    else if (list === 1) listAt(direct, symbol).push(other);
    else if (list === 2) listAt(ofType, other).push(symbol);
    else if (list === 3) listAt(pointers, symbol).push(other);
  }
  return (caller) => [
    ...(direct.get(caller) ?? []),
    ...[...new Set(pointers.get(caller))].flatMap((type) => ofType.get(type) ?? []),
  ];
}
