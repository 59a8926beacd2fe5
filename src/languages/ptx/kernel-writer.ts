/**
 * One kernel with its probes.
 *
 * A function cannot see its caller's registers, and other kernels may call it too. So each function that leads to a
 * probe is copied for the kernel, and the copy takes what probes need as its first parameters.
 */

import type { Plan } from "../../planner/plan.js";
import type { Probe } from "../../planner/timers.js";
import { kernelNode } from "../../planner/tree.js";
import { withCallers } from "../common/callers.js";
import { entryIndexOf, type Spot } from "./blocks.js";
import { type At, type ModuleFlow, spotsOf } from "./flow.js";
import { Insertions } from "./insertions.js";
import { callPartsOf } from "./instructions.js";
import { symbolOfCopy } from "./kernels.js";
import { type Head, type PtxFunction, type Statement, type Variable, withoutComments } from "./module.js";
import { sharedVariableOf } from "./reach.js";
import { lineOf, snippet } from "./snippets.js";
import { entryProbe, exitProbe, idleStore, type StreamSettings } from "./stream-probes.js";
import { cappedHead, writeFunction, writeHead } from "./write.js";
import { ZoneProbes } from "./zone-probes.js";

export interface KernelSettings extends StreamSettings {
  readonly countsInRegisters: boolean;
  readonly maxRegisters: number | undefined;
}

export interface KernelText {
  /** In place of the kernel, with the prototypes of its copies. */
  readonly kernel: string;
  /** For the module's end, where all that they may name has been declared. */
  readonly copies: string;
}

interface Placed extends Pick<Probe<At>, "timer" | "action"> {
  readonly spot: Spot;
}

export class KernelWriter {
  private readonly placed: Placed[];
  private readonly copied: Set<PtxFunction>;
  private readonly tracksNode: boolean;
  /** The registers that a copy gets from its caller. */
  private readonly state: string[];
  /** What the probes after barriers read. */
  private readonly shared: Variable | undefined;

  constructor(
    private readonly module: ModuleFlow,
    private readonly entry: PtxFunction,
    probes: Plan<At>["probes"],
    private readonly settings: KernelSettings,
  ) {
    const { calls } = module;
    // At one spot, inner visits end first, and then outer ones begin. A node comes after its parent.
    const rank = ({ timer, action }: Probe<At>) => (action === "end" ? -1 : Math.max(...timer.nodes));
    this.placed = probes
      .toSorted((a, b) => rank(a) - rank(b))
      .flatMap((probe) => spotsOf(probe).map((spot) => ({ ...probe, spot })));

    const reached = calls.reach(entry);
    this.copied = withCallers(
      [
        ...this.placed.map(({ spot }) => spot.function),
        ...reached.filter((callee) => calls.of(callee).hasExit),
      ],
      calls.callsIn(reached),
    );
    this.copied.delete(entry);
    this.tracksNode = probes.some(({ timer }) => timer.nodes.length > 1);
    this.shared = this.placed.some(followsBarrier) ? sharedVariableOf(calls, entry) : undefined;
    this.state = [
      ...["%kc_record", "%kc_hasRoom", "%kc_entry"],
      ...(settings.hasTimeline ? ["%kc_wanted", "%kc_id"] : []),
      ...(this.tracksNode ? ["%kc_node"] : []),
      ...(this.shared ? ["%kc_shared"] : []),
    ];
  }

  write(): KernelText {
    const copies = [...this.copied].map((source) => ({ source, head: this.headOfCopy(source) }));
    const prototypes = copies.map(({ head }) => `${writeHead(head)};`).join("");
    const capped = cappedHead(this.entry.head, this.settings.maxRegisters);
    return {
      kernel: prototypes + this.writeBody(this.entry, capped),
      copies: copies.map(({ source, head }) => this.writeBody(source, head)).join(""),
    };
  }

  private writeBody(source: PtxFunction, head: Partial<Head>): string {
    const insertions = this.insertionsOf(source);
    return writeFunction(source, {
      head,
      statement: (statement, index) => insertions.around(statement, index, this.redirected(statement)),
    });
  }

