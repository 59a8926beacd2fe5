/** The kernels of a PTX module, and what each of them calls. */

import { digest } from "../../base/files.js";
import { reversePostorder } from "../../planner/graph.js";
import { headerPrefix, recorderPrefix } from "../../records/header-buffer.js";
import { withCallers } from "../common/callers.js";
import { shortKernelName } from "../common/kernel-names.js";
import { callPartsOf } from "./instructions.js";
import type { PtxFunction, PtxModule } from "./module.js";

export interface PtxKernel {
  readonly entry: PtxFunction;
  readonly symbol: string;
  /** Demangled, and without parameters. */
  readonly name: string;
  /** Differs between modules and between their kernels. */
  readonly id: string;
  /** It has `KC_KERNEL`. The kernels that `KC_SESSION` launches count as such. */
  readonly recordsItself: boolean;
}

export interface Calls {
  /** Those that the module defines. */
  readonly callees: readonly PtxFunction[];
  readonly hasIndirect: boolean;
  /** It has an `exit` of its own. */
  readonly hasExit: boolean;
}

export { recorderPrefix };

export function kernelsOf(module: PtxModule): PtxKernel[] {
  const graph = new CallGraph(module);
  const whole = digest(module.pieces.map(({ text }) => text).join(""));
  return entriesOf(module).map((entry) => ({
    entry,
    symbol: entry.symbol,
    name: functionName(entry),
    id: digest(whole, entry.symbol),
    recordsItself: graph.recordsItself(entry),
  }));
}

export const entriesOf = ({ functions }: PtxModule) => functions.filter(({ kind }) => kind === "entry");

/** The demangler gives a template's result type, which tells nothing, and nvcc puts `static` functions in a namespace. */
export function nameOf(symbol: string): string {
  return shortKernelName(symbol).replace(/^void |\b_INTERNAL_\w+::/g, "");
}

/** That of the copy of a function which has the probes of the kernel at this place. */
export const symbolOfCopy = (symbol: string, place: number) => `__kclock_${place}_${symbol}`;
export const originalSymbolOf = (symbol: string) => symbol.replace(/^__kclock_\d+_/, "");

const names = new WeakMap<PtxFunction, string>();

/** Shortening a library's template takes as long as parsing its code, so it is done once. */
export function functionName(defined: PtxFunction): string {
  const name = names.get(defined) ?? nameOf(defined.symbol);
  names.set(defined, name);
  return name;
}

/** `KC_ZONE_ANY` names the recorder too, but in a kernel without `KC_KERNEL` it is a marker like any other. */
function hasRecorder({ text, markers }: PtxFunction): boolean {
  const has = (kind: string) => markers.some((marker) => marker.kind === kind);
  return has("recorder") || (text.includes(recorderPrefix) && !has("loose"));
}

export class CallGraph {
  private readonly known = new Map<PtxFunction, Calls>();
  private exiting: Set<PtxFunction> | undefined;
  private recording: Set<PtxFunction> | undefined;

  constructor(readonly module: PtxModule) {}

  of(caller: PtxFunction): Calls {
    const calls = this.known.get(caller) ?? this.find(caller);
    this.known.set(caller, calls);
    return calls;
  }

  /** The given functions, and all that they call by name. */
  reach(roots: PtxFunction | readonly PtxFunction[]): PtxFunction[] {
    return reversePostorder([roots].flat(), (caller) => this.of(caller).callees);
  }

  /** The functions that a kernel may run. A call through a pointer may lead to any. */
  mayRun(entry: PtxFunction): PtxFunction[] {
    const reached = this.reach(entry);
    if (!reached.some((caller) => this.of(caller).hasIndirect)) return reached;
    return [entry, ...this.module.functions.filter(({ kind }) => kind === "func")];
  }

  /** Whether it calls through a pointer or recurs, so that no chain of calls is known to be the longest. */
  isUnbounded(entry: PtxFunction): boolean {
    return (
      this.reach(entry).some((caller) => this.of(caller).hasIndirect) || this.recursiveIn(entry).length > 0
    );
  }

  /** A function of each circle of calls that it reaches. */
  recursiveIn(entry: PtxFunction): PtxFunction[] {
    const earlier = new Set<PtxFunction>();
    return this.reach(entry).flatMap((caller) => {
      earlier.add(caller);
      return this.of(caller).callees.filter((callee) => earlier.has(callee));
    });
  }

  /** Whether a call of the function may end the thread. */
  mayExit(callee: PtxFunction): boolean {
    this.exiting ??= this.leadingTo((source) => this.of(source).hasExit);
    return this.exiting.has(callee);
  }

  recordsItself(entry: PtxFunction): boolean {
    this.recording ??= this.leadingTo(hasRecorder);
    return entry.symbol.includes(headerPrefix) || this.recording.has(entry);
  }

  private leadingTo(isMeant: (source: PtxFunction) => boolean): Set<PtxFunction> {
    const { functions } = this.module;
    const meant = functions.filter(isMeant);
    return withCallers(meant, meant.length > 0 ? this.callsIn(functions) : []);
  }

  callsIn(callers: readonly PtxFunction[]): (readonly [caller: PtxFunction, callee: PtxFunction])[] {
    return callers.flatMap((caller) => this.of(caller).callees.map((callee) => [caller, callee] as const));
  }

  private find({ body }: PtxFunction): Calls {
    const callees = new Set<PtxFunction>();
    let [hasIndirect, hasExit] = [false, false];
    for (const statement of body) {
      const { role } = statement;
      hasExit ||= role === "exit";
      if (role !== "call") continue;
      const { callee, isIndirect } = callPartsOf(statement);
      const defined = this.module.bySymbol.get(callee);
      if (isIndirect) hasIndirect = true;
      else if (defined) callees.add(defined);
    }
    return { callees: [...callees], hasIndirect, hasExit };
  }
}
