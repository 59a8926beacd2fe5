/** The PTX of real compilers, and whether ptxas accepts it with probes in. */
// @module-tag full

import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { kernelsOf } from "../../src/languages/ptx/kernels.ts";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { writePtx } from "../../src/languages/ptx/write.ts";
import {
  assemble,
  debug,
  lineOf,
  missingToolkit,
  nvcc,
  optimised,
  producers,
  ptxFile,
  withProbes,
} from "../support/cuda/ptx.ts";
import { machineCodeOf } from "../support/header/compilers.ts";
import { need } from "../support/tools.ts";

const awkward = readFileSync(ptxFile("awkward.ptx"));

describe("real PTX", () => {
  const inputs = [
    { name: "awkward.ptx", missing: missingToolkit, code: () => awkward },
    ...[
      ...producers.map((producer) => [producer, "timed.cu"]),
      ...[optimised, debug].map((producer) => [producer, "library.cu"]),
    ].map(([{ name, missing, compile }, file]) => ({
      name: `${file} by ${name}`,
      missing,
      code: () => compile(file),
    })),
  ];

  test.for(inputs)(
    "$name is written as it was read, and assembles with every probe",
    ({ missing, code }, context) => {
      need(context, missing);
      const ptx = code();
      expect(Buffer.from(writePtx(readPtx(ptx))).equals(ptx)).toBe(true);
      for (const timeline of [false, true]) {
        const { code, kernels, places } = withProbes(ptx, { timeline, everyGroup: timeline ? 3 : 1 });
        expect(places).toBe(kernelsOf(readPtx(ptx)).length);
        const kinds = new Set([...kernels.values()].flatMap(({ sites }) => sites.map(({ kind }) => kind)));
        expect([...kinds].sort()).toEqual(["barrier", "call", "loop"]);
        assemble(code);
      }
    },
  );

  // Lanes that yield are no longer waited for, so a warp falls apart and each part counts a visit.
  test.for([false, true])("probes make ptxas add no YIELD, with timeline %s", (timeline, context) => {
    need(context, missingToolkit);
    const ptx = optimised.compile("timed.cu");
    const yields = (code) => machineCodeOf(Buffer.from(code), "sm_90").split("YIELD").length;
    expect(yields(withProbes(ptx, { timeline }).code)).toBe(yields(ptx));
  });

  test("code that is inlined from the toolkit is on the user's line", (context) => {
    need(context, missingToolkit);
    const { sites } = withProbes(optimised.compile("library.cu"), { probes: ["barriers"] }).kernels.get(
      "_Z6copiesPi",
    );
    const on = (comment) => ({ file: ptxFile("library.cu"), line: lineOf("library.cu", comment) });
    expect(sites).toMatchObject([
      { name: "barrier in copies", ...on("group") },
      { name: "copy wait in copies", ...on("pipeline") },
      { name: "mbarrier wait in copies", ...on("mbarrier") },
    ]);
  });

  test("a template's name is short, and its id its own", (context) => {
    need(context, missingToolkit);
    const kernels = kernelsOf(readPtx(optimised.compile("library.cu")));
    expect(kernels.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["sort", expect.stringMatching(/^cub::.*DeviceReduceKernel</)]),
    );
    expect(new Set(kernels.map(({ id }) => id)).size).toBe(kernels.length);
  });

  test("a kernel that takes probes for Turing does for Blackwell", (context) => {
    need(context, missingToolkit);
    const { code, places } = withProbes(readFileSync(nvcc("timed.cu", "-ptx", "-arch=sm_75")), {
      timeline: true,
    });
    expect(places).toBe(9);
    for (const target of ["sm_75", "sm_120"]) assemble(code, `-arch=${target}`);
  });
});

test("the editor raises a version that is too old for its probes", (context) => {
  need(context, missingToolkit);
  const { code } = withProbes(
    ".version 5.0\n.target sm_60\n.address_size 64\n.entry k() { bar.sync 0; ret; }",
  );
  expect(Buffer.from(code).toString()).toMatch(/^\.version 6\.2\n/);
  assemble(code);
});
