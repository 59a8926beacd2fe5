/**
 * Lines and function names in OpenCL modules.
 *
 * Nearly all of a SYCL kernel is inlined from SYCL's headers, where every barrier has one and the same line. So
 * the line of an instruction is the innermost in its chain of inlined calls that is in the user's own files.
 */

import { limits } from "../../../base/limits.js";
import type { DebugFlags } from "../../../planner/source.js";
import { shortKernelName } from "../../common/kernel-names.js";
import { DebugInfo, type SourceLine } from "../core/debug-info.js";
import { DebugInfoOp, Op } from "../core/grammar.generated.js";
import type { Id, Instruction, SpirvModule } from "../core/module.js";
import { symbolsOf } from "./kernels.js";

export const debugFlags: DebugFlags = { lines: "-g", text: "-g" };

/** These number their instructions alike. Only the non-semantic ones have constants in place of literals. */
export function debugSets(module: SpirvModule): Set<Id> {
  const names = ["OpenCL.DebugInfo.100", "SPIRV.debug", "NonSemantic.Shader.DebugInfo."];
  return new Set(names.flatMap((name) => [...module.imports(name)]));
}

const isHeader = (file: string) => /[\\/]include[\\/](sycl|CL|std|c\+\+)[\\/]/.test(file);

/** The word of a scope that gives its file. */
const sourceWords = new Map<number | undefined, number>([
  [DebugInfoOp.DebugFunction, 7],
  [DebugInfoOp.DebugLexicalBlock, 5],
  [DebugInfoOp.DebugLexicalBlockDiscriminator, 5],
]);

/** The last instructions of a block, up to `from`, that set the line and the scope. */
interface InForce {
  readonly from?: Instruction | undefined;
  line?: Instruction | undefined;
  scope?: Instruction | undefined;
}

export class KernelDebugInfo extends DebugInfo {
  private latest: InForce = {};
  private readonly allSets: ReadonlySet<Id>;
  private readonly withConstants: ReadonlySet<Id>;
  private readonly withColumns: ReadonlySet<Id>;

  constructor(private readonly kernels: SpirvModule) {
    super(kernels);
    this.allSets = debugSets(kernels);
    this.withConstants = kernels.imports("NonSemantic.");
    this.withColumns = kernels.imports("NonSemantic.Shader.DebugInfo.200");
  }

  override setsLine(instruction: Instruction): boolean {
    return super.setsLine(instruction) || this.setsScope(instruction);
  }

  override lineOf(setter: Instruction | undefined): SourceLine {
    const { line, scope } = this.inForceAt(setter);
    const chain = [this.ownLine(line), ...this.callsAround(scope)].filter((each) => each.line);
    return chain.find(({ file = "" }) => !isHeader(file)) ?? chain.at(-1) ?? {};
  }

  override functionNames(): Map<Id, string> {
    const symbols = symbolsOf(this.kernels);
    const counts = new Map<string, number>();
    const names = new Map<Id, string>();
    for (const [id, given] of super.functionNames()) {
      const name = shortKernelName(symbols.get(id) || given);
      const count = (counts.get(name) ?? 0) + 1;
      counts.set(name, count);
      names.set(id, count > 1 ? `${name} (${count})` : name);
    }
    return names;
  }

  private ownLine(setter: Instruction | undefined): SourceLine {
    const { file, line } = super.lineOf(setter);
    // Khronos's translator gives DebugLine the file's name itself, and not a DebugSource.
    return {
      line,
      file: file ?? (line && setter?.opcode === Op.ExtInst ? this.nameOf(setter.word(5)) : undefined),
    };
  }

  /** Innermost first. */
  private callsAround(scope: Instruction | undefined): SourceLine[] {
    const calls = new Map<Instruction, SourceLine>();
    let call = this.operand(scope, 6);
    while (call && this.debugOp(call) === DebugInfoOp.DebugInlinedAt && !calls.has(call)) {
      const set = call.word(3);
      const scopeWord = this.withColumns.has(set) ? 7 : 6;
      const caller = this.operand(call, scopeWord);
      const source = this.operand(this.operand(caller, sourceWords.get(this.debugOp(caller))), 5);
      const line = this.withConstants.has(set) ? this.kernels.constant(call.word(5)) : call.word(5);
      calls.set(call, { file: source && this.nameOf(source.word(1)), line });
      // Beyond that depth, a line of the headers will do.
      call = calls.size < limits.nesting.most ? this.operand(call, scopeWord + 1) : undefined;
    }
    return [...calls.values()];
  }

  /** Callers go forwards through a block, so each search ends where the one before began. */
  private inForceAt(from: Instruction | undefined): InForce {
    const found: InForce = { from };
    for (let at = from; at && at.opcode !== Op.Label; at = this.kernels.instructions[at.index - 1]) {
      const known = at === this.latest.from ? this.latest : undefined;
      found.line ??= super.setsLine(at) ? at : known?.line;
      found.scope ??= this.setsScope(at) ? at : known?.scope;
      if (known || (found.line && found.scope)) break;
    }
    this.latest = found;
    return found;
  }

  private setsScope(instruction: Instruction): boolean {
    const debugOp = this.debugOp(instruction);
    return debugOp === DebugInfoOp.DebugScope || debugOp === DebugInfoOp.DebugNoScope;
  }

  private debugOp(instruction: Instruction | undefined): number | undefined {
    const isDebug = instruction?.opcode === Op.ExtInst && this.allSets.has(instruction.word(3));
    return isDebug ? instruction.word(4) : undefined;
  }

  private operand(user: Instruction | undefined, position = Infinity): Instruction | undefined {
    return user && position < user.length ? this.kernels.definition(user.word(position)) : undefined;
  }

  private nameOf(id: Id): string | undefined {
    const string = this.kernels.definition(id);
    return (string?.opcode === Op.String && string.string(2)) || undefined;
  }
}
