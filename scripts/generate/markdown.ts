/** What the generators of the manual's pages share. */

export const code = (text: string) => `\`${text}\``;

/** The first row is the heading. Columns are aligned as the formatter would align them. */
export function table(rows: readonly (readonly string[])[]): string {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const line = (cells: readonly string[]) =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  return [rows[0], widths.map((width) => "-".repeat(width)), ...rows.slice(1)].map(line).join("\n");
}

/** Puts each part into a page that is otherwise written by hand, between the two comments that bear its name. */
export function withParts(page: string, parts: Readonly<Record<string, string>>): string {
  return Object.entries(parts).reduce((text, [name, part]) => {
    const [opening, closing] = [`<!-- generated: ${name} -->`, `<!-- end of generated: ${name} -->`];
    const [start, end] = [text.indexOf(opening), text.indexOf(closing)];
    if (start < 0 || end < start) throw new Error(`the page must have ${opening} and then ${closing}`);
    return `${text.slice(0, start)}${opening}\n\n${part}\n\n${text.slice(end)}`;
  }, page);
}
