/**
 * Writes new SPIR-V functions in a style close to the GLSL that they stand for. Values carry their types,
 * and state lives in variables, so there are no phis to place; drivers promote the variables to registers.
 */

import { extend } from "../../../base/lists.js";
import { Capability, Decoration, GroupOperation, Op, Scope, StorageClass } from "./grammar.generated.js";
import { encodeInstruction, encodeString, type Id } from "./module.js";
import type { ModuleEditor } from "./write.js";

export interface Value {
  readonly id: Id;
  readonly type: Id;
}

/** A pointer, with the type that it points at. */
export interface Variable {
  readonly id: Id;
  readonly holds: Id;
}

/** From the specification's section 3, "Linkage Type". */
export const importLinkage = 1;

/** Clears `Pure` and `Const`, of the specification's "Function Control". A driver may merge the calls of such a function. */
export const withoutPromises = (control: number) => (control & ~(0x4 | 0x8)) >>> 0;

/** A number stands for an unsigned 32-bit constant. */
export type Operand = Value | number;

/** Types, constants and variables: what needs no function. */
export class Declarations {
  /** Every variable made here. From SPIR-V 1.4 on, an entry point must list them. */
  readonly variables: Id[] = [];

  constructor(readonly editor: ModuleEditor) {}

  get void(): Id {
    return this.editor.type(Op.TypeVoid);
  }

  get bool(): Id {
    return this.editor.type(Op.TypeBool);
  }

  get uint(): Id {
    return this.editor.type(Op.TypeInt, 32, 0);
  }

  uvec(size: number): Id {
    return this.editor.type(Op.TypeVector, this.uint, size);
  }

  pointer(storage: number, type: Id): Id {
    return this.editor.type(Op.TypePointer, storage, type);
  }

  value(operand: Operand): Value {
    if (typeof operand !== "number") return operand;
    return { id: this.editor.constant(Op.Constant, this.uint, operand >>> 0), type: this.uint };
  }

  boolean(value: boolean): Value {
    const id = this.editor.constant(value ? Op.ConstantTrue : Op.ConstantFalse, this.bool);
    return { id, type: this.bool };
  }

  /** Declares an imported function without parameters. */
  importFunction(symbol: string, result: Id): Id {
    const { editor } = this;
    const id = editor.newId();
    this.link(id, symbol);
    const header = encodeInstruction(Op.Function, [result, id, 0, editor.type(Op.TypeFunction, result)]);
    editor.prependFunction([...header, ...encodeInstruction(Op.FunctionEnd, [])]);
    return id;
  }

  link(id: Id, symbol: string): void {
    this.editor.capability(Capability.Linkage);
    this.editor.addGlobal(
      Op.Decorate,
      id,
      Decoration.LinkageAttributes,
      ...encodeString(symbol),
      importLinkage,
    );
  }

  /** A variable of one invocation, which all its functions see. */
  variable(initial: Operand): Variable {
    const { id, type } = this.value(initial);
    const variable = this.global(StorageClass.Private, type, id);
    this.variables.push(variable.id);
    return variable;
  }

  global(storage: number, type: Id, ...initializer: Id[]): Variable {
    const pointer = this.pointer(storage, type);
    const id = this.editor.newId();
    this.editor.addGlobal(Op.Variable, pointer, id, storage, ...initializer);
    return { id, holds: type };
  }

  /** Adds a function without parameters or result. */
  procedure(body: (code: Code) => void): Id {
    const id = this.editor.newId();
    const code = new Code(this);
    code.emit(Op.Function, this.void, id, 0, this.editor.type(Op.TypeFunction, this.void));
    code.emit(Op.Label, this.editor.newId());
    body(code);
    code.emit(Op.Return);
    code.emit(Op.FunctionEnd);
    this.editor.appendFunction(code.words);
    return id;
  }
}

/** A run of instructions inside a function. */
export class Code {
  readonly words: number[] = [];

  constructor(readonly declare: Declarations) {}

  emit(opcode: number, ...operands: number[]): void {
    extend(this.words, encodeInstruction(opcode, operands));
  }

  /** An instruction with a result, whose operands are given as raw words. */
  result(opcode: number, type: Id, ...operands: number[]): Value {
    const id = this.declare.editor.newId();
    extend(this.words, encodeInstruction(opcode, [type, id, ...operands]));
    return { id, type };
  }

  /** An instruction with a result, whose operands are all values. */
  apply(opcode: number, type: Id, ...operands: Operand[]): Value {
    return this.result(opcode, type, ...operands.map((operand) => this.declare.value(operand).id));
  }

