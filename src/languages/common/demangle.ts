/** C++ symbols as source code spells them. The demangler is WebAssembly, and is loaded for the first symbol. */

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
// @ts-expect-error The package has types only for its main file, which imports WebAssembly as Node 20 cannot.
import * as bindings from "gecko-profiler-demangle/index_bg.js";
import { limits } from "../../base/limits.js";

/** TypeScript declares it only together with the browser's globals. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: { __wbindgen_start(): void } };
};

let isLoaded = false;

function load(): void {
  const file = createRequire(import.meta.url).resolve("gecko-profiler-demangle/index_bg.wasm");
  const module = new WebAssembly.Module(readFileSync(file));
  const { exports } = new WebAssembly.Instance(module, { "./index_bg.js": bindings });
  bindings.__wbg_set_wasm(exports);
  exports.__wbindgen_start();
  isLoaded = true;
}

/** Whatever is not a well-formed Itanium mangling stays as it is. So does one whose back references make it huge. */
export function demangle(symbol: string): string {
  if (!symbol.startsWith("_Z")) return symbol;
  if (!isLoaded) load();
  const demangled: string = bindings.demangle_any(symbol);
  // What it cannot read, it gives back without the underscore.
  return demangled === symbol.slice(1) || demangled.length > limits.nameBytes.most ? symbol : demangled;
}
