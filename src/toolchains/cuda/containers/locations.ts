/**
 * Writes the rows of a line table as `.loc` directives, as a compiler would: a chain of inlined calls is spelled out
 * only where it is new. So what ptxas has only guessed about the callers of a copy does not come back as a fact.
 */

import { limits } from "../../../base/limits.js";
import type { SourceFile, Statement } from "../../../languages/ptx/module.js";
import { isWaitRole } from "../../../languages/ptx/roles.js";
import type { Row } from "./line-table.js";

/** `inlined_at` must come with a function's name, which nothing reads. */
const nameLabel = "$L__kclock_inlined";

export interface Origin {
  readonly row: Row;
  /** The row begins at the instruction's own code, and does not only go on through it. */
  readonly isOwn: boolean;
}

/** The calls that were spelled out inside one, by position. */
type Spelled = Map<string, Spelled>;

export class Locations {
  private readonly files = new Map<string, { number: number; file: SourceFile }>();
  private spelled: Spelled = new Map();
  private last: Row | undefined;
  /** The latest row that began since the last wait, other than at the branch that closes it. */
  private leadIn: Row | undefined;
  private hasInlined = false;

  beginFunction(): void {
    this.spelled = new Map();
    this.last = this.leadIn = undefined;
  }

  /** For an instruction. One that became no machine code has no origin, and gets line 0. */
  of(origin: Origin | undefined, { role }: Statement): string {
    const [row, isWait] = [origin?.row, isWaitRole(role)];
    if (origin?.isOwn && !role) this.leadIn = row;
    if (row === this.last && !isWait) return "";
    this.last = row;
    const positions = this.positionsOf(
      origin && isWait && !origin.isOwn ? this.withOwnCallers(origin.row) : row,
    );
    if (isWait) this.leadIn = undefined;
    if (positions.length === 0) return this.files.size > 0 ? "\n.loc 1 0 0" : "";
    this.hasInlined ||= positions.length > 1;
    let known = this.spelled;
    const directives = positions.map((position, depth) => {
      const inlined = depth > 0 ? `, function_name ${nameLabel}, inlined_at ${positions[depth - 1]}` : "";
      const directive = `\n.loc ${position}${inlined}`;
      if (depth === positions.length - 1) return directive;
      const isNew = !known.has(position);
      const inside: Spelled = known.get(position) ?? new Map();
      known.set(position, inside);
      known = inside;
      return isNew ? directive : "";
    });
    return directives.join("");
  }

  /** For the module's end. */
  declarations(): string {
    const files = [...this.files.values()].map(
      ({ number, file }) => `.file ${number} "${quoted(file.path)}", 0, ${file.bytes ?? 0}\n`,
    );
    return `\n${files.join("")}${this.hasInlined ? `.section .debug_str {\n${nameLabel}:\n.b8 0\n}\n` : ""}`;
  }

  /**
   * ptxas gives one row to neighbours that differ only in their callers, such as the retries of polling loops, which it
   * gathers at the kernel's end. So a wait without a row of its own has the callers of its helper's code before it.
   */
  private withOwnCallers(row: Row): Row {
    const before = chainOf(this.leadIn).find(({ caller, callee }) => caller && callee === row.callee);
    return { ...row, caller: row.caller && before?.caller };
  }

  /** From the outermost call to the row itself. */
  private positionsOf(row: Row | undefined): string[] {
    const positions = [];
    for (const { file, line } of chainOf(row)) {
      if (!file || !Number.isSafeInteger(line) || line <= 0) continue;
      const { number } = this.files.get(file.path) ?? { number: this.files.size + 1 };
      this.files.set(file.path, { number, file });
      positions.push(`${number} ${line} 0`);
    }
    return positions.reverse();
  }
}

function chainOf(row: Row | undefined): Row[] {
  const chain = [];
  for (let next = row; next && chain.length < limits.nesting.most; next = next.caller) chain.push(next);
  return chain;
}

/** ptxas takes only ASCII. */
function quoted(path: string): string {
  const octal = (character: string) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return Buffer.from(path)
    .toString("latin1")
    .replace(/[^ -~]|["\\]/g, octal);
}
