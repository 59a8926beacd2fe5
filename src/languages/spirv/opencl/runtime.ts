/** What probes ask of the OpenCL runtime: who a work-item is, the time, the core, and a barrier. */

import type { ClockScope } from "../../../clocks/clock.js";
import { unknownUnit } from "../../../records/layout.js";
import { spirvScopes } from "../core/clock-scopes.js";
import {
  type Code,
  type Declarations,
  type Operand,
  type Value,
  type Variable,
  withoutPromises,
} from "../core/code.js";
import {
  AddressingModel,
  BuiltIn,
  Capability,
  Decoration,
  MemoryAccess,
  Op,
  Scope,
  StorageClass,
} from "../core/grammar.generated.js";
import { cycleCounterImport } from "../core/linkage.js";
import { encodeString, type Id, unsupported, versionWord } from "../core/module.js";
import { symbolsOf } from "./kernels.js";
import { isPocl, type KernelModelSettings } from "./settings.js";
import type { Wide } from "./wide.js";

export interface Readings {
  readonly steady: Wide | null;
  readonly cycle: Wide;
}

/** `SequentiallyConsistent | WorkgroupMemory`, which is how `barrier(CLK_LOCAL_MEM_FENCE)` is compiled. */
const localFence = 0x10 | 0x100;

/** Linux keeps the core in the low bits of what `rdpid` reads, and the NUMA node above them. */
const coreMask = 0xfff;

export const isOrigin = (code: Code, ids: readonly Value[]) =>
  code.equal(
    ids.reduce((a, b) => code.bitOr(a, b)),
    0,
  );

export class Runtime {
  private readonly sizeBits: number;
  private readonly builtIns = new Map<number, Variable & { storage: number }>();
  private readonly imports = new Map<string, Id>();

  constructor(
    private readonly declare: Declarations,
    readonly settings: KernelModelSettings,
  ) {
    const [model] = declare.editor.module.all(Op.MemoryModel);
    if (model.word(1) !== AddressingModel.Physical32 && model.word(1) !== AddressingModel.Physical64) {
      throw unsupported("the module's addressing model is not one of OpenCL's", model.place);
    }
    this.sizeBits = model.word(1) === AddressingModel.Physical64 ? 64 : 32;
  }

  /** The type of `size_t`. */
  get size(): Id {
    return this.sizeBits === 64 ? this.ulong : this.declare.uint;
  }

  /** The variables that an entry point with probes must list. Before SPIR-V 1.4, only inputs may be listed. */
  get interfaceIds(): Id[] {
    const listsAll = this.declare.editor.version >= versionWord(1, 4);
    const variables = [...this.builtIns.values()];
    return variables.filter(({ storage }) => listsAll || storage === StorageClass.Input).map(({ id }) => id);
  }

  convert(code: Code, value: Value, type: Id): Value {
    return value.type === type ? value : code.apply(Op.UConvert, type, value);
  }

  triple(code: Code, name: "WorkgroupId" | "NumWorkgroups" | "WorkgroupSize" | "LocalInvocationId"): Value[] {
    const vector = code.load(this.builtIn(name, this.declare.editor.type(Op.TypeVector, this.size, 3)));
    const components = [0, 1, 2].map((axis) => code.result(Op.CompositeExtract, this.size, vector.id, axis));
    return components.map((component) => this.convert(code, component, this.declare.uint));
  }

  /** True in the one work-item that times its stream. */
  isLeader(code: Code): Value {
    const isGroup = this.settings.stream === "work_group";
    const place = isGroup
      ? this.triple(code, "LocalInvocationId")
      : [this.scalar(code, "SubgroupLocalInvocationId")];
    return isOrigin(code, place);
  }

  /** Any number that tells a stream's work-items that may read the clock apart. */
  lane(code: Code): Operand {
    return this.settings.stream === "work_group" ? 0 : this.scalar(code, "SubgroupLocalInvocationId");
  }

  /** Only where a sub-group's lanes are all together. */
  fromLeader(code: Code, value: Value): Value {
    const { editor } = this.declare;
    editor.capability(Capability.Groups);
    return code.apply(Op.GroupBroadcast, value.type, Scope.Subgroup, value, 0);
  }

  /** True in the lowest of the lanes that are here. */
  elect(code: Code): Value {
    const { editor } = this.declare;
    editor.version = Math.max(editor.version, versionWord(1, 3));
    return code.elect();
  }

  isLastOfGroup(code: Code): Value {
    const sizes = this.triple(code, "WorkgroupSize");
    const ids = this.triple(code, "LocalInvocationId");
    return ids.map((id, axis) => code.equal(code.add(id, 1), sizes[axis])).reduce((a, b) => code.and(a, b));
  }

  /** As `Stream.subGroup` holds it. */
  subGroup(code: Code): Operand {
    if (this.settings.stream === "work_group") return 1 << 16;
    return code.bitOr(
      this.scalar(code, "SubgroupId"),
      code.multiply(this.scalar(code, "NumSubgroups"), 1 << 16),
    );
  }

  unit(code: Code): Operand {
    if (!this.settings.readsCore) return unknownUnit;
    return code.bitAnd(this.callImport(code, "llvm.x86.rdpid", this.declare.uint), coreMask);
  }

