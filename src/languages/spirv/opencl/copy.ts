/**
 * Copies a function under new ids, with additions.
 *
 * A kernel's probes go into copies because OpenCL has no variable that belongs to one work-item and that all its
 * functions see: what probes need comes as parameters. The originals stay, so other kernels and other modules
 * call what they called before. A copy has no debug information, which names the original.
 */

import { listAt } from "../../../base/lists.js";
import { type RawBlock, splitBlocks } from "../core/blocks.js";
import { targetPositions, targetsOf } from "../core/branches.js";
import { Code, type Declarations, type Value, type Variable, withoutPromises } from "../core/code.js";
import { Decoration, Op, StorageClass, signatures } from "../core/grammar.generated.js";
import type { Markers } from "../core/markers.js";
import {
  encodeString,
  type Id,
  type Instruction,
  type SpirvFunction,
  type SpirvModule,
} from "../core/module.js";
import { debugSets } from "./debug-info.js";
import { parametersOf } from "./kernels.js";
import { edgeOf, type Spot } from "./partings.js";

/** `renamed` gives the copy's id for one of the original's. */
export type Addition = (code: Code, renamed: (id: Id) => Id) => void;

export interface Changes {
  readonly id: Id;
  readonly name: string;
  /** After the function's own. */
  readonly parameters: readonly Value[];
  readonly variables: readonly Variable[];
  /** A function with the same parameters, whose decorations the copy has too. */
  readonly stub?: SpirvFunction | undefined;
  /** These two may branch. With an epilogue, every `OpReturn` leads there. */
  readonly prologue: Addition;
  readonly epilogue?: Addition | undefined;
  /** These two may not branch, since phis name the blocks as they are. */
  before(instruction: Instruction): Addition | undefined;
  between(from: RawBlock, to: Id): Addition | undefined;
  /** The copy that a call is to run instead, and its further arguments. */
  redirect(call: Instruction): { callee: Id; values: readonly Value[] } | undefined;
}

/** The instructions of `OpenCL.std` whose last operand is a literal: the `vload` and `vstore` families. */
const endsInLiteral: readonly number[] = [171, 174, 176, 178, 179, 181];

const annotations: readonly number[] = [Op.Decorate, Op.DecorateId, Op.DecorateString];

export class Copier {
  private readonly module: SpirvModule;
  private readonly debugSets: ReadonlySet<Id>;
  private readonly openclSets: ReadonlySet<Id>;
  private readonly nonSemanticSets: ReadonlySet<Id>;
  private readonly decorations = new Map<Id, Instruction[]>();

  constructor(
    readonly declare: Declarations,
    readonly markers: Markers,
  ) {
    const { module } = declare.editor;
    this.module = module;
    this.debugSets = debugSets(module);
    this.openclSets = module.imports("OpenCL.std");
    this.nonSemanticSets = module.imports("NonSemantic.");
    for (const instruction of module.globals) {
      const isGroup = instruction.opcode === Op.GroupDecorate;
      if (!isGroup && !annotations.includes(instruction.opcode)) continue;
      for (const target of isGroup ? instruction.words(2) : [instruction.word(1)])
        listAt(this.decorations, target).push(instruction);
    }
  }

  /** Ids cannot be told from literals in an instruction whose grammar is unknown. */
  refusalIn({ instructions }: SpirvFunction): string | undefined {
    for (const instruction of instructions) {
      if (instruction.signature === undefined) return `kclock does not know the SPIR-V ${instruction.name}`;
      const set = instruction.opcode === Op.ExtInst ? instruction.word(3) : undefined;
      if (set && ![this.debugSets, this.openclSets, this.nonSemanticSets].some((sets) => sets.has(set))) {
        const name = this.module.expect(set, instruction, Op.ExtInstImport).string(2);
        return `kclock does not know the SPIR-V instruction set ${JSON.stringify(name)}`;
      }
    }
    return undefined;
  }

  copy(source: SpirvFunction, changes: Changes): void {
    const { editor } = this.declare;
    const ids = new Map([[source.id, changes.id]]);
    for (const instruction of source.instructions.slice(1)) {
      const { result } = instruction;
      if (result !== undefined && !this.isDebug(instruction) && !this.isMarker(instruction))
        ids.set(result, editor.newId());
    }
    editor.addGlobal(Op.Name, changes.id, ...encodeString(changes.name));
    this.decorate(source, changes.stub, ids);
    ids.delete(source.id);
    editor.appendFunction(new FunctionCopy(this, source, changes, ids).code.words);
  }