  add = (a: Operand, b: Operand) => this.apply(Op.IAdd, this.declare.uint, a, b);
  subtract = (a: Operand, b: Operand) => this.apply(Op.ISub, this.declare.uint, a, b);
  multiply = (a: Operand, b: Operand) => this.apply(Op.IMul, this.declare.uint, a, b);
  modulo = (a: Operand, b: Operand) => this.apply(Op.UMod, this.declare.uint, a, b);
  bitAnd = (a: Operand, b: Operand) => this.apply(Op.BitwiseAnd, this.declare.uint, a, b);
  bitOr = (a: Operand, b: Operand) => this.apply(Op.BitwiseOr, this.declare.uint, a, b);
  equal = (a: Operand, b: Operand) => this.apply(Op.IEqual, this.declare.bool, a, b);
  less = (a: Operand, b: Operand) => this.apply(Op.ULessThan, this.declare.bool, a, b);
  and = (a: Value, b: Value) => this.apply(Op.LogicalAnd, this.declare.bool, a, b);
  or = (a: Value, b: Value) => this.apply(Op.LogicalOr, this.declare.bool, a, b);
  not = (a: Value) => this.apply(Op.LogicalNot, this.declare.bool, a);
  min = (a: Operand, b: Operand) => this.select(this.less(a, b), a, b);
  max = (a: Operand, b: Operand) => this.select(this.less(a, b), b, a);

  select(condition: Value, yes: Operand, no: Operand): Value {
    return this.apply(Op.Select, this.declare.value(yes).type, condition, yes, no);
  }

  component(vector: Value, index: number): Value {
    return this.result(Op.CompositeExtract, this.declare.uint, vector.id, index);
  }

  vector(components: readonly Operand[]): Value {
    return this.apply(Op.CompositeConstruct, this.declare.uvec(components.length), ...components);
  }

  load(variable: Variable): Value {
    return this.result(Op.Load, variable.holds, variable.id);
  }

  store(variable: Variable, value: Operand): void {
    this.emit(Op.Store, variable.id, this.declare.value(value).id);
  }

  increase(variable: Variable, amount: Operand): void {
    this.store(variable, this.add(this.load(variable), amount));
  }

  call(procedure: Id): void {
    this.result(Op.FunctionCall, this.declare.void, procedure);
  }

  when(condition: Value, then: () => void, otherwise?: () => void): void {
    const [yes, no, merge] = this.labels(3);
    this.emit(Op.SelectionMerge, merge, 0);
    this.emit(Op.BranchConditional, condition.id, yes, otherwise ? no : merge);
    this.block(yes, then, merge);
    if (otherwise) this.block(no, otherwise, merge);
    this.emit(Op.Label, merge);
  }

  /** Never in a probe: lavapipe 22 stops all of a shader's loops after 65,535 iterations in total. */
  repeat(times: Operand, body: (iteration: Value) => void): void {
    const counter = this.declare.variable(0);
    const [header, test, inside, next, merge] = this.labels(5);
    this.store(counter, 0);
    this.emit(Op.Branch, header);
    this.block(header, () => this.emit(Op.LoopMerge, merge, next, 0), test);
    this.emit(Op.Label, test);
    const iteration = this.load(counter);
    this.emit(Op.BranchConditional, this.less(iteration, times).id, inside, merge);
    this.block(inside, () => body(iteration), next);
    this.block(next, () => this.increase(counter, 1), header);
    this.emit(Op.Label, merge);
  }

  /** The two-word form, which needs no 64-bit integers. */
  readClock(scope: number): { low: Value; high: Value } {
    this.declare.editor.capability(Capability.ShaderClockKHR);
    this.declare.editor.extension("SPV_KHR_shader_clock");
    const reading = this.apply(Op.ReadClockKHR, this.declare.uvec(2), scope);
    return { low: this.component(reading, 0), high: this.component(reading, 1) };
  }

  /** True in exactly one of the lanes that are here. */
  elect(): Value {
    this.declare.editor.capability(Capability.GroupNonUniform);
    return this.apply(Op.GroupNonUniformElect, this.declare.bool, Scope.Subgroup);
  }

  sumOverLanes(value: Value): Value {
    this.declare.editor.capability(Capability.GroupNonUniformArithmetic);
    const scope = this.declare.value(Scope.Subgroup).id;
    return this.result(Op.GroupNonUniformIAdd, value.type, scope, GroupOperation.Reduce, value.id);
  }

  private labels(count: number): Id[] {
    return Array.from({ length: count }, () => this.declare.editor.newId());
  }

  private block(label: Id, body: () => void, next: Id): void {
    this.emit(Op.Label, label);
    body();
    this.emit(Op.Branch, next);
  }
}