  /** The same order at entry and exit, so that both clocks measure equally long intervals. */
  readClocks(code: Code): Readings {
    const { clocks } = this.settings;
    const steady = clocks.steady && this.readClock(code, clocks.steady);
    return {
      steady,
      cycle: (clocks.cycle === clocks.steady && steady) || this.readClock(code, clocks.cycle),
    };
  }

  readClock(code: Code, scope: ClockScope): Wide {
    const { clockForm } = this.settings;
    if (clockForm === "instruction") return code.readClock(spirvScopes[scope]);
    const name = `clock_read_${scope}`;
    const symbol = clockForm === "import" ? `_Z${name.length}${name}v` : cycleCounterImport;
    return this.halves(code, this.callImport(code, symbol, this.ulong));
  }

  halves(code: Code, whole: Value): Wide {
    const upper = code.apply(
      Op.ShiftRightLogical,
      this.ulong,
      whole,
      this.convert(code, this.declare.value(32), this.ulong),
    );
    const [low, high] = [whole, upper].map((half) => this.convert(code, half, this.declare.uint));
    return { low, high };
  }

  /** Where a stream is a work-group, waits for all of it. See `ProgramSettings.stream`. */
  gather(code: Code): void {
    if (this.settings.stream !== "work_group") return;
    const operands = [Scope.Workgroup, Scope.Workgroup, localFence];
    code.emit(Op.ControlBarrier, ...operands.map((operand) => this.declare.value(operand).id));
  }

  /**
   * PoCL 7's usual compiler repeats a load after a barrier, even if the memory has changed since, so that any
   * change to a kernel's barriers may change its results. It also adds barriers of its own to loops, before which no
   * work-item would pause. A loop with a barrier and two ways out makes it take its other compiler. This one goes round
   * once, which the volatile counter hides.
   */
  allowInnerBarriers(code: Code, counter: Variable): void {
    if (!isPocl(this.settings)) return;
    const [test, body, end] = [0, 1, 2].map(() => this.declare.editor.newId());
    const load = () => code.result(Op.Load, counter.holds, counter.id, MemoryAccess.Volatile);
    const store = (value: Operand) =>
      code.emit(Op.Store, counter.id, this.declare.value(value).id, MemoryAccess.Volatile);
    store(0);
    code.emit(Op.Branch, test);
    code.emit(Op.Label, test);
    code.emit(Op.BranchConditional, code.equal(load(), 0).id, body, end);
    code.emit(Op.Label, body);
    this.gather(code);
    const turns = load();
    store(code.add(turns, 1));
    code.emit(Op.BranchConditional, code.equal(turns, 0).id, end, test);
    code.emit(Op.Label, end);
  }

  get ulong(): Id {
    this.declare.editor.capability(Capability.Int64);
    return this.declare.editor.type(Op.TypeInt, 64, 0);
  }

  private scalar(code: Code, name: "SubgroupId" | "NumSubgroups" | "SubgroupLocalInvocationId"): Value {
    return code.load(this.builtIn(name, this.declare.uint));
  }

  /** The module's own is reused, since runtimes know a built-in by its name. DPC++'s are not in `Input`. */
  private builtIn(name: keyof typeof BuiltIn, holds: Id): Variable {
    const known = this.builtIns.get(BuiltIn[name]);
    if (known) return known;
    const { editor } = this.declare;
    const { module } = editor;
    const own = [...module.decorated(Decoration.BuiltIn)]
      .map(([id, builtIn]) => (builtIn === BuiltIn[name] ? module.definition(id) : undefined))
      .find((found) => found?.opcode === Op.Variable);
    if (own && module.expect(own.word(1), own, Op.TypePointer).word(3) !== holds) {
      throw unsupported(`the built-in ${name} does not have the type that OpenCL gives it`, own.place);
    }
    const id = own?.word(2) ?? this.declare.global(StorageClass.Input, holds).id;
    if (!own) {
      editor.addGlobal(Op.Decorate, id, Decoration.BuiltIn, BuiltIn[name]);
      editor.addGlobal(Op.Decorate, id, Decoration.Constant);
      editor.addGlobal(Op.Name, id, ...encodeString(`__spirv_BuiltIn${name}`));
      this.declare.link(id, `__spirv_BuiltIn${name}`);
    }
    const variable = { id, holds, storage: own?.word(3) ?? StorageClass.Input };
    this.builtIns.set(BuiltIn[name], variable);
    return variable;
  }

  private callImport(code: Code, symbol: string, type: Id): Value {
    const callee = this.imports.get(symbol) ?? this.ownImport(symbol, type) ?? this.addImport(symbol, type);
    this.imports.set(symbol, callee);
    return code.result(Op.FunctionCall, type, callee);
  }

  private ownImport(symbol: string, type: Id): Id | undefined {
    const { editor } = this.declare;
    const symbols = symbolsOf(editor.module);
    const own = [...editor.module.functions.values()].find(({ id }) => symbols.get(id) === symbol);
    if (!own) return undefined;
    const [header] = own.instructions;
    if (own.instructions.length > 2 || header.word(1) !== type) {
      throw unsupported(
        `the module has a function ${symbol} that is not the runtime's`,
        header.place,
        "rename it",
      );
    }
    editor.replace(header, [type, own.id, withoutPromises(header.word(3)), header.word(4)]);
    return own.id;
  }

  private addImport(symbol: string, type: Id): Id {
    const id = this.declare.importFunction(symbol, type);
    this.declare.editor.addGlobal(Op.Name, id, ...encodeString(symbol));
    return id;
  }
}