  isDebug(instruction: Instruction): boolean {
    const { opcode } = instruction;
    if (opcode === Op.Line || opcode === Op.NoLine) return true;
    return opcode === Op.ExtInst && this.debugSets.has(instruction.word(3));
  }

  /** A copy has probes in their place. A `KC_KEEP` stays, since its result is used. */
  isMarker(instruction: Instruction): boolean {
    const marker = this.markers.get(instruction);
    return marker !== undefined && marker.kind !== "keep";
  }

  /** The words that may hold an id of the function. Those of memory operands are all global. */
  idPositions(instruction: Instruction): number[] {
    const { opcode, length } = instruction;
    const positions: number[] = [];
    instruction.forEachUse((_, position) => positions.push(position));
    if (opcode === Op.Switch) return [1, ...targetPositions(this.module, instruction)];
    if (opcode === Op.ExtInst && this.openclSets.has(instruction.word(3))) {
      if (endsInLiteral.includes(instruction.word(4))) positions.pop();
    } else if (instruction.name.startsWith("OpImage")) {
      // Image operands are a mask, and then only ids.
      for (let at = (positions.at(-1) ?? length) + 2; at < length; at++) positions.push(at);
    }
    return positions;
  }

  private decorate(source: SpirvFunction, stub: SpirvFunction | undefined, ids: ReadonlyMap<Id, Id>): void {
    const namesakes = new Map<Id, Id>(stub && [[source.id, stub.id]]);
    const own = parametersOf(source);
    for (const [index, parameter] of (stub ? parametersOf(stub) : []).entries())
      namesakes.set(own[index].word(2), parameter.word(2));
    for (const [id, copy] of ids) {
      const distinct = new Map<string, [opcode: number, ...operands: number[]]>();
      for (const found of [id, namesakes.get(id) ?? id].flatMap((each) => this.decorations.get(each) ?? [])) {
        const isGroup = found.opcode === Op.GroupDecorate;
        if (!isGroup && found.word(2) === Decoration.LinkageAttributes) continue;
        const operands = isGroup ? [found.word(1), copy] : [copy, ...found.words(2)];
        distinct.set([found.opcode, ...operands].join(), [found.opcode, ...operands]);
      }
      for (const decoration of distinct.values()) this.declare.editor.addGlobal(...decoration);
    }
  }
}

/** The words of one copy. It gains a first block, a last one for an epilogue, and one on each edge with code. */
class FunctionCopy {
  readonly code: Code;
  private readonly edges = new Map<Spot, { label: Id; addition: Addition }>();
  private readonly exit: Id;
  private readonly renamed = (id: Id): Id => this.ids.get(id) ?? id;

  constructor(
    private readonly copier: Copier,
    source: SpirvFunction,
    private readonly changes: Changes,
    private readonly ids: ReadonlyMap<Id, Id>,
  ) {
    const { editor } = copier.declare;
    this.code = new Code(copier.declare);
    this.exit = editor.newId();
    const blocks = splitBlocks(source);
    for (const block of blocks) {
      for (const target of this.targetsOf(block)) {
        const addition = changes.between(block, target);
        if (addition) this.edges.set(edgeOf(block.label, target), { label: editor.newId(), addition });
      }
    }
    const variables = new Set(blocks[0].body.filter(({ opcode }) => opcode === Op.Variable));
    this.writeSignature(source);
    this.writeFirstBlock(variables, blocks[0]);
    for (const block of blocks) this.writeBlock(block, variables);
    if (changes.epilogue) {
      this.code.emit(Op.Label, this.exit);
      changes.epilogue(this.code, this.renamed);
      this.code.emit(Op.Return);
    }
    this.code.emit(Op.FunctionEnd);
  }