  private insertionsOf(source: PtxFunction): Insertions {
    const placed = this.placed.filter(({ spot }) => spot.function === source);
    const zones = this.zonesOf(source, placed);
    const insertions = new Insertions();
    const gap = (index: number): Spot => ({ function: source, index });

    const registers = [...this.state, ...zones.registers].map((name) => lineOf(`${declared(name)};`));
    insertions.add(gap(1), lineOf(".reg .pred %kc_recorded, %kc_test;") + registers.join(""));
    insertions.add(gap(entryIndexOf(source)), this.opening(source) + zones.open());
    for (const probe of placed) {
      const { spot, timer, action } = probe;
      if (followsBarrier(probe)) insertions.add(spot, this.holdForBarrier());
      insertions.add(spot, action === "end" ? zones.end(timer) : zones.begin(timer));
    }
    const flush = zones.flush();
    const { exits, returns } = this.module.blocksOf(source);
    for (const spot of exits) insertions.add(spot, exitProbe() + flush);
    for (const spot of returns) insertions.add(spot, flush);
    if (flush) for (const spot of this.module.fatalCallsOf(source)) insertions.add(spot, flush);
    return insertions;
  }

  private zonesOf(source: PtxFunction, placed: readonly Placed[]): ZoneProbes {
    const mayUseRegisters = source === this.entry && this.settings.countsInRegisters;
    const begins = new Map(
      placed.filter(({ action }) => action !== "end").map(({ timer, spot }) => [timer, spot]),
    );
    const timings = [...begins].map(([timer, spot]) => ({
      timer,
      isInRegisters: mayUseRegisters && this.module.isRepeated(spot),
    }));
    return new ZoneProbes(this.settings, timings, this.tracksNode);
  }

  /** Sets the registers of `state`. */
  private opening(source: PtxFunction): string {
    // A predicate cannot be a parameter.
    if (source !== this.entry) {
      const moves = this.state.map((name) => lineOf(`mov${typeOf(name)} ${name}, ${name}_in;`));
      return moves.join("") + lineOf("setp.ne.u32 %kc_recorded, %kc_hasRoom, 0;");
    }
    const hasRoom = this.copied.size > 0 ? lineOf("selp.u32 %kc_hasRoom, 1, 0, %kc_recorded;") : "";
    const node = this.tracksNode ? lineOf(`mov.b32 %kc_node, ${kernelNode};`) : "";
    return node + this.findShared() + entryProbe(this.settings) + hasRoom;
  }

  private findShared(): string {
    const variable = this.shared;
    if (!variable) return "";
    return snippet(variable.isExtern ? "dynamic-shared" : "static-shared", { variable: variable.name });
  }

  private holdForBarrier(): string {
    if (!this.shared) return idleStore();
    return snippet(this.shared.isExtern ? "hold-for-barrier-if-shared" : "hold-for-barrier");
  }

  private headOfCopy({ symbol, head, parameters }: PtxFunction): Head {
    const added = this.state.map((name) => `${declared(name)}_in`).join(", ");
    const own = withoutComments(head.parameters).trimStart().slice("(".length);
    return {
      ...head,
      opening: "\n.func",
      name: ` ${this.nameOfCopy(symbol)}`,
      parameters: parameters.length > 0 ? `(${added},${own}` : `(${added})`,
    };
  }

  private nameOfCopy(symbol: string): string {
    return symbolOfCopy(symbol, this.settings.place);
  }

  private redirected(statement: Statement): string {
    if (this.copied.size === 0 || statement.role !== "call") return statement.text;
    const { result, callee, args, isIndirect } = callPartsOf(statement);
    const defined = isIndirect ? undefined : this.module.calls.module.bySymbol.get(callee);
    if (!defined || !this.copied.has(defined)) return statement.text;
    const opening = statement.text.slice(0, -statement.operands.length - 1);
    return `${opening}${result}${this.nameOfCopy(defined.symbol)}, (${[...this.state, ...args].join(", ")});`;
  }
}

const typeOf = (register: string) => (register === "%kc_record" ? ".b64" : ".b32");
const declared = (register: string) => `.reg ${typeOf(register)} ${register}`;

/** Whether a probe comes right after a barrier of the block or the cluster. */
function followsBarrier({ spot, action }: Placed): boolean {
  const before = spot.function.body[spot.guarded === "after" ? spot.index : spot.index - 1];
  return action === "end" && spot.guarded !== "before" && before.role === "barrier";
}
