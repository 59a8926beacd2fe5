/** The driver's linker, which compiles PTX as relocatable code. Here the toolkit's ptxas and nvlink do that. */

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { read, read32, read64, write, write64, writeString } from "./program.ts";
import { type Functions, gpu, Handled, nameOf, options, refuse } from "./state.ts";

/** By their names without `CU_JIT_`. */
export function jitOptionsAt(count: number, keys: number, values: number): Record<string, number> {
  const option = (index) => [nameOf("CU_JIT_", read32(keys + 4 * index)), read64(values + 8 * index)];
  return Object.fromEntries(Array.from({ length: count }, (_, index) => option(index)));
}

export function writeLog(jit: Record<string, number>, kind: "INFO" | "ERROR", text: string) {
  writeString(jit[`${kind}_LOG_BUFFER`] ?? 0, jit[`${kind}_LOG_BUFFER_SIZE_BYTES`] >>> 0, text);
}

const flags = {
  MAX_REGISTERS: (count) => `-maxrregcount=${count}`,
  OPTIMIZATION_LEVEL: (level) => `-O${level}`,
  GENERATE_DEBUG_INFO: () => "-g",
  GENERATE_LINE_INFO: () => "-lineinfo",
  LOG_VERBOSE: () => "-v",
  CACHE_MODE: (mode) => `-dlcm=${mode === 1 ? "cg" : "ca"}`,
};

class Link extends Handled {
  readonly file = join(process.argv[2], `link-${this.id}`);
  private log = "";

  constructor(readonly jit: Record<string, number>) {
    super();
  }

  run(tool: string, ...args: string[]) {
    const tools = options.ptxas ? dirname(options.ptxas) : join(options.include, "../../../bin");
    const { status, stderr } = spawnSync(join(tools, tool), args, { encoding: "utf8" });
    this.log += stderr;
    writeLog(this.jit, status === 0 ? "INFO" : "ERROR", status === 0 ? this.log : stderr);
    if (status !== 0)
      refuse(/Unsupported \.version/.test(stderr) ? "UNSUPPORTED_PTX_VERSION" : "INVALID_PTX");
  }
}

export const linkerFunctions: Functions = {
  cuLinkCreate_v2(count, keys, values, result) {
    if (!this.context) refuse("INVALID_CONTEXT");
    new Link(jitOptionsAt(count, keys, values)).giveTo(result);
  },
  cuLinkAddData_v2(handle, _type, data, size) {
    const link = Link.of(handle);
    const ptx = read(data, size).toString().replace(/\0$/, "");
    if (Number(/^\.version (\S+)/m.exec(ptx)?.[1]) > (options.newestPtx ?? Infinity))
      refuse("UNSUPPORTED_PTX_VERSION");
    writeFileSync(`${link.file}.ptx`, ptx);
    const given = Object.entries(link.jit).flatMap(([name, value]) => flags[name]?.(value) ?? []);
    link.run("ptxas", "-c", "-arch=sm_90", ...given, `${link.file}.ptx`, "-o", `${link.file}.o`);
  },
  cuLinkDestroy: (handle) => Link.of(handle).destroy(),
  cuLinkComplete(handle, result, size) {
    const link = Link.of(handle);
    link.run("nvlink", "-arch=sm_90", `${link.file}.o`, "-o", `${link.file}.cubin`);
    const cubin = readFileSync(`${link.file}.cubin`);
    const copy = gpu().memory.allocate(cubin.length);
    write(copy, cubin);
    write64(result, copy);
    write64(size, cubin.length);
  },
};
