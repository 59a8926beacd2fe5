/** Modules, which belong to a context, and libraries, which have a module in each context that uses them. */

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../../src/base/files.ts";
import { isPtx } from "../../../src/languages/ptx/read.ts";
import { forcesJit, ptxOfImage } from "../../../src/toolchains/cuda/containers/image.ts";
import { volumeOf } from "../ptx/block.ts";
import { alignUp } from "../ptx/memory.ts";
import { type Module as Code, namesIn } from "../ptx/module.ts";
import { parse, type Routine } from "../ptx/syntax.ts";
import { Fault } from "../ptx/tokens.ts";
import { jitOptionsAt, linkerFunctions, writeLog } from "./linker.ts";
import { read, read64, readString, write32, write64 } from "./program.ts";
import {
  type Context,
  type Functions,
  giveString,
  gpu,
  Handled,
  log,
  nameOf,
  options,
  Refusal,
  refuse,
} from "./state.ts";
import { idle } from "./streams.ts";

const Magic = { wrapper: 0x466243b1, fatbin: 0xba55ed50, elf: 0x464c457f };

/** The calls give no length, so an image's own header must. */
function imageAt(address: number): Uint8Array {
  const head = read(address, 64);
  const magic = head.readUInt32LE();
  if (magic === Magic.wrapper) return imageAt(read64(address + 8));
  if (magic === Magic.fatbin) return read(address, head.readUInt16LE(6) + head.readUInt32LE(8));
  if (magic !== Magic.elf) return Buffer.from(readString(address));
  const tableEnd = (start: number, size: number) =>
    head.readUInt32LE(start) + head.readUInt16LE(size) * head.readUInt16LE(size + 2);
  return read(address, Math.max(tableEnd(32, 54), tableEnd(40, 58)));
}

function imageIn(pathAddress: number) {
  const path = readString(pathAddress);
  return existsSync(path) ? readFileSync(path) : refuse("FILE_NOT_FOUND");
}

interface Assembled {
  ptx: string;
  /** What `ptxas -v` printed, where it is the judge. */
  report: string;
}

function programEnvironment() {
  const settings = readFileSync(`/proc/${process.argv[3]}/environ`, "utf8").split("\0");
  return Object.fromEntries(settings.map((setting) => setting.split("=")));
}

/** Machine code cannot run here, so the PTX that it was made from does. */
function ptxOf(image: Uint8Array) {
  try {
    return Buffer.from(ptxOfImage(image, 90, forcesJit(programEnvironment())).ptx).toString();
  } catch (error) {
    log({ unreadable: `${error}` });
    return options.machineCode ? readFileSync(options.machineCode, "utf8") : refuse("INVALID_IMAGE");
  }
}

function judge(ptx: string) {
  if (options.refusedText && ptx.includes(options.refusedText))
    throw new Fault(`it has ${options.refusedText}`);
  parse(ptx);
  if (!options.ptxas) return "";
  const file = join(process.argv[2], "module.ptx");
  writeFileSync(file, ptx);
  const target = /^\.target\s+sm_90a/m.test(ptx) ? "sm_90a" : "sm_90";
  const { status, stderr } = spawnSync(options.ptxas, ["-v", `-arch=${target}`, file, "-o", `${file}.cubin`]);
  if (status !== 0) throw new Fault(`${stderr}`);
  return `${stderr}`;
}

/** Beside the log, for a test to see what the driver was given. */
function keep(image: Uint8Array, jit: Record<string, number>) {
  if (!options.log || options.isLogged === false) return;
  const file = `${options.log}.${digest(image)}`;
  writeFileSync(file, image);
  log({ image: file, jit });
}

