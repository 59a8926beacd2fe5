/**
 * The chain of inlined calls from which each statement of a function comes.
 *
 * `.loc P, inlined_at C` names only the position of the innermost call. A compiler spells out the rest of a chain
 * once, where it first needs it. If a helper's helper is reached from several places, a later `.loc` therefore does
 * not say from which. ptxas takes the latest, which is wrong for the copies that unrolling makes. Here such a chain
 * is marked as a guess, and `wait-frames.ts` does better for the statements that matter.
 */

import type { Place } from "../../base/diagnostic.js";
import { listAt } from "../../base/lists.js";
import type { PtxFunction, PtxModule } from "./module.js";

/** A position in one inlined copy of a function. Equal frames are one object. */
export interface Frame {
  /** The file's number, the line and the column. */
  readonly position: string;
  readonly place: Place;
  /** The call that was inlined. */
  readonly caller: Frame | undefined;
  readonly depth: number;
  readonly inside: Map<string, Frame>;
}

/** The statements from one `.loc` to the next. */
export interface Run {
  readonly start: number;
  /** Nothing for line 0, which is code that the compiler made up. */
  readonly frame: Frame | undefined;
  /** If its callers are a guess: the calls at that position so far. */
  readonly rivals: readonly Call[] | undefined;
  /** How many labels come before it, without those of inline assembly. */
  readonly block: number;
}

/** A frame that is known to be a call. */
export interface Call {
  readonly frame: Frame;
  /** That of the run which first named it. */
  readonly block: number;
}

/** CUTLASS inlines some 30 deep. */
const deepest = 128;

/** A library's helper may be inlined thousands of times, and only its latest calls are worth a look. */
const mostRivals = 64;

const location = /^(\d+\s+\d+\s+\d+)(?:.*\binlined_at\s+(\d+\s+\d+\s+\d+))?/s;

/** Triton and Clang name no call in a `.loc`, but have the whole chain in a comment: `// a.py:6:4 @[ a.py:15:4 ]`. */
const commentedChain = /^[ \t]*\/\/[^\n@]*(@\[[^\n]*)/;
const commentedCall = /@\[ ([^@]+?):(\d+)(?::(\d+))? (?=[@\]])/g;

export function runsOf(module: PtxModule, source: PtxFunction): Run[] {
  return new FrameReader(module).read(source);
}

/** From the innermost frame to the function's own. */
export function chainOf(frame: Frame | undefined): Frame[] {
  const chain = [];
  for (let next = frame; next; next = next.caller) chain.push(next);
  return chain;
}

export function frameIn(caller: Frame, { position, place }: Pick<Frame, "position" | "place">): Frame {
  return interned(caller.inside, position, place, caller);
}

/**
 * The call from which a position comes that is new to it: the latest that has not `had` it. But code that was moved
 * out of a loop names the loop's calls beforehand, all in one block, and then they are met in that order.
 */
export function unmetAmong(calls: readonly Call[], block: number, had: (call: Frame) => boolean) {
  const unmet = calls.filter(({ frame }) => !had(frame));
  const latest = unmet.at(-1);
  return latest?.block === block ? latest : unmet.find((call) => call.block === latest?.block);
}

function interned(known: Map<string, Frame>, position: string, place: Place, caller?: Frame): Frame {
  const depth = caller ? caller.depth + 1 : 0;
  const frame = known.get(position) ?? { position, place, caller, depth, inside: new Map() };
  known.set(position, frame);
  return frame;
}

class FrameReader {
  private readonly outermost = new Map<string, Frame>();
  private readonly calls = new Map<string, Call[]>();
  private readonly called = new Set<Frame | undefined>();
  private readonly filesByName = new Map<string, number | undefined>();

  constructor(private readonly module: PtxModule) {}

  read({ body }: PtxFunction): Run[] {
    let labels = 0;
    const locations = body.flatMap(({ kind, name, operands, scope }, start) => {
      if (kind === "label" && scope === body[0].scope) labels++;
      const [, position, call] = (name === ".loc" && location.exec(operands)) || [];
      return position ? { start, position, call, block: labels } : [];
    });
    let previous: Run | undefined;
    return locations.map(({ start, position, call, block }, number) => {
      const isCall = locations[number + 1]?.call === position;
      const commented = this.commentedCallerIn(body[start + 1].text);
      const { caller, rivals } =
        commented || !call
          ? { caller: commented, rivals: undefined }
          : this.callerAt(call, previous, block, isCall ? position : undefined);
      const frame = this.frameAt(position, caller);
      previous = { start, frame, rivals, block };
      return frame.place.line ? previous : { ...previous, frame: undefined };
    });
  }

  /** `inner` is the position that is inlined there, if it is a call itself. */
  private callerAt(call: string, previous: Run | undefined, block: number, inner: string | undefined) {
    const calls = listAt(this.calls, call);
    const before = previous?.frame?.position === call ? previous.frame : undefined;
    const spelled = previous?.rivals ? undefined : before;
    const caller = spelled ?? calls.at(-1)?.frame ?? before ?? this.frameAt(call, undefined);
    if (!this.called.has(caller)) calls.push({ frame: caller, block });
    this.called.add(caller);
    if (spelled || calls.length === 1) return { caller, rivals: undefined };
    const rivals = calls.slice(-mostRivals);
    const unmet = inner && unmetAmong(rivals, block, ({ inside }) => this.called.has(inside.get(inner)));
    return unmet ? { caller: unmet.frame, rivals: undefined } : { caller, rivals };
  }

  private commentedCallerIn(text: string): Frame | undefined {
    const chain = commentedChain.exec(text)?.[1];
    if (!chain) return undefined;
    let caller: Frame | undefined;
    for (const [, name, line, column = 0] of [...chain.matchAll(commentedCall)].reverse()) {
      const file = this.fileCalled(name);
      if (file === undefined) return undefined;
      caller = this.frameAt(`${file} ${line} ${column}`, caller);
    }
    return caller;
  }

  /** A comment may have only the end of a path. */
  private fileCalled(name: string): number | undefined {
    if (!this.filesByName.has(name)) {
      const tail = `/${name.replace(/^(\.\.?\/)+|^\//, "")}`;
      const found = [...this.module.files].filter(([, { path }]) => `/${path}`.endsWith(tail));
      this.filesByName.set(name, found.length === 1 ? found[0][0] : undefined);
    }
    return this.filesByName.get(name);
  }

  private frameAt(position: string, given: Frame | undefined): Frame {
    const caller = given && given.depth < deepest ? given : undefined;
    const known = caller?.inside ?? this.outermost;
    return known.get(position) ?? interned(known, position, this.placeAt(position), caller);
  }

  private placeAt(position: string): Place {
    const [file, line] = position.split(/\s+/).map(Number);
    return line > 0 ? { file: this.module.files.get(file)?.path, line } : {};
  }
}
