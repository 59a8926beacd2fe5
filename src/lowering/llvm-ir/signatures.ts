/** Reads a function's heading, and the calls in its body, from its tokens. */

import { enforce, limits } from "../../base/limits.js";
import type { Argument, Attribute, Call, IrFunction, Signature } from "./module.js";
import { malformed, nesting, partnerOf, splitList, symbolOf, type Token } from "./tokens.js";

/** The calling conventions of code for GPUs, and those of any code. A function is written `cc 75` or by name. */
const conventions = /^(\w*cc|cc\d+|spir_\w+|ptx_\w+|amdgpu_\w+)$/;

/** What stands between a function's parameters and its attributes. */
const beforeAttributes = /^((local_)?unnamed_addr|addrspace)$/;

/** What can follow a call on its line, and is no attribute: an instruction without a name, or `to label`. */
const afterCall = new Set(
  `add addrspacecast alloca and ashr atomicrmw bitcast br call callbr catchpad catchret catchswitch cleanuppad
   cleanupret cmpxchg extractelement extractvalue fadd fcmp fdiv fence fmul fneg fpext fptosi fptoui fptrunc
   freeze frem fsub getelementptr icmp indirectbr insertelement insertvalue inttoptr invoke load lshr mul
   musttail notail or ptrtoaddr ptrtoint resume ret sdiv select sext shl shufflevector sitofp srem store sub
   switch tail to trunc udiv uitofp unreachable urem va_arg xor zext`.split(/\s+/),
);

export function readFunction(source: string, tokens: readonly Token[]): IrFunction {
  const [first, last] = [tokens[0], tokens[tokens.length - 1]];
  const name = tokens.findIndex(({ text }) => text[0] === "@");
  if (name < 2 || tokens[name + 1]?.text !== "(") {
    throw malformed("a function needs a result type, a name and parameters", first);
  }
  const isDefined = first.text === "define";
  const afterParameters = partnerOf(tokens, name + 1) + 1;
  if (isDefined && last.text !== "}") throw malformed(`the body of ${tokens[name].text} is not whole`, last);
  const body = isDefined ? partnerOf(tokens, tokens.length - 1) : tokens.length;
  const prefix = tokens.slice(1, name).map(({ text }) => text);
  const convention = prefix.findIndex((word) => conventions.test(word));
  const attributes = readAttributes(source, tokens.slice(afterParameters, body));
  const leading = attributes.findLast((attribute) => beforeAttributes.test(attribute.name));
  return {
    ...readSignature(source, tokens, name),
    start: first.start,
    end: last.end,
    attributes,
    attributesStart: (leading ?? tokens[afterParameters - 1]).end,
    isDefined,
    convention: prefix[convention] === "cc" ? `cc ${prefix[convention + 1]}` : prefix[convention],
    calls: readCalls(source, tokens.slice(body)),
  };
}

function readCalls(source: string, body: readonly Token[]): Call[] {
  const calls: Call[] = [];
  let keyword = -1;
  body.forEach(({ text }, index) => {
    if (text === "call" || text === "invoke") keyword = index;
    if (text[0] !== "@" || body[index + 1].text !== "(") return;
    if (keyword < 0 || keyword === index - 1)
      throw malformed(`${text} is called without a type`, body[index]);
    const call = readCall(source, body, keyword, index);
    if (call.start < (calls.at(-1)?.end ?? 0)) throw malformed("a call begins inside another", body[keyword]);
    calls.push(call);
    keyword = -1;
  });
  return calls;
}

function readCall(source: string, body: readonly Token[], keyword: number, name: number): Call {
  let first = keyword;
  if (/^(must|no)?tail$/.test(body[first - 1].text)) first--;
  const hasResult = body[first - 1].text === "=";
  if (hasResult) first -= 2;
  if (hasResult && body[first].text[0] !== "%") throw malformed("a call's result has no name", body[keyword]);

  const afterArguments = partnerOf(body, name + 1) + 1;
  let next = afterArguments;
  while (continuesAttributes(body, next)) next = (nesting(body[next]) ? partnerOf(body, next) : next) + 1;
  const attributes = readAttributes(source, body.slice(afterArguments, next));
  // Operand bundles, and then metadata attachments.
  if (body[next].text === "[") next = partnerOf(body, next) + 1;
  let debugLocation: string | undefined;
  while (body[next].text === "," && body[next + 1].text[0] === "!" && next + 3 < body.length) {
    const [kind, node] = [next + 1, next + 2];
    // A node is a number, or is written out: `!{…}`, `!DILocation(…)`.
    next = (nesting(body[node + 1]) > 0 ? partnerOf(body, node + 1) : node) + 1;
    if (body[kind].text === "!dbg") debugLocation = source.slice(body[node].start, body[next - 1].end);
  }
  return {
    ...readSignature(source, body, name),
    start: body[first].start,
    end: body[next - 1].end,
    attributes,
    isInvoke: body[keyword].text === "invoke",
    result: hasResult ? body[first].text : undefined,
    debugLocation,
  };
}

function continuesAttributes(body: readonly Token[], index: number): boolean {
  const { text, line } = body[index];
  if (/^#\d+$/.test(text) || text === "(" || text === "=") return true;
  if (!/^["a-z]/.test(text) || afterCall.has(text) || body[index + 1].text === ":") return false;
  return line === body[index - 1].line;
}

function readSignature(
  source: string,
  tokens: readonly Token[],
  name: number,
): Omit<Signature, "start" | "end" | "attributes"> {
  const nameToken = tokens[name];
  const list = splitList(tokens.slice(name + 2, partnerOf(tokens, name + 1)));
  return {
    symbol: symbolOf(nameToken),
    nameToken,
    line: nameToken.line,
    resultType: typeBefore(tokens, name),
    arguments: list.map((item) => readArgument(source, item)),
  };
}

function readArgument(source: string, tokens: readonly Token[]): Argument {
  const [first, last] = [tokens[0], tokens[tokens.length - 1]];
  const isPointer = tokens[1]?.text === "*" || tokens[1]?.text === "addrspace";
  return {
    type: isPointer ? "ptr" : first.text,
    value: last.text,
    text: source.slice(first.start, last.end),
  };
}

function typeBefore(tokens: readonly Token[], name: number): string {
  let last = name - 1;
  // A call to a variadic function lists the parameters too: `call i64 (...) @f()`.
  if (tokens[last].text === ")") last = partnerOf(tokens, last) - 1;
  if (tokens[last].text === "*" || tokens[last].text === "addrspace") return "ptr";
  const words = tokens.slice(nesting(tokens[last]) < 0 ? partnerOf(tokens, last) : last, last + 1);
  return words
    .map(({ text }) => text)
    .join(" ")
    .replace(/(?<=[<[]) | (?=[>\],])/g, "");
}

/** Words that are no attributes, such as `unnamed_addr`, come out as attributes that nothing asks for. */
export function readAttributes(source: string, tokens: readonly Token[]): Attribute[] {
  const attributes: Attribute[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const { text: name, start } = tokens[index];
    const next = tokens[index + 1]?.text;
    if (next === "(") index = partnerOf(tokens, index + 1);
    else if (next === "=") index = Math.min(index + 2, tokens.length - 1);
    const { end } = tokens[index];
    attributes.push({ name, start, end, text: source.slice(start, end) });
  }
  enforce(limits.attributes, attributes.length, { line: tokens[0]?.line });
  return attributes;
}