/** After the image come the count, the keys and the values of the call's options. */
function assemble(image: Uint8Array, [count, keys, values] = [0, 0, 0]): Assembled {
  const [ptx, jit] = [ptxOf(image), jitOptionsAt(count, keys, values)];
  keep(image, jit);
  const version = isPtx(image) ? Number(/^\.version (\S+)/m.exec(ptx)?.[1]) : 0;
  if (version > (options.newestPtx ?? Infinity)) refuse("UNSUPPORTED_PTX_VERSION");
  try {
    return { ptx, report: judge(ptx) };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    writeLog(jit, "ERROR", error.message);
    throw new Refusal("INVALID_PTX", { cause: error.message });
  }
}

const found = <Thing>(thing: Thing | undefined) => thing ?? refuse("NOT_FOUND");

class Module extends Handled {
  readonly code: Code;
  readonly kernels: Kernel[];

  constructor(
    readonly context: Context,
    readonly assembled: Assembled,
  ) {
    super(context);
    this.code = gpu().load(assembled.ptx);
    this.kernels = this.code.routines
      .filter(({ isKernel }) => isKernel)
      .map((routine) => new Kernel(this, routine));
  }

  kernel(name: string) {
    return found(this.kernels.find(({ routine }) => routine.name === name));
  }

  giveGlobal(result: number, size: number, nameAddress: number) {
    const { name } = found(this.code.variables.find((it) => it.name === readString(nameAddress)));
    const { address, bytes } = this.code.global(name);
    write64(result, address);
    write64(size, bytes.length);
  }

  override destroy() {
    this.code.unload();
    super.destroy();
  }
}

/** A `CUfunction`. */
export class Kernel extends Handled {
  readonly attributes: Record<string, number> = {};

  constructor(
    readonly module: Module,
    readonly routine: Routine,
  ) {
    super(module);
  }

  /** From a `CUfunction` or a `CUkernel`. */
  static in(context: Context, handle: number) {
    const it = Handled.of(handle);
    const kernel =
      it instanceof LibraryKernel ? it.library.moduleIn(context).kernel(it.name) : Kernel.of(handle);
    return kernel.module.context === (context.primary ?? context) ? kernel : refuse("INVALID_HANDLE");
  }

  attribute(name: string) {
    const { module, routine } = this;
    const report = module.assembled.report.split(`entry function '${routine.name}'`)[1] ?? "";
    const { heavyName } = options;
    const isHeavy =
      heavyName &&
      routine.body?.some(({ operands }) => operands.flatMap(namesIn).some((it) => it.includes(heavyName)));
    const cap = (options.ignoresCaps ? undefined : routine.limits.maxnreg?.[0]) ?? Infinity;
    const registers = isHeavy ? Math.min(128, cap) : Number(/Used (\d+) registers/.exec(report)?.[1] ?? 32);
    // An SM has 65,536 registers, and gives them to each four warps' threads in eights.
    const fitting = Math.floor(65_536 / alignUp(registers, 8) / 128) * 128;
    const stated = routine.limits.maxntid ?? routine.limits.reqntid ?? [1024];
    const shared = module.code.staticSharedOf(routine).reduce((sum, { bytes }) => sum + bytes, 0);
    const natural = {
      MAX_THREADS_PER_BLOCK: Math.min(fitting, volumeOf([...stated, 1, 1])),
      NUM_REGS: registers,
      SHARED_SIZE_BYTES: shared,
      LOCAL_SIZE_BYTES: Number(/(\d+) bytes stack frame/.exec(report)?.[1] ?? 0),
      MAX_DYNAMIC_SHARED_SIZE_BYTES: 48 * 1024 - shared,
      PTX_VERSION: 90,
      BINARY_VERSION: 90,
    };
    return this.attributes[name] ?? natural[name] ?? 0;
  }
}

class Library extends Handled {
  readonly modules = new Map<Context, Module>();
  readonly kernels = new Map<string, LibraryKernel>();

  constructor(readonly assembled: Assembled) {
    super();
    for (const it of parse(assembled.ptx).names.values()) {
      if (it.kind === "routine" && it.isKernel) this.kernels.set(it.name, new LibraryKernel(this, it.name));
    }
  }

