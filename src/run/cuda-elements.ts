/** What a CUDA kernel's pointers point to. PTX has lost that, so it comes from the mangled name, or else the source. */

import { extname } from "node:path";
import { readInput } from "../base/files.js";
import { demangle } from "../languages/common/demangle.js";
import { checkElements, pointeeOf } from "./elements.js";
import type { Request } from "./request.js";

/** CUDA has no longer vectors, so `int8` and `float16` are a program's own names, most likely of scalars. */
const lanes = /[1-4]$/;

/** There is one argument for each parameter. */
export function checkCudaElements({ file, args, options }: Request, symbol: string): void {
  const declarations = parametersIn(signatureOf(symbol, file));
  if (declarations.length !== args.length) return;
  for (const arg of args.filter((arg) => arg.kind === "buffer")) {
    const declaration = declarations[arg.index];
    checkElements(
      arg,
      { name: `the kernel's ${declaration}`, elementType: pointeeOf(declaration, lanes) },
      options,
    );
  }
}

/** An `extern "C"` kernel is looked up in the source, which must define it just once. */
function signatureOf(symbol: string, file: string): string {
  if (symbol.startsWith("_Z")) return demangle(symbol);
  if (extname(file).toLowerCase() !== ".cu") return "";
  const source = readInput(file)
    .toString()
    .replace(/\/\/.*|\/\*[\s\S]*?\*\//g, " ");
  const definitions = [...source.matchAll(/\b(\w+)\s*\([^(){};#]*\)(?=\s*\{)/g)].filter(
    ([, name]) => name === symbol,
  );
  return definitions.length === 1 ? definitions[0][0] : "";
}

/** None where a parameter has parentheses of its own. */
function parametersIn(signature: string): string[] {
  const list = /\(([^()]*)\)$/.exec(signature)?.[1] ?? "";
  return list.split(/,(?![^<]*>)/).map((declaration) => declaration.trim().replace(/\s+/g, " "));
}
