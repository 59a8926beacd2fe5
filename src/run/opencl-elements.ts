/** What an OpenCL kernel's pointers point to. The driver names their types, but may stop at a `typedef`. */

import { KclockError } from "../base/diagnostic.js";
import { withClockSupplied } from "../capture/clock-only.js";
import { elementTypeOf } from "../languages/spirv/core/element-type.js";
import { Op } from "../languages/spirv/core/grammar.generated.js";
import { readSpirv } from "../languages/spirv/core/read.js";
import { kernelsOf, parametersOf } from "../languages/spirv/opencl/kernels.js";
import type { OnDevice } from "../launchers/launch.js";
import { runOpenclJob } from "../launchers/opencl/client.js";
import type { ProgramCode } from "../launchers/opencl/device.js";
import type { Signature } from "../launchers/opencl/jobs.js";
import { checkElements, pointeeOf, scalarNames } from "./elements.js";
import type { Request, RunOptions } from "./request.js";

type Program = ProgramCode & OnDevice;

/** There is one argument for each parameter. */
export async function checkOpenclElements({ args, options }: Request, program: Program, kernel: Signature) {
  const buffers = args.filter((arg) => arg.kind === "buffer");
  const types = buffers.map(({ index }) => kernel.parameters[index].type);
  const { code } = program;
  const isSource = typeof code === "string";
  const aliases = isSource ? await resolveAliases(types, { ...program, code }, options) : undefined;
  const inModule = isSource ? [] : pointeesInModule(code, kernel.name);
  for (const [at, buffer] of buffers.entries()) {
    const named = pointeeOf(types[at]) ?? aliases?.get(types[at]);
    const name = `the kernel's ${kernel.parameters[buffer.index].name || "parameter"}`;
    checkElements(
      buffer,
      { name, elementType: named ?? inModule[buffer.index], isSignless: !named },
      options,
    );
  }
}

/** A compiler makes a pointer to bytes of one whose type it has forgotten. */
function pointeesInModule(code: Uint8Array, entry: string): (string | undefined)[] {
  const module = readSpirv(Buffer.from(code));
  const kernel = kernelsOf(module).find(({ name }) => name === entry);
  return (kernel ? parametersOf(kernel.body) : []).map((parameter) => {
    const pointer = module.definition(parameter.word(1));
    const type = pointer?.opcode === Op.TypePointer ? elementTypeOf(module, pointer.word(3)) : undefined;
    return type === "u8" ? undefined : type;
  });
}

/** OpenCL C's scalar types, each with the extension that it needs. */
const candidates = [
  ...["uchar", "short", "ushort", "int", "uint", "long", "ulong", "float"].map((name) => [name]),
  ["half", "cl_khr_fp16"],
  ["double", "cl_khr_fp64"],
];

/** Asks the driver's compiler, through a kernel for each name whose demanded work-group size is the answer. */
async function resolveAliases(
  types: readonly string[],
  program: Program & { code: string },
  options: RunOptions,
) {
  const unknown = [...new Set(types)].filter(
    (type) => /^(?!void|char)\w+\s*\*$/.test(type) && !pointeeOf(type),
  );
  if (unknown.length === 0) return undefined;
  const kernelFor = (type: string, at: number) =>
    `kernel __attribute__((reqd_work_group_size(1\n${testsFor(type.slice(0, -1))}\n, 1, 1))) void kc_alias_${at}(void) {}\n`;
  const job = { ...program, code: program.code + unknown.map(kernelFor).join("") };
  try {
    const { result } = await withClockSupplied(options, (env) =>
      runOpenclJob("describe", job, { env, isUnlimited: true }),
    );
    const answerTo = (at: number) =>
      result.signatures.find(({ name }) => name === `kc_alias_${at}`)?.groupSize[0] ?? 0;
    return new Map(unknown.map((type, at) => [type, scalarNames.get(candidates[answerTo(at) - 2]?.[0])]));
  } catch (error) {
    // Only a compiler that is built on Clang can answer.
    if (error instanceof KclockError) return undefined;
    throw error;
  }
}

/** Terms that add up to the candidate's number from 1, if `alias` is that type or a vector of it. */
function testsFor(alias: string): string {
  const tests = candidates.map(([name, extension], at) => {
    const matches = ["", 2, 3, 4, 8, 16].map(
      (lanes) => `__builtin_types_compatible_p(${alias}, ${name}${lanes})`,
    );
    const term = `+ ${at + 1} * (${matches.join(" || ")})`;
    return extension ? `#ifdef ${extension}\n${term}\n#endif` : term;
  });
  return tests.join("\n");
}
