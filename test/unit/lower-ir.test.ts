/** What `lower` keeps of the text of LLVM IR. */

import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { KclockError } from "../../src/base/diagnostic.ts";
import { lower } from "../../src/lowering/clock-file.ts";
import { loweredText, testModule } from "../support/header/lowering.ts";

describe("the text", () => {
  const awkward = readFileSync(testModule("awkward.ll"), "utf8");

  test("changes only where a clock is read", () => {
    const before = `; ModuleID = 'tick.c'

define i32 @tick() {
  %1 = tail call noundef <2 x i32> @clock_read_hilo_device() #1, !dbg !7 ; a note
  %2 = extractelement <2 x i32> %1, i32 0
  ret i32 %2
}

; Function Attrs: nounwind
declare <2 x i32> @clock_read_hilo_device() #1

attributes #1 = { nounwind }
`;
    expect(loweredText(before, "gfx90a")).toBe(`; ModuleID = 'tick.c'

define i32 @tick() {
  %kclock.0 = call i64 @llvm.amdgcn.s.memrealtime(), !dbg !7
  %1 = bitcast i64 %kclock.0 to <2 x i32>, !dbg !7 ; a note
  %2 = extractelement <2 x i32> %1, i32 0
  ret i32 %2
}

declare i64 @llvm.amdgcn.s.memrealtime()

attributes #1 = { nounwind }
`);
  });

  test("keeps an instruction without a name that follows a call on its line", () => {
    const after = "atomicrmw add ptr %p, i32 1 monotonic ret void }";
    const text = `declare i64 @clock_read_device()\ndefine void @f(ptr %p) { call i64 @clock_read_device() nounwind ${after}`;
    expect(loweredText(text, "x86_64")).toContain(`@llvm.x86.rdtsc() ${after}`);
  });

  test("keeps Windows line endings, and loses a byte order mark, which LLVM refuses", () => {
    const windows = (text) => text.replaceAll("\n", "\r\n");
    expect(loweredText(`\ufeff${windows(awkward)}`, "x86_64")).toBe(windows(loweredText(awkward, "x86_64")));
  });

  test("keeps bytes that are not UTF-8", () => {
    const bytes = Buffer.from('; caf\xe9\n@text = constant [1 x i8] c"\xff"\n', "latin1");
    expect(lower(bytes, { target: "sm_90" })).toMatchObject({ code: bytes, rewritten: 0 });
  });

  test("gets a diagnostic or a result, however it is cut or spliced", () => {
    const offset = fc.nat(awkward.length);
    fc.assert(
      fc.property(offset, offset, fc.constantFrom("x86_64", "sm_90", "opencl"), (from, to, target) => {
        for (const text of [awkward.slice(0, from), awkward.slice(0, from) + awkward.slice(to)]) {
          try {
            lower(text, { target });
          } catch (error) {
            if (!(error instanceof KclockError)) throw error;
          }
        }
      }),
      { numRuns: 2000, seed: 1 },
    );
  });
});
