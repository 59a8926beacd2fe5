/** PTX as tokens. Nothing in this folder is shared with kclock's own PTX reader, which it is there to judge. */

/** What a GPU would have refused, trapped on or left undefined, or what the interpreter does not know. */
export class Fault extends Error {
  override name = "Fault";
}

export function fail(message: string): never {
  throw new Fault(message);
}

const ignored = /\s+|\/\/.*|\/\*[\s\S]*?\*\//;
const origin = /\.file\b.*|\.loc(?:[ \t]+\d+){3}(?:\s*,\s*function_name[^,]+,\s*inlined_at(?:[ \t]+\d+){3})?/;
const string = /"(?:[^"\\\n]|\\.)*"/;
const number = /\d+\.\d*(?:[eE][-+]?\d+)?|\d\w*/;
const word = /[%$A-Za-z_][\w$]*(?:\.\w+|::\w+)*/;
const directive = /\.\w+/;
const kept = [string, number, word, directive, /\S/].map(({ source }) => source).join("|");
const pattern = new RegExp(`${ignored.source}|${origin.source}|(${kept})`, "g");

export class Tokens {
  private readonly texts: string[] = [];
  private readonly lines: number[] = [];
  private index = 0;

  constructor(source: string) {
    let line = 1;
    for (const [text, token] of source.matchAll(pattern)) {
      if (token) {
        this.texts.push(token);
        this.lines.push(line);
      }
      for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) line++;
    }
  }

  get line() {
    return this.lines[Math.min(this.index, this.lines.length - 1)];
  }

  /** Empty at the end. */
  peek(ahead = 0) {
    return this.texts[this.index + ahead] ?? "";
  }

  next() {
    return this.texts[this.index++] ?? fail("the text ends too early");
  }

  accept(text: string) {
    if (this.peek() !== text) return false;
    this.index++;
    return true;
  }

  expect(text: string) {
    if (!this.accept(text)) fail(`expected "${text}", found "${this.peek()}"`);
  }

  skipPast(text: string) {
    while (this.next() !== text);
  }

  name() {
    return /^[%$A-Za-z_]/.test(this.peek()) ? this.next() : fail(`expected a name, found "${this.peek()}"`);
  }

  integer(): bigint {
    if (this.accept("-")) return -this.integer();
    const [, digits] = /^(0x[\da-f]+|0b[01]+|\d+)U?$/i.exec(this.peek()) ?? [];
    if (!digits) fail(`expected an integer, found "${this.peek()}"`);
    this.index++;
    return BigInt(digits.replace(/^0(?=\d)/, "0o"));
  }

  /** Items between commas, up to and including `closer`. */
  list<Item>(closer: string, item: () => Item) {
    const items: Item[] = [];
    while (!this.accept(closer)) {
      if (items.length > 0) this.expect(",");
      items.push(item());
    }
    return items;
  }
}
