/** Runs Clang's preprocessor, with no macro and no header of its own. */

import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { KclockError } from "../../base/diagnostic.js";
import { systemMessage } from "../../base/files.js";
import { runTool } from "../../base/tool.js";

export interface ClangResult {
  readonly succeeded: boolean;
  /** One character a byte. It keeps `#define`, `#undef` and `#include`, and has `#line` where the place jumps. */
  readonly output: string;
  readonly messages: string;
}

/** `-undef` leaves these, and they are the device's to define. */
const predefined = [
  ...["__OPENCL_C_VERSION__", "__ENDIAN_LITTLE__"],
  ...["1_0", "1_1", "1_2", "2_0", "3_0"].map((version) => `CL_VERSION_${version}`),
];

// C99 would not do: in a condition of OpenCL C, `true` is 1 and numbers have 128 bits.
const flags = [
  ...["-E", "-dD", "-dI", "-x", "cl", "-cl-no-stdinc", "-undef", "-nostdinc", "-fuse-line-directives"],
  ...predefined.map((name) => `-U${name}`),
  // They expand to themselves, and so are left to the driver.
  ...["-D__DATE__=__DATE__", "-D__TIME__=__TIME__"],
  ...["-Wno-everything", "-Wundef", "-fno-caret-diagnostics", "-fno-color-diagnostics"],
];

export async function runPreprocessor(
  input: Uint8Array,
  args: readonly string[],
  cwd: string,
): Promise<ClangResult> {
  const program = findClang();
  // These would add to the include path, as they do not for a driver.
  const { CPATH: _, C_INCLUDE_PATH: __, ...env } = process.env;
  const where = { cwd: existsSync(cwd) ? cwd : "/", env };
  const { error, output, ...result } = await runTool(program, [...flags, ...args, "-"], {
    ...where,
    input,
    isPreprocessor: true,
  });
  if (error) throw noClang(`${program} cannot be run: ${systemMessage(error)}`);
  return { ...result, output: output.toString("latin1") };
}

/** `$KCLOCK_CLANG`, or `clang`, or the newest `clang-NN`. */
function findClang(): string {
  const { KCLOCK_CLANG, PATH = "" } = process.env;
  if (KCLOCK_CLANG) return KCLOCK_CLANG;
  const found = PATH.split(delimiter).flatMap((directory) =>
    namesIn(directory).flatMap((name) => {
      const match = /^clang(?:-(\d+))?$/.exec(name);
      return match
        ? [{ path: join(directory, name), rank: Number(match[1] ?? Number.MAX_SAFE_INTEGER) }]
        : [];
    }),
  );
  const best = found.sort((a, b) => b.rank - a.rank).at(0);
  if (!best) throw noClang("it is not on PATH");
  return best.path;
}

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}

function noClang(cause: string): KclockError {
  return new KclockError({
    code: "no-compiler",
    message: `editing OpenCL C needs Clang's preprocessor, and ${cause}`,
    help: "install Clang (Debian: clang), or set KCLOCK_CLANG to its path",
  });
}
