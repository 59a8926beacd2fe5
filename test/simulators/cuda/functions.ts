/** All of the stand-in's functions, and the symbols that they go by. */

import { deviceFunctions, driverVersion } from "./devices.ts";
import { launchFunctions } from "./launches.ts";
import { moduleFunctions } from "./modules.ts";
import { readString, write32, write64 } from "./program.ts";
import { constants, type Functions, header, lazy, options, refuse } from "./state.ts";
import { streamFunctions } from "./streams.ts";
import { transferFunctions } from "./transfers.ts";

const typedefs = lazy(() => header("cudaTypedefs.h"));
const exported = lazy(() => symbolsFor(options.include, options.version));

/** The toolkit has a type for each version of a function, and the second version's symbol ends in `_v2`. */
function versionsOf(name: string, types: string) {
  const matches = types.matchAll(new RegExp(`\\*PFN_${name}_v(\\d+)\\)`, "g"));
  return [...matches].map(([, since]) => Number(since)).sort((a, b) => a - b);
}

function symbolOf(name: string, version: number) {
  const count = versionsOf(name, typedefs()).filter((since) => since <= version).length;
  return count > 1 ? `${name}_v${count}` : name;
}

function getProcAddress(name: number, result: number, version: number, flags: number, status = 0) {
  if (version > driverVersion) refuse("INVALID_VALUE");
  const symbol = symbolOf(readString(name), version);
  const isPerThread = flags === constants().get("CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM");
  const indices = [...(isPerThread ? ["_ptsz", "_ptds"] : []), ""].map((suffix) =>
    exported().indexOf(symbol + suffix),
  );
  const index = indices.find((it) => it >= 0);
  write64(result, index === undefined ? 0 : Number(process.argv[5 + index]));
  write32(
    status,
    constants().get(`CU_GET_PROC_ADDRESS_${index === undefined ? "SYMBOL_NOT_FOUND" : "SUCCESS"}`) as number,
  );
  return index !== undefined;
}

export const functions: Functions = {
  ...deviceFunctions,
  ...moduleFunctions,
  ...transferFunctions,
  ...streamFunctions,
  ...launchFunctions,
  cuGetProcAddress: (name, result, version, flags) =>
    getProcAddress(name, result, version, flags) || refuse("NOT_FOUND"),
  cuGetProcAddress_v2: getProcAddress,
};

/** Of a driver for that version of CUDA, with the spellings for per-thread default streams. */
export function symbolsFor(include: string, version = Infinity) {
  const types = header("cudaTypedefs.h", include);
  const symbols = Object.keys(functions).filter((symbol) => {
    const [name, ordinal = 1] = symbol.split("_v");
    return (versionsOf(name, types)[Number(ordinal) - 1] ?? 0) <= version;
  });
  const spellings = header("cuda.h", include).matchAll(/__CUDA_API_(PTSZ|PTDS)\((\w+)\)/g);
  const perThread = [...spellings].filter(([, , name]) => symbols.includes(name));
  return [...symbols, ...new Set(perThread.map(([, suffix, name]) => `${name}_${suffix.toLowerCase()}`))];
}
