/**
 * Makes what the driver gets in place of an image, and keeps it, since assembling takes long.
 *
 * A replacement is checked by the compiler whose code will run. Machine code is replaced by the very cubin that ptxas
 * made and that was compared with it. PTX is replaced by PTX, so that the driver compiles both.
 */

import { statSync } from "node:fs";
import * as v from "valibot";
import { type Diagnostic, KclockError } from "../../../base/diagnostic.js";
import { digest } from "../../../base/files.js";
import { Remembered } from "../../../clocks/cache.js";
import { fullKernelName } from "../../../languages/common/kernel-names.js";
import type { ProbedKernel, PtxSettings } from "../../../languages/ptx/instrument.js";
import { CallGraph, entriesOf, kernelsOf, nameOf } from "../../../languages/ptx/kernels.js";
import { ownShapeOf } from "../../../languages/ptx/launch-shape.js";
import type { PtxModule } from "../../../languages/ptx/module.js";
import { readPtx } from "../../../languages/ptx/read.js";
import { probesFile } from "../../../languages/ptx/snippets.js";
import { inertNotes } from "../../../languages/ptx/untimed-zones.js";
import type { CudaFacts } from "../../../launchers/cuda/facts.js";
import type { ProbeSettings } from "../../../planner/settings.js";
import type { Assembler } from "../../../toolchains/cuda/assembler.js";
import { headerKernelsOf } from "../../../toolchains/cuda/containers/header-kernels.js";
import { forcesJit, ptxOfImage } from "../../../toolchains/cuda/containers/image.js";
import { canDecode } from "../../../toolchains/cuda/containers/machine-code.js";
import type { Build } from "../../../toolchains/cuda/fitting/build.js";
import { fitProbes, ptxasFor } from "../../../toolchains/cuda/fitting/fit.js";
import { mostWarps, registersFor, warpThreads } from "../../../toolchains/cuda/fitting/residency.js";
import { findTools, versionOf } from "../../../toolchains/cuda/toolkit.js";
import type { RefusedOffer, Shape } from "../../channel/messages/cuda.js";
import type { KernelNames } from "../../kernel-names.js";
import type { Intake } from "../backend.js";
import {
  DriverLinker,
  isBeyondDriver,
  type JitOption,
  jitOptionsFor,
  shapesCode,
} from "./driver-compiler.js";

export { forcesJit, headerKernelsOf, shapesCode };

/** A library's full names take long to spell, and most of its kernels never run. */
export const namesOf = (symbol: string, name = nameOf(symbol)): KernelNames => ({
  name: name || "unnamed",
  get fullName() {
    return fullKernelName(symbol);
  },
});

export interface Wish {
  readonly settings: ProbeSettings;
  readonly isChosen: Intake["isChosen"];
  readonly facts: CudaFacts;
  /** The program's. */
  readonly env: NodeJS.ProcessEnv;
  /** A context of ours would keep the program from having one. */
  readonly isExclusive: boolean;
}

/** A call by which the program has loaded an image. */
export interface Load {
  readonly image: Uint8Array;
  readonly options: readonly JitOption[];
  /** One for each replacement that the shim has not kept. */
  readonly refusedOffers: readonly RefusedOffer[];
}

export interface Replacement {
  readonly code: Uint8Array;
  /** For the driver's compiler, where the program gave none of the name. */
  readonly options: readonly JitOption[];
  /** The program's options that did nothing to its machine code, and so must do nothing to this. */
  readonly dropped: readonly number[];
  /** The threads that an SM holds, if the shim is to check that as many as before fit. Otherwise 0. */
  readonly smThreads: number;
  /** All of them, by symbol. */
  readonly kernels: ReadonlyMap<string, Outcome>;
  /** By symbol, as `ownShapeOf` gives them. */
  readonly shapes: ReadonlyMap<string, Shape | undefined>;
}

