/**
 * Short names for C++ kernels and functions. SYCL names a kernel by the mangling of a type, mostly a lambda's,
 * which spelled in full runs to hundreds of characters. What tells kernels apart stays; the rest goes.
 */

import { demangle } from "./demangle.js";

/** Beyond this, the innermost template arguments give way to dots, and then the middle scopes. */
const longest = 64;

/** The SYCL runtime's wrappers around a kernel. Each has the user's as its last argument. */
const wrappers = /^(RoundedRangeKernel(WithKH)?|__pf_kernel_wrapper)$/;

const noise = [
  /^typeinfo name for /,
  /\(anonymous namespace\)::/g,
  /\b(cl::)?sycl::(_V1::)?(ext::\w+::(experimental::)?)?(detail::)?/g,
  // The type of a template's value argument, as in `<(unsigned long)4>`.
  /(?<=[< ])\([\w: ]+\)(?=-?\d)/g,
  /\b__sycl_kernel_/g,
  / \[clone [^\]]*\]/g,
  // The demangler misplaces the parameters of a lambda's call operator, and leaves this.
  /(?<=\}::operator\(\)) const/g,
];

/** Numba numbers its kernels in one of these, and spells its flags in another. */
const abiTags = /\[abi:[^\]]*\]/g;

/** FlashAttention's have about 4,000 characters. */
const longestFull = 32_768;

function plainTextOf(symbol: string): string | undefined {
  const demangled = demangle(symbol);
  return demangled === symbol
    ? undefined
    : noise.reduce((rest, pattern) => rest.replace(pattern, ""), demangled);
}

/** A name that is not mangled stays as it is. */
export function shortKernelName(symbol: string): string {
  const text = plainTextOf(symbol)?.replace(abiTags, "");
  if (text === undefined) return symbol;
  const versions = [3, 2, 1, 0].map((depth) => shorten(text, depth));
  return versions.find((version) => version.length <= longest) ?? outermostAndLast(versions[3]);
}

/** With all its scopes, tags and template arguments. */
export function fullKernelName(symbol: string): string | undefined {
  const text = plainTextOf(symbol);
  return text && text.length <= longestFull ? shorten(text, Infinity).replace(/^void /, "") : undefined;
}

function outermostAndLast(name: string): string {
  const scopes = splitOutsideBrackets(name, "::");
  return scopes.length > 2 ? `${scopes[0]}::...::${scopes.at(-1)}` : name;
}

/** Whether a symbol is of SYCL's own headers or of the standard library. */
export function isLibraryName(symbol: string): boolean {
  return /^_Z(Z?N[KRO]*)?(4sycl|2cl4sycl|St|\d+__spirv|5__spv)/.test(symbol);
}

/** Keeps `depth` levels of template arguments. */
function shorten(text: string, depth: number): string {
  const scopes = splitOutsideBrackets(text, "::").map(partsOf);
  const last = scopes[scopes.length - 1];
  if (wrappers.test(last.name) && last.types) return shorten(last.types[last.types.length - 1], depth);
  // A class that is declared as a kernel's name needs no more, unless a template around it has several.
  const isNamed =
    scopes.length > 1 && !last.lambda && !last.isFunction && !/^(\$_|operator\b)/.test(last.name);
  const kept = scopes.filter((scope, index) => {
    if (scope.name === "operator()" && scopes[index - 1]?.lambda) return false;
    return !isNamed || !(scope.lambda || scope.name === "main");
  });
  return kept.map((scope) => spell(scope, depth)).join("::");
}

interface Scope {
  readonly name: string;
  /** A template's arguments, or a lambda's parameters. */
  readonly types?: string[] | undefined;
  /** Its number among the lambdas with the same parameters. */
  readonly lambda?: number;
  readonly isFunction?: boolean;
}

function partsOf(scope: string): Scope {
  const [, parameters, number] = /^\{lambda\((.*)\)#(\d+)\}$/.exec(scope) ?? [];
  if (number)
    return { name: "lambda", types: splitOutsideBrackets(parameters, ", "), lambda: Number(number) };
  const [signature, ...calls] = splitOutsideBrackets(scope, "(");
  const [name, ...rest] = splitOutsideBrackets(signature, "<");
  const list = rest.join("<");
  const types = list ? splitOutsideBrackets(list.slice(0, list.lastIndexOf(">")).trim(), ", ") : undefined;
  return { name: name.trim(), types, isFunction: calls.length > 0 };
}

function spell({ name, types, lambda }: Scope, depth: number): string {
  const list = depth === 0 ? "..." : types?.map((type) => shorten(type, depth - 1)).join(", ");
  if (!lambda) return types ? `${name}<${list}>` : name;
  // SYCL's command groups are the lambdas that take a handler.
  return (types?.join() === "handler&" ? "submit" : `lambda(${list})`) + (lambda > 1 ? `#${lambda}` : "");
}

/** The brackets in an operator's name are none. */
function splitOutsideBrackets(text: string, separator: string): string[] {
  const pieces = [""];
  let depth = 0;
  for (const [token] of text.matchAll(/\boperator(\(\)|\[\]|<=>|->|<<?=?|>>?=?)|::|, |\w+|./gs)) {
    if (token === separator && depth === 0) pieces.push("");
    else pieces[pieces.length - 1] += token;
    if ("<({[".includes(token)) depth++;
    else if (">)}]".includes(token)) depth--;
  }
  return pieces;
}