  moduleIn(context: Context) {
    if (!this.modules.get(context)?.isAlive) this.modules.set(context, new Module(context, this.assembled));
    return this.modules.get(context) as Module;
  }
}

/** A `CUkernel`. */
class LibraryKernel extends Handled {
  constructor(
    readonly library: Library,
    readonly name: string,
  ) {
    super(library);
  }
}

async function unload(module: Module) {
  await idle(module.context);
  if (module.isAlive) module.destroy();
}

export const moduleFunctions: Functions = {
  ...linkerFunctions,
  cuModuleLoad(result, path) {
    new Module(this.context, assemble(imageIn(path))).giveTo(result);
  },
  cuModuleLoadDataEx(result, image, count = 0, keys = 0, values = 0) {
    new Module(this.context, assemble(imageAt(image), [count, keys, values])).giveTo(result);
  },
  cuModuleUnload: (module) => unload(Module.of(module)),
  cuModuleGetFunction: (result, module, name) => Module.of(module).kernel(readString(name)).giveTo(result),
  cuModuleEnumerateFunctions(list, count, module) {
    for (const [index, kernel] of Module.of(module).kernels.slice(0, count).entries())
      kernel.giveTo(list + 8 * index);
  },
  cuModuleGetGlobal_v2: (result, size, module, name) => Module.of(module).giveGlobal(result, size, name),

  cuLibraryLoadData: (result, image, keys, values, count) =>
    new Library(assemble(imageAt(image), [count, keys, values])).giveTo(result),
  cuLibraryLoadFromFile: (result, path, keys, values, count) =>
    new Library(assemble(imageIn(path), [count, keys, values])).giveTo(result),
  async cuLibraryUnload(handle) {
    const library = Library.of(handle);
    await Promise.all([...library.modules.values()].map(unload));
    library.destroy();
  },
  cuLibraryGetKernel: (result, library, name) =>
    found(Library.of(library).kernels.get(readString(name))).giveTo(result),
  cuLibraryGetModule(result, library) {
    Library.of(library).moduleIn(this.context).giveTo(result);
  },
  cuLibraryGetGlobal(result, size, library, name) {
    Library.of(library).moduleIn(this.context).giveGlobal(result, size, name);
  },

  cuKernelGetFunction(result, kernel) {
    Kernel.in(this.context, LibraryKernel.of(kernel).handle).giveTo(result);
  },
  cuKernelGetName: (result, kernel) => giveString(result, LibraryKernel.of(kernel).name),
  cuKernelGetLibrary: (result, kernel) => LibraryKernel.of(kernel).library.giveTo(result),
  cuKernelGetAttribute(result, attribute, kernel) {
    moduleFunctions.cuFuncGetAttribute.call(this, result, attribute, Kernel.in(this.context, kernel).handle);
  },
  cuKernelSetAttribute(attribute, value, kernel) {
    moduleFunctions.cuFuncSetAttribute.call(this, Kernel.in(this.context, kernel).handle, attribute, value);
  },
  cuFuncGetName: (result, kernel) => giveString(result, Kernel.of(kernel).routine.name),
  cuFuncGetModule: (result, kernel) => Kernel.of(kernel).module.giveTo(result),
  cuFuncGetAttribute: (result, attribute, kernel) =>
    write32(result, Kernel.of(kernel).attribute(nameOf("CU_FUNC_ATTRIBUTE_", attribute))),
  cuFuncSetCacheConfig: (kernel) => void Kernel.of(kernel),
  cuFuncSetAttribute(kernel, attribute, value) {
    Kernel.of(kernel).attributes[nameOf("CU_FUNC_ATTRIBUTE_", attribute)] = value;
  },
};
moduleFunctions.cuModuleLoadData = moduleFunctions.cuModuleLoadDataEx;
moduleFunctions.cuModuleLoadFatBinary = moduleFunctions.cuModuleLoadDataEx;