  private writeSignature(source: SpirvFunction): void {
    const { code, changes } = this;
    const [result, , control] = source.instructions[0].words(1);
    const own = parametersOf(source);
    const types = [
      ...own.map((parameter) => parameter.word(1)),
      ...changes.parameters.map(({ type }) => type),
    ];
    const type = code.declare.editor.type(Op.TypeFunction, result, ...types);
    code.emit(Op.Function, result, changes.id, withoutPromises(control), type);
    for (const parameter of own) code.emit(parameter.opcode, ...this.operandsOf(parameter));
    for (const { type, id } of changes.parameters) code.emit(Op.FunctionParameter, type, id);
  }

  private writeFirstBlock(variables: Iterable<Instruction>, next: RawBlock): void {
    const { code, changes } = this;
    code.emit(Op.Label, code.declare.editor.newId());
    for (const variable of variables) code.emit(Op.Variable, ...this.operandsOf(variable));
    for (const { id, holds } of changes.variables)
      code.emit(Op.Variable, code.declare.pointer(StorageClass.Function, holds), id, StorageClass.Function);
    changes.prologue(code, this.renamed);
    code.emit(Op.Branch, this.renamed(next.label));
  }

  private writeBlock(block: RawBlock, hoisted: ReadonlySet<Instruction>): void {
    const { code, changes } = this;
    const { body, terminator } = block;
    // Nothing may come between a loop's hints and its branch.
    const hint = body.findLast(({ opcode }) => opcode === Op.LoopControlINTEL);
    code.emit(Op.Label, this.renamed(block.label));
    for (const instruction of body) {
      changes.before(instruction)?.(code, this.renamed);
      if (hoisted.has(instruction) || instruction === hint || this.copier.isDebug(instruction)) continue;
      if (this.copier.isMarker(instruction)) continue;
      if (hint && instruction === terminator) code.emit(hint.opcode, ...this.operandsOf(hint));
      if (instruction.opcode === Op.Phi) this.writePhi(instruction, block);
      else if (instruction.opcode === Op.FunctionCall) this.writeCall(instruction);
      else if (instruction === terminator) this.writeTerminator(block);
      else code.emit(instruction.opcode, ...this.operandsOf(instruction));
    }
    for (const target of this.targetsOf(block)) {
      const edge = this.edges.get(edgeOf(block.label, target));
      if (!edge) continue;
      code.emit(Op.Label, edge.label);
      edge.addition(code, this.renamed);
      code.emit(Op.Branch, this.renamed(target));
    }
  }

  private writePhi(phi: Instruction, block: RawBlock): void {
    const operands = this.operandsOf(phi).slice(0, 2);
    const listed = new Set<Id>();
    for (let at = 3; at < phi.length; at += 2) {
      const from = phi.word(at + 1);
      const edge = this.edges.get(edgeOf(from, block.label));
      // Some compilers list a switch once for each of its cases that leads here.
      if (edge && listed.has(from)) continue;
      listed.add(from);
      operands.push(this.renamed(phi.word(at)), edge?.label ?? this.renamed(from));
    }
    this.code.emit(Op.Phi, ...operands);
  }

  private writeCall(call: Instruction): void {
    const [type, result, original, ...values] = this.operandsOf(call);
    const { callee = original, values: added = [] } = this.changes.redirect(call) ?? {};
    this.code.emit(Op.FunctionCall, type, result, callee, ...values, ...added.map(({ id }) => id));
  }

  private writeTerminator({ label, terminator }: RawBlock): void {
    if (terminator.opcode === Op.Return && this.changes.epilogue) {
      this.code.emit(Op.Branch, this.exit);
      return;
    }
    const operands = this.operandsOf(terminator);
    for (const position of targetPositions(this.code.declare.editor.module, terminator)) {
      const edge = this.edges.get(edgeOf(label, terminator.word(position)));
      if (edge) operands[position - 1] = edge.label;
    }
    this.code.emit(terminator.opcode, ...operands);
  }

  private targetsOf({ terminator }: RawBlock): Set<Id> {
    return new Set(targetsOf(this.code.declare.editor.module, terminator));
  }

  private operandsOf(instruction: Instruction): number[] {
    const words = [...instruction.words()];
    for (const position of this.copier.idPositions(instruction))
      words[position] = this.renamed(words[position]);
    const { result, opcode } = instruction;
    if (result !== undefined) words[signatures[opcode]?.startsWith("t") ? 2 : 1] = this.renamed(result);
    return words.slice(1);
  }
}
