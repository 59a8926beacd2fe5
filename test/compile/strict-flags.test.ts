/** The header adds no warning to a program that is built with the strict flags in common use. */

import { expect, test } from "vitest";
import { clangFlags, cudaTool, includeFlag, missingCuda, strict } from "../support/header/compilers.ts";
import { zonesFile } from "../support/header/zones.ts";
import { execute, missingCommand, need, scratchFile } from "../support/tools.ts";

const warnings = (names) => names.split(" ").map((name) => `-W${name}`);
const common = warnings(
  "shadow conversion sign-conversion cast-qual double-promotion float-equal format=2 vla",
);
const ofC = warnings("strict-prototypes missing-prototypes bad-function-cast");
const ofCpp = warnings("old-style-cast zero-as-null-pointer-constant effc++ extra-semi");
const ofGcc = warnings("pedantic undef cast-align=strict logical-op duplicated-cond redundant-decls");
const ofClang = warnings(
  "pedantic undef cast-align shadow-all conditional-uninitialized global-constructors",
);

const compilers = {
  "GCC, C": ["gcc", "-foffload=disable", ...ofGcc, ...ofC],
  "GCC, C++": ["g++", "-xc++", "-foffload=disable", ...ofGcc, ...ofCpp, "-Wuseless-cast"],
  "GCC, C++20": ["g++", "-xc++", "-std=c++20", "-foffload=disable", ...ofGcc, ...ofCpp],
  "Clang 15, C++": ["clang-15", "-xc++", ...ofClang, ...ofCpp],
  "Clang 22, C": ["clang-22", ...ofClang, ...ofC],
  "Clang 22, C++": ["clang-22", "-xc++", ...ofClang, ...ofCpp],
};

const outputOf = (command) =>
  execute([...command, includeFlag, "-O2", "-S", zonesFile("strict.c"), "-o", scratchFile("output")]);

function expectQuiet(context, command) {
  need(context, missingCommand(command[0]));
  expect(outputOf([...command, ...strict, ...common])).toMatchObject({ status: 0, stderr: "" });
}

for (const [name, command] of Object.entries(compilers)) {
  test(`${name}, also with OpenMP or KC_DISABLE`, { tags: name.includes("22") ? "full" : [] }, (context) => {
    // Debian has OpenMP's header for one Clang at a time.
    const modes = [[], ["-DKC_DISABLE"], ...(name.includes("15") ? [] : [["-fopenmp"]])];
    for (const mode of modes) expectQuiet(context, [...command, ...mode]);
  });
}

test.for([
  ["CUDA", "sm_90"],
  ["HIP", "gfx1201"],
])("Clang 22, %s", { tags: "full" }, ([language, target], context) => {
  expectQuiet(context, ["clang-22", ...clangFlags(22, language, target), ...ofClang, ...ofCpp]);
});

test("nvcc, apart from what its own headers cause", { tags: "full" }, (context) => {
  need(context, missingCuda("nvcc"));
  const hosts = ["-Wall", "-Wextra", ...common, ...ofCpp].map((flag) => `-Xcompiler=${flag}`);
  const command = [cudaTool("nvcc"), "-x", "cu", "-c", ...hosts, includeFlag];
  const { status, stderr } = execute([...command, zonesFile("strict.c"), "-o", scratchFile("output")]);
  expect([status, stderr.match(/^.*(\/kclock\/[\w/.-]+|strict\.c)[:(]\d+\S* warning.*/gm)]).toEqual([
    0,
    null,
  ]);
});
