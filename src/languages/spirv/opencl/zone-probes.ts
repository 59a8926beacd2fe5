/** The probes of one kernel's sites. Each is a call, so the kernel's own code gains no branch. */

import type { Probe, Timer } from "../../../planner/timers.js";
import { kernelNode } from "../../../planner/tree.js";
import { SumFlag } from "../../../records/launch-buffer.js";
import { hasLeader, hasPieces, isParted, type OpenclPlan } from "../../common/parted.js";
import type { Code, Declarations, Value, Variable } from "../core/code.js";
import { Op } from "../core/grammar.generated.js";
import type { Id } from "../core/module.js";
import { BufferAccess } from "./buffer.js";
import { cleared, ItemState, newWords, Running } from "./item-state.js";
import { LeaderProbes } from "./leader-probes.js";
import { itemWords, type Owner, Pieces } from "./pieces.js";
import { addProbeFunction, Inlining, whileLoop } from "./probe-function.js";
import type { Runtime } from "./runtime.js";
import type { Context } from "./stream-probes.js";

type Action = Probe<unknown>["action"] | "closeAll";

export interface SiteProbe {
  readonly timer: Timer;
  readonly action: Action;
  readonly payload?: Value | undefined;
}

export class ZoneProbes {
  /** The arrays whose addresses are a context's `words`: the work-item's state, and then what its pieces need. */
  readonly variables: Variable[] = [];
  private readonly timers: Timer[];
  private readonly layout: ItemState;
  private readonly pieces: Pieces | undefined;
  private readonly procedures = new Map<string, Id>();

  constructor(
    private readonly declare: Declarations,
    private readonly runtime: Runtime,
    private readonly plan: OpenclPlan<unknown>,
  ) {
    const { settings } = runtime;
    this.timers = [...new Set(plan.probes.map(({ timer }) => timer))];
    this.pieces = hasPieces(settings, plan) ? new Pieces(runtime, plan) : undefined;
    this.layout = new ItemState(plan.nodes, this.timers, (timer) => {
      if (this.isByPieces(timer) || this.overlaps(timer)) return Running.start;
      return settings.timeline && timer.hasPayload ? Running.payload + 1 : Running.hasPayload;
    });
    if (plan.nodes.length > 0) this.variables.push(newWords(declare, this.layout.length));
    if (this.pieces) this.variables.push(newWords(declare, itemWords(plan.nodes.length)));
  }

  /** For the kernel's start. Gives the context's `words`. */
  clear(code: Code): Value[] {
    return this.variables.map((words) => cleared(code, words));
  }

  /** The probes of one place. On a CPU, each row of the leader's stands between two barriers. */
  run(code: Code, context: Context, probes: readonly SiteProbe[]): void {
    const isLed = (index: number) => index in probes && !this.isByPieces(probes[index].timer);
    for (const [index, probe] of probes.entries()) {
      if (isLed(index) && !isLed(index - 1)) {
        this.pause(code, context, true);
        this.runtime.gather(code);
      }
      this.callProbe(code, context, probe);
      if (isLed(index) && !isLed(index + 1)) this.runtime.gather(code);
    }
  }

  pause(code: Code, context: Context, isBarrier: boolean): void {
    const { pieces } = this;
    if (!pieces) return;
    this.call(code, `pause ${isBarrier}`, context, [], (inner, given) =>
      pieces.pause(inner, ownerIn(given), isBarrier),
    );
  }

  /** For the kernel's end, where the zones that overlap are still open. `mayYield` is true if its own code may. */
  finish(code: Code, context: Context, mayYield: boolean): void {
    const overlapping = this.timers.filter((timer) => this.overlaps(timer));
    const closeAll = (timers: Timer[]) => {
      for (const timer of timers) this.callProbe(code, context, { timer, action: "closeAll" });
    };
    closeAll(overlapping.filter((timer) => this.isByPieces(timer)));
    // Otherwise the next work-item is in no site when it takes this one's time, and nothing shows whose that was.
    if (hasLeader(this.plan) || mayYield || this.runtime.settings.timeline) this.pause(code, context, false);
    if (hasLeader(this.plan)) this.runtime.gather(code);
    closeAll(overlapping.filter((timer) => !this.isByPieces(timer)));
  }

