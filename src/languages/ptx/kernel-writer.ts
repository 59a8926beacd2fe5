/**
 * One kernel with its probes.
 *
 * A function cannot see its caller's registers, and other kernels may call it too. So each function that leads to a
 * probe is copied for the kernel, and the copy takes what probes need as its first parameters.
 */

import type { Timer } from "../../planner/timers.js";
import { kernelNode } from "../../planner/tree.js";
import { withCallers } from "../common/callers.js";
import { barriers, tensorWaits } from "./barriers.js";
import { entryIndexOf, type Spot } from "./blocks.js";
import { exitsThatRejoin } from "./exits.js";
import type { ModuleFlow } from "./flow.js";
import { Insertions } from "./insertions.js";
import { callPartsOf } from "./instructions.js";
import { symbolOfCopy } from "./kernels.js";
import { type Head, type PtxFunction, type Statement, withoutComments } from "./module.js";
import { isOverlapping, type Placed } from "./placement.js";
import { sharedVariableOf } from "./reach.js";
import { lineOf, snippet } from "./snippets.js";
import {
  entryProbe,
  exitProbe,
  holdForBarrier,
  type Memory,
  probe,
  type StreamSettings,
} from "./stream-probes.js";
import { cappedHead, writeFunction, writeHead } from "./write.js";
import { type Overlapping, ZoneProbes } from "./zone-probes.js";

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

export class KernelWriter {
  private readonly copied: Set<PtxFunction>;
  private readonly tracksNode: boolean;
  private readonly overlapping: Overlapping;
  private readonly memory: Memory;
  /** The registers that a copy gets from its caller. */
  private readonly state: string[];

  constructor(
    private readonly module: ModuleFlow,
    private readonly entry: PtxFunction,
    private readonly placed: readonly Placed[],
    private readonly settings: KernelSettings,
  ) {
    const { calls } = module;
    const reached = calls.reach(entry);
    const exiting = reached.filter((callee) => calls.of(callee).hasExit);
    const functionsOf = (probes: readonly Placed[]) => [
      ...probes.map(({ spot }) => spot.function),
      ...exiting,
    ];
    this.copied = withCallers(functionsOf(placed), calls.callsIn(reached));
    this.copied.delete(entry);
    this.tracksNode = placed.some(({ timer }) => timer.nodes.length > 1);
    const edges = placed.filter(isOverlapping);
    this.overlapping = {
      timers: [...new Set(edges.map(({ timer }) => timer))],
      spansFunctions: edges.length > 0 && functionsOf(edges).some((source) => source !== entry),
    };
    this.memory = this.chooseMemory();
    this.state = [
      ...(this.memory === "record" ? ["%kc_record", "%kc_recorded"] : ["%kc_line"]),
      "%kc_entry",
      ...(settings.hasTimeline ? ["%kc_id"] : []),
      ...(this.tracksNode ? ["%kc_node"] : []),
      ...(this.overlapping.spansFunctions ? ["%kc_held"] : []),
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

  private chooseMemory(): Memory {
    const { nodes, hasTimeline, maxRegisters } = this.settings;
    if (hasTimeline || this.copied.size > 0) return "line";
    // The probes of sites use the address so often that to work it out each time saves no register.
    if (nodes.length > 0) return "record";
    const { head, text } = this.entry;
    const isBounded = /\.(maxnreg|maxntid|reqntid)\b/.test(head.directives) || text.includes("setmaxnreg");
    return isBounded || maxRegisters !== undefined ? "only-line" : "record";
  }

  private writeBody(source: PtxFunction, head: Partial<Head>): string {
    const insertions = this.insertionsOf(source);
    return writeFunction(source, {
      head,
      statement: (statement, index) => insertions.around(statement, index, this.redirected(statement)),
    });
  }

  private insertionsOf(source: PtxFunction): Insertions {
    const { module } = this;
    const placed = this.placed.filter(({ spot }) => spot.function === source);
    const zones = this.zonesOf(source, placed);
    const { exits, returns } = module.blocksOf(source);
    const insertions = new Insertions();
    const gap = (index: number): Spot => ({ function: source, index });
    const add = (spots: readonly Spot[], code: string) => {
      for (const spot of spots) insertions.add(spot, probe(code, this.memory));
    };

    const registers = this.state.map((name) => lineOf(`${declared(name)};`));
    insertions.add(gap(1), lineOf(".reg .pred %kc_test;") + registers.join("") + zones.declarations());
    insertions.add(gap(entryIndexOf(source)), this.opening(source));
    add([gap(entryIndexOf(source))], zones.open());

    const readers = placed.filter(({ action }) => action !== "mark" || this.settings.hasTimeline);
    const reads = [...readers.map(({ spot }) => spot), ...exits];
    const held = barriers.readsBefore(module, this.entry, source, reads);
    if (held.length > 0) add(held, holdForBarrier(sharedVariableOf(module.calls, source)));
    add(tensorWaits.readsBefore(module, this.entry, source, reads), snippet("hold-for-tensor-memory"));
    for (const each of placed) add([each.spot], zones.codeOf(each));

    const [flush, beforeCall] = [zones.flush(), zones.beforeCall()];
    add(exits, zones.closeAll() + exitProbe() + flush);
    for (const spot of exitsThatRejoin(module, source)) insertions.rejoinAt(spot);
    add(returns, flush);
    if (flush) add(module.fatalCallsOf(source), flush);
    if (beforeCall) add(this.callsOfCopiesIn(source), beforeCall);
    return insertions;
  }

  private zonesOf(source: PtxFunction, placed: readonly Placed[]): ZoneProbes {
    const isKernel = source === this.entry;
    const mayUseRegisters = isKernel && this.settings.countsInRegisters;
    const inRegisters = new Set<Timer>();
    for (const { timer, action, spot } of mayUseRegisters ? placed : [])
      if (action !== "end" && this.module.isRepeated(spot)) inRegisters.add(timer);
    const timers = placed.map(({ timer }) => timer);
    const { tracksNode, overlapping } = this;
    return new ZoneProbes(this.settings, { timers, inRegisters, isKernel, tracksNode, overlapping });
  }

  private callsOfCopiesIn(source: PtxFunction): Spot[] {
    const copies = new Set([...this.copied].map((callee) => this.module.flowOf(callee)));
    const steps = this.module.flowOf(source).blocks.flatMap((block) => block.steps);
    return steps.flatMap((step) => (step.kind === "call" && copies.has(step.callee) ? step.at.spots : []));
  }

  /** Sets the registers of `state`. */
  private opening(source: PtxFunction): string {
    if (source !== this.entry)
      return this.state.map((name) => lineOf(`mov${typeOf(name)} ${name}, ${name}_in;`)).join("");
    const node = this.tracksNode ? lineOf(`mov.b32 %kc_node, ${kernelNode};`) : "";
    return node + entryProbe(this.settings, this.memory);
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

const types: Record<string, string> = { "%kc_held": ".b64", "%kc_record": ".b64", "%kc_recorded": ".pred" };
const typeOf = (register: string) => types[register] ?? ".b32";
const declared = (register: string) => `.reg ${typeOf(register)} ${register}`;
