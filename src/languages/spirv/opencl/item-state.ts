/**
 * What a work-item knows of its sites, in an array of private words whose address every function with probes gets.
 *
 * Counts and totals are not here, but in the stream's record: across a barrier, a CPU runtime keeps every variable once
 * for each work-item, on a stack that a large work-group would overflow. Single variables would not do either, since
 * PoCL shares one that all work-items write alike, and loses writes.
 */

import type { Timer } from "../../../planner/timers.js";
import { kernelNode, type ZoneNode } from "../../../planner/tree.js";
import type { Code, Declarations, Operand, Value, Variable } from "../core/code.js";
import { Op, StorageClass } from "../core/grammar.generated.js";
import type { Id } from "../core/module.js";

export const wordPointer = (declare: Declarations): Id =>
  declare.pointer(StorageClass.Function, declare.uint);

export function wordAt(code: Code, words: Value, index: Operand): Variable {
  return { id: code.apply(Op.InBoundsPtrAccessChain, words.type, words, index).id, holds: code.declare.uint };
}

export function newWords({ editor, uint }: Declarations, length: number): Variable {
  const holds = editor.type(Op.TypeArray, uint, editor.constant(Op.Constant, uint, length));
  return { id: editor.newId(), holds };
}

/** Gives the address of the first word. */
export function cleared(code: Code, words: Variable): Value {
  const { declare } = code;
  code.emit(Op.Store, words.id, declare.editor.constant(Op.ConstantNull, words.holds));
  return code.result(Op.InBoundsAccessChain, wordPointer(declare), words.id, declare.value(0).id);
}

/** Offsets of the words that belong to no timer. `node` is the innermost open one, counted from `kernelNode`. */
export const Shared = { node: 0, entry: 1, words: 3 } as const;

/** Offsets in a timer's words, of which it has only as many as it needs. */
export const Running = { open: 0, start: 1, hasPayload: 3, payload: 4 } as const;

type Move = [from: number, to: number];

export class ItemState {
  readonly length: number = Shared.words;
  private readonly offsets = new Map<Timer, number>();
  /** Only a timer with several nodes needs to know which node is open around it. */
  private readonly tracksNodes: boolean;

  constructor(
    private readonly nodes: readonly ZoneNode[],
    timers: readonly Timer[],
    wordsOf: (timer: Timer) => number,
  ) {
    for (const timer of timers) {
      this.offsets.set(timer, this.length);
      this.length += wordsOf(timer);
    }
    this.tracksNodes = timers.some((timer) => timer.nodes.length > 1);
  }

  field(code: Code, state: Value, timer: Timer, offset: number): Variable {
    return wordAt(code, state, (this.offsets.get(timer) as number) + offset);
  }

  /** The node that a timer would begin here, and that node's parent. */
  next(code: Code, state: Value, { nodes }: Timer): { node: Operand; parent: Operand } {
    const moves = nodes.map((node): Move => [this.nodes[node].parent, node]);
    const [parent, node] = this.choose(code, state, moves);
    return { node, parent };
  }

  enter(code: Code, state: Value, timer: Timer): { node: Operand; parent: Operand } {
    const next = this.next(code, state, timer);
    this.moveTo(code, state, next.node);
    return next;
  }

  /** Gives the node that it leaves. */
  leave(code: Code, state: Value, { nodes }: Timer): Operand {
    const moves = nodes.map((node): Move => [node, this.nodes[node].parent]);
    const [node, parent] = this.choose(code, state, moves);
    this.moveTo(code, state, parent);
    return node;
  }

  /** The move that starts at the current node. */
  private choose(code: Code, state: Value, [first, ...rest]: Move[]): [from: Operand, to: Operand] {
    if (rest.length === 0) return first;
    const node = code.add(code.load(wordAt(code, state, Shared.node)), kernelNode);
    const pick = (found: Operand, [from, to]: Move) => code.select(code.equal(node, from), to, found);
    return [node, rest.reduce(pick, first[1])];
  }

  private moveTo(code: Code, state: Value, node: Operand): void {
    if (this.tracksNodes) code.store(wordAt(code, state, Shared.node), code.subtract(node, kernelNode));
  }
}
