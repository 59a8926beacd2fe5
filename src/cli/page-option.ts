import { InvalidArgumentError } from "./commander.js";

/** The value of `--html`. The commands that have it print to standard output themselves. */
export function pageFile(text: string): string {
  if (text !== "" && !text.startsWith("-")) return text;
  throw new InvalidArgumentError("Give the name of a file for the page, such as trace.html.");
}
