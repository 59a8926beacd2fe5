/** Whether a sample is true to the real thing. Each function lists what is not. */

/** A line of only an ellipsis, in a comment or not, stands for lines that are left out. */
const passagesOf = (sample: string) => sample.split(/^ *(?:\/\/ |# )?….*\n/m).filter((it) => it.trim());

function missingInOrder(
  passages: readonly string[],
  whole: string,
  normalise: (text: string) => string,
): string[] {
  let rest = normalise(whole);
  return passages.filter((passage) => {
    const wanted = normalise(passage);
    const at = rest.indexOf(wanted);
    if (at >= 0) rest = rest.slice(at + wanted.length);
    return at < 0;
  });
}

/** Each line in brackets, so that only whole lines match. */
const unindented = (code: string) => code.replace(/\s*(\S.*)\s*/g, "«$1»");

export const missingFromFile = (excerpt: string, file: string) =>
  missingInOrder(passagesOf(excerpt), file, unindented);

/** Without what a measurement decides: numbers, their units, plots, verdicts, and so the widths of columns. */
const shapeOf = (output: string) =>
  output
    .replace(/[−+]?\d[\d,]*(\.\d+)?( (ns|µs|ms|s|MHz|GHz)\b)?/g, "#")
    .replace(/[▁-█]|\b(faster|slower)\b|!/g, " ")
    .replace(/\s+/g, " ")
    .trim();

/** Line by line, since a measurement may also put other rows between them. */
export const missingFromOutput = (sample: string, output: string) =>
  missingInOrder(
    passagesOf(sample).flatMap((it) => it.match(/.+\n/g)),
    output,
    shapeOf,
  );

/** The path of each field, with its type unless it is null. Elements of an array add up. */
function fieldsOf(value: unknown, path = ""): [path: string, type: string | undefined][] {
  if (value === null) return [[path, undefined]];
  if (Array.isArray(value)) return [[path, "array"], ...value.flatMap((it) => fieldsOf(it, `${path}[]`))];
  const inner = typeof value === "object" ? Object.entries(value) : [];
  return [[path, typeof value], ...inner.flatMap(([key, it]) => fieldsOf(it, `${path}.${key}`))];
}

/** An empty array or object in the sample stands for whatever is in it. */
export function differingFields(sample: string, output: string): string[] {
  const shown = new Map(fieldsOf(JSON.parse(sample.replace(/(^| )\/\/.*/gm, ""))));
  const real = (output.match(/^\{$[\s\S]*?^\}$/gm) ?? []).flatMap((json) => fieldsOf(JSON.parse(json)));
  const parentOf = (path: string) => path.replace(/(\.[^.[]*|\[\])$/, "");
  const opened = new Set([...shown.keys()].map(parentOf));
  const differences = [
    ...[...shown.keys()].filter((path) => !real.some(([it]) => it === path)).map((it) => `${it} is not real`),
    ...real.flatMap(([path, type]) => {
      if (!shown.has(path)) return opened.has(parentOf(path)) ? [`${path} is not shown`] : [];
      return type && (shown.get(path) ?? type) !== type ? [`${path} is of type ${type}`] : [];
    }),
  ];
  return [...new Set(differences)];
}