interface Outcome {
  readonly recordsItself: boolean;
  /** Only of a kernel that does. */
  readonly warnings: readonly Diagnostic[];
  readonly probed?: ProbedKernel;
  readonly refusal?: string;
}

/** One way to a replacement. */
interface Route {
  readonly assembler: Assembler | null;
  readonly loads: "cubin" | "ptx";
}

/** The PTX is newer than the driver, or the driver's compiler is missing or turned off. */
const cannotCompile =
  /^CUDA_ERROR_(UNSUPPORTED_PTX_VERSION|JIT_COMPILER_NOT_FOUND|JIT_COMPILATION_DISABLED)\b/;

const tooManyRegisters =
  "with probes, the driver's compiler left it too few registers for its blocks; try fewer --probes";

const getPtxas = "put the ptxas of the toolkit that compiled it on PATH";

const refusal = (message: string, help?: string) => new KclockError({ code: "no-probes", message, help });

/** Throws why, if the image must stay as it is. */
export async function replacementFor(
  { image, options, refusedOffers }: Load,
  wish: Wish,
  idOf: (symbol: string) => string,
): Promise<Replacement> {
  const { registerCaps, narrowed } = capsFrom(refusedOffers);
  const device = wish.facts.capability;
  const { ptx, ...embedded } = ptxOfImage(image, device, forcesJit(wish.env));
  const module = readPtx(ptx);
  const all = kernelsOf(module);
  const only = all
    .filter(({ symbol, name }) => !narrowed.has(symbol) && wish.isChosen(namesOf(symbol, name), idOf(symbol)))
    .map(({ symbol }) => symbol);
  const shaping = options.filter(shapesCode);
  const request = {
    name: JSON.stringify([digest(image), embedded.shipped !== undefined, shaping, wish.facts.version]),
    module,
    settings: { ...wish.settings, only: new Set(only) },
    build: { ...embedded, device, registerCaps, isReplacement: true },
  };
  const routes = await routesFor(request, wish, embedded.shipped ? [] : shaping);
  const errors = refusedOffers.map(({ error }) => error).filter(Boolean);
  const { route, made } = await follow(routes, request, errors);

  const kernels = new Map(made.kernels);
  const calls = new CallGraph(module);
  const outcomes = all.map(({ entry, symbol, recordsItself }) => {
    const kernel = kernels.get(symbol) ?? {
      refusal: narrowed.has(symbol) ? tooManyRegisters : "it was not chosen",
    };
    const warnings = recordsItself ? inertNotes(calls, entry) : [];
    return [
      symbol,
      { recordsItself, warnings, ...("refusal" in kernel ? kernel : { probed: kernel }) },
    ] as const;
  });
  return {
    code: Buffer.from(made.code, "base64"),
    options: route.loads === "ptx" ? jitOptionsFor(made.options) : [],
    dropped: embedded.shipped ? shaping.map(([name]) => name) : [],
    smThreads: route.assembler?.isExact ? 0 : warpThreads * mostWarps(device),
    kernels: new Map(outcomes),
    shapes: new Map(entriesOf(module).map((entry) => [entry.symbol, ownShapeOf(entry)])),
  };
}

interface Request {
  /** Stands for the image and how it was loaded. */
  readonly name: string;
  readonly module: PtxModule;
  readonly settings: PtxSettings & { readonly only: ReadonlySet<string> };
  readonly build: Build;
}

/** The best first. An installed ptxas speaks for the driver's compiler only if it is of the same version. */
async function routesFor(
  { module, build }: Request,
  { facts, env, isExclusive }: Wish,
  own: readonly JitOption[],
) {
  const routes: Route[] = [];
  const loads = build.shipped || build.ptxasOptions.some(isBeyondDriver) ? "cubin" : "ptx";
  const paths = [];
  for (const path of findTools("ptxas"))
    if (loads === "cubin" || (own.length === 0 && (await versionOf(path)) === facts.version))
      paths.push(path);
  const ptxas = ptxasFor(module, build, paths);
  if (ptxas) routes.push({ assembler: ptxas, loads });
  if (canDecode(facts.capability) && !isExclusive)
    routes.push({ assembler: new DriverLinker(facts, env, own), loads: "ptx" });
  return routes;
}

