/** Errors, warnings and notes as text for a terminal. */

import { readFileSync, statSync } from "node:fs";
import { type Diagnostic, describePlace, type Place } from "../../base/diagnostic.js";
import { limits } from "../../base/limits.js";
import { type Colours, inert, inertLines, textWidth, wrap } from "./text.js";

export function formatDiagnostic(
  { code, message, place, output, help }: Diagnostic,
  colours: Colours,
): string {
  const where = place && describePlace(place);
  const lines = [
    `${colours.bold(colours.red(`error[${code}]`))}: ${inert(message)}`,
    ...(where ? [inert(where), ...excerpt(place)] : []),
    ...(output?.trim() ? [inertLines(output, "  ")] : []),
    ...(help ? [`${colours.bold("help")}: ${inert(help)}`] : []),
  ];
  return `${lines.join("\n  ")}\n`;
}

export function formatNote(label: string, { message }: { message: string }, colours: Colours): string[] {
  // Only our own lists have several lines. Any other line break came with a name.
  const [first, ...rest] = message.split(/\n(?=- )/).flatMap((line) => {
    const hanging = line.startsWith("- ") ? "  " : "";
    const lines = wrap(inert(line), textWidth - label.length - hanging.length);
    return lines.map((part, index) => (index > 0 ? hanging + part : part));
  });
  return [
    `${colours.yellow(`${label}:`)} ${first}`,
    ...rest.map((line) => " ".repeat(label.length + 2) + line),
  ];
}

/** The line of source, underlined, if the file is at hand. */
function excerpt({ file, line }: Place): string[] {
  const source = file !== undefined && line ? readText(file)?.split(/\r?\n/, line)[line - 1] : undefined;
  if (!source?.trim()) return [];
  const text = inert(source.replaceAll("\t", "  ").trimEnd().slice(0, 200));
  const indent = text.length - text.trimStart().length;
  const gutter = " ".repeat(String(line).length);
  return [`${line} | ${text}`, `${gutter} | ${" ".repeat(indent)}${"^".repeat(text.length - indent)}`];
}

function readText(file: string): string | undefined {
  try {
    // The name may come from a module, and may be that of a pipe or a device.
    const stats = statSync(file);
    return stats.isFile() && stats.size <= limits.sourceBytes.most ? readFileSync(file, "utf8") : undefined;
  } catch {
    return undefined;
  }
}