  private isByPieces(timer: Timer): boolean {
    return this.pieces !== undefined && isParted(this.plan, timer);
  }

  private overlaps({ nodes }: Timer): boolean {
    return this.plan.nodes[nodes[0]].overlaps === true;
  }

  private callProbe(code: Code, context: Context, { timer, action, payload }: SiteProbe): void {
    const key = this.isByPieces(timer)
      ? undefined
      : [this.timers.indexOf(timer), action, Boolean(payload)].join();
    this.call(code, key, context, payload ? [payload] : [], (inner, given, [value]) => {
      const [state] = given.words;
      const open = this.layout.field(inner, state, timer, Running.open);
      const act = (now: Exclude<Action, "begin-once">) => {
        if (this.pieces && this.isByPieces(timer)) {
          this.byPieces(this.pieces, inner, given, { timer, action: now, payload: value });
          return;
        }
        const buffer = new BufferAccess(inner, this.runtime, given.buffer);
        const scene = { buffer, position: given.position, state, timer, payload: value };
        new LeaderProbes(this.plan, this.layout, scene)[now]();
      };
      if (action === "begin-once") inner.when(inner.equal(inner.load(open), 0), () => act("begin"));
      // A timer may pass one of its ends after another has closed it.
      else if (action === "end") inner.when(inner.less(0, inner.load(open)), () => act(action));
      else act(action);
    });
  }

  private byPieces(
    pieces: Pieces,
    code: Code,
    context: Context,
    { timer, action, payload }: SiteProbe,
  ): void {
    const [[state], owner, [only]] = [context.words, ownerIn(context), timer.nodes];
    const open = this.layout.field(code, state, timer, Running.open);
    const holdsAny = () => code.less(0, code.load(open));
    const closeOldest = () => {
      pieces.end(code, owner, only, code.load(open));
      code.increase(open, -1);
    };
    if (action === "begin") {
      const { node, parent } = this.layout.enter(code, state, timer);
      code.store(open, 1);
      pieces.begin(code, owner, node, parent, 0, payload);
    } else if (action === "end") {
      code.store(open, 0);
      pieces.end(code, owner, this.layout.leave(code, state, timer), 1);
    } else if (action === "mark") {
      const { node, parent } = this.layout.next(code, state, timer);
      pieces.begin(code, owner, node, parent, SumFlag.isMark, payload);
    } else if (action === "open") {
      code.increase(open, 1);
      pieces.begin(code, owner, only, kernelNode, SumFlag.overlaps, payload);
    } else if (action === "close") {
      code.when(holdsAny(), closeOldest);
    } else {
      whileLoop(code, holdsAny, closeOldest);
    }
  }

  /**
   * `body` is emitted once for each `key`, with parameters in place of the context and the values. Without a key, the
   * call gets a function of its own that is not inlined. An optimiser would otherwise make one of the calls that end two
   * sides of a branch, and in a vector, the first side's piece would then be open while the second side runs.
   */
  private call(
    code: Code,
    key: string | undefined,
    context: Context,
    values: readonly Value[],
    body: (code: Code, context: Context, values: Value[]) => void,
  ): void {
    const all = [context.buffer, context.position, ...context.words, ...values];
    const types = all.map(({ type }) => type);
    const procedure =
      this.procedures.get(key ?? "") ??
      addProbeFunction(
        this.declare,
        types,
        key ? Inlining.always : Inlining.never,
        (inner, [buffer, position, ...rest]) =>
          body(inner, { buffer, position, words: rest.splice(0, context.words.length) }, rest),
      );
    if (key) this.procedures.set(key, procedure);
    code.result(Op.FunctionCall, this.declare.void, procedure, ...all.map(({ id }) => id));
  }
}

const ownerIn = ({ buffer, position, words: [, item] }: Context): Owner => ({ buffer, position, item });