/** Takes the first route whose assembler can read the PTX, and whose cubin the driver has not met with one of the `errors`. */
async function follow(routes: readonly Route[], request: Request, errors: string[]) {
  const unseen: Route = { assembler: null, loads: "ptx" };
  const lacking = request.build.ptxasOptions.find(isBeyondDriver);
  for (const route of [...routes, unseen]) {
    if (lacking && route.loads === "ptx")
      throw refusal(`it was assembled with ${lacking}, which the driver's compiler lacks`, getPtxas);
    const made = await makeOnce(request, route).catch((error) => {
      if (route === unseen || !["unsupported-ptx", "bad-ptx"].includes(error?.diagnostic?.code)) throw error;
    });
    if (!made) continue;
    if (errors.length === 0) return { route, made };
    if (route.loads === "ptx") break;
    errors.shift();
  }
  const error = (errors.at(-1) ?? "").trim().split("\n", 2).join(", ");
  const help = cannotCompile.test(error) ? `${getPtxas}, or update the driver` : undefined;
  throw refusal(`the driver refused its PTX with probes: ${error}`, help);
}

/** A kernel that the driver narrows is first held to fewer registers. If it is still `narrowed`, it gets no probes. */
function capsFrom(refusedOffers: readonly RefusedOffer[]) {
  const [registerCaps, narrowed] = [new Map<string, number>(), new Set<string>()];
  for (const { symbol, threads } of refusedOffers.flatMap((offer) => offer.narrowed)) {
    if (narrowed.has(symbol)) {
      throw refusal(
        `compiled from PTX by the driver, ${nameOf(symbol)} in its module has room for fewer threads than in the program's machine code`,
        "give that kernel __launch_bounds__",
      );
    }
    if (registerCaps.has(symbol)) narrowed.add(symbol);
    else registerCaps.set(symbol, registersFor(Math.ceil(threads / warpThreads)));
  }
  return { registerCaps, narrowed };
}

const MadeSchema = v.object({
  /** In base64. */
  code: v.string(),
  options: v.array(v.string()),
  kernels: v.array(
    v.tuple([v.string(), v.custom<ProbedKernel | { refusal: string }>((kernel) => Boolean(kernel))]),
  ),
});
type Made = v.InferOutput<typeof MadeSchema>;
const kept = new Remembered("cuda-modules", MadeSchema);
/** A program may load one module again and again. These are not kept on disk, since a busy GPU can cause them. */
const failures = new Map<string, unknown>();

async function makeOnce(request: Request, route: Route): Promise<Made> {
  const { only, timeline, everyGroup, choice } = request.settings;
  if (only.size === 0) return { code: "", options: [], kernels: [] };
  const { device, registerCaps = [] } = request.build;
  const tools = [...findTools("ptxas"), new URL(import.meta.url), probesFile].map(
    (file) => statSync(file).mtimeMs,
  );
  const sites = choice && [[...choice.kinds], String(choice.pattern), choice.budget];
  const wanted = [[...only], [...registerCaps], timeline, everyGroup, sites];
  const key = JSON.stringify([request.name, device, wanted, route.assembler?.name, route.loads, tools]);
  const found = kept.get(key);
  if (found) return found;
  if (failures.has(key)) throw failures.get(key);
  const made = await make(request, route).catch((error) => {
    failures.set(key, error);
    throw error;
  });
  kept.set(key, made);
  return made;
}

async function make({ module, settings, build }: Request, { assembler, loads }: Route): Promise<Made> {
  const fitted = await fitProbes(module, settings, build, assembler);
  return {
    code: Buffer.from((loads === "cubin" && fitted.cubin) || fitted.code).toString("base64"),
    options: [...fitted.options],
    kernels: [...fitted.kernels],
  };
}
