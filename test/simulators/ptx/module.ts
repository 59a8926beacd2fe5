/** A loaded module: its variables have addresses and initial values, and its routines are ready to run. */

import { bitsOf } from "./decoder.ts";
import { alignUp, type Memory, windows } from "./memory.ts";
import { bitLength, type Type } from "./numbers.ts";
import { type Operand, parse, type Routine, type Scope, type Variable } from "./syntax.ts";
import { fail } from "./tokens.ts";

/** Gives each variable the next aligned address, and returns the end. */
function layOut(variables: Variable[], start = 0, gap = 0) {
  return variables.reduce((end, variable) => {
    variable.address = alignUp(end, variable.alignment);
    return variable.address + variable.bytes + gap;
  }, start);
}

export const namesIn = (operand: Operand): string[] => {
  if (operand.kind === "list") return operand.items.flatMap(namesIn);
  if (operand.kind === "address") return namesIn(operand.of);
  return operand.kind === "name" ? [operand.name] : [];
};

/** A routine's address is its index plus this, which is no address of data. */
const codeAddress = 0x1000;

export class Module {
  readonly routines: Routine[];
  /** Those in global and constant memory. */
  readonly variables: Variable[];
  private readonly scope: Scope;
  private readonly dynamicSharedAddress: number;
  private readonly frameBytes = new Map<Routine, number>();
  private readonly sharedOfKernel = new Map<Routine, Variable[]>();

  constructor(
    readonly source: string,
    private readonly memory: Memory,
  ) {
    this.scope = parse(source);
    const meanings = [...this.scope.names.values()];
    this.routines = meanings.filter((it) => it.kind === "routine");
    const all = [
      ...meanings.filter((it) => it.kind === "variable"),
      ...this.routines.flatMap((it) => it.variables),
    ];

    const shared = all.filter(({ space }) => space === "shared");
    const fixed = shared.filter(({ bytes }) => bytes > 0);
    this.dynamicSharedAddress = alignUp(layOut(fixed, 1024, 64), 1024);
    for (const variable of shared) variable.address ||= this.dynamicSharedAddress;

    for (const routine of this.routines) {
      const onStack = routine.variables.filter(({ space }) => space === "local" || space === "param");
      this.frameBytes.set(routine, layOut(onStack));
    }

    this.variables = all.filter(({ space }) => space === "global" || space === "const");
    for (const variable of this.variables) this.allocate(variable);
    for (const variable of this.variables) this.initialise(variable);
  }

  private allocate(variable: Variable) {
    const { name, bytes, alignment, space, isExtern } = variable;
    if (isExtern) fail(`${name} is declared but not defined`);
    const address = this.memory.allocate(bytes, { name, alignment, isConstant: space === "const" });
    variable.address = address - windows[space];
  }

  private initialise({ address, space, type, initial }: Variable) {
    for (const [index, operand] of initial.entries()) {
      const at = address + windows[space] + (index * type.bits) / 8;
      this.memory.find(at, type.bits / 8).store(at, type.bits, this.initialValue(operand, type));
    }
  }

  private initialValue(operand: Operand, type: Type) {
    if (operand.kind !== "name") return bitsOf(operand, type);
    const target = this.scope.find(operand.name);
    let address = operand.offset;
    if (target?.kind === "routine") address += this.addressOf(target);
    else if (target?.kind !== "variable") fail(`an initialiser names ${operand.name}, which is not declared`);
    else address += BigInt(target.address + (operand.isGeneric ? windows[target.space] : 0));
    return operand.byte ? address >> BigInt(bitLength(operand.byte) - 8) : address;
  }

  kernel(name: string) {
    return this.routines.find((it) => it.isKernel && it.name === name) ?? fail(`there is no kernel ${name}`);
  }

  /** A variable's generic address, as `cuModuleGetGlobal` gives it, and its memory. */
  global(name: string) {
    const variable = this.variables.find((it) => it.name === name) ?? fail(`there is no variable ${name}`);
    const address = variable.address + windows[variable.space];
    return { address, bytes: this.memory.bytes(address, variable.bytes) };
  }

  addressOf(routine: Routine) {
    return BigInt(codeAddress + this.routines.indexOf(routine));
  }

  routineAt(address: bigint) {
    return this.routines[Number(address) - codeAddress] ?? fail(`there is no function at ${address}`);
  }

  frameBytesOf(routine: Routine) {
    return this.frameBytes.get(routine) as number;
  }

  /** The `.shared` variables of fixed size that a kernel can reach. */
  staticSharedOf(kernel: Routine) {
    const known = this.sharedOfKernel.get(kernel);
    if (known) return known;
    const reached = new Set<Routine | Variable>([kernel]);
    const reach = (operands: Operand[], scope: Scope) => {
      for (const meaning of operands.flatMap(namesIn).map((name) => scope.find(name))) {
        if (meaning?.kind === "routine" || meaning?.kind === "variable") reached.add(meaning);
      }
    };
    for (const it of reached) {
      if (it.kind === "variable") reach(it.initial, this.scope);
      else for (const { operands, scope } of it.body ?? []) reach(operands, scope);
    }
    const variables = [...reached].filter((it) => it.kind === "variable");
    const shared = variables.filter(({ space, bytes }) => space === "shared" && bytes > 0);
    this.sharedOfKernel.set(
      kernel,
      shared.sort((a, b) => a.address - b.address),
    );
    return shared;
  }

  /** What each block of a launch has. */
  sharedLayoutOf(kernel: Routine, dynamicBytes: number) {
    const dynamic = {
      name: "dynamic shared memory",
      address: this.dynamicSharedAddress,
      bytes: dynamicBytes,
    };
    return [...this.staticSharedOf(kernel), dynamic];
  }

  unload() {
    for (const { address, space } of this.variables) this.memory.free(address + windows[space]);
  }
}
