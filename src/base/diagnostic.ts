/**
 * Diagnostics are data: a stable code, a place and a remedy. `present/terminal/diagnostic.ts` renders them.
 * Bad input throws a `KclockError`; any other exception is a broken invariant of ours.
 */

/** Text is located by line, binary input by byte offset and instruction number. */
export interface Place {
  readonly file?: string | undefined;
  readonly line?: number | undefined;
  readonly byteOffset?: number | undefined;
  readonly instruction?: number | undefined;
}

export interface Diagnostic {
  readonly code: string;
  readonly message: string;
  readonly place?: Place | undefined;
  /** Another program's own words, such as a compiler's errors. */
  readonly output?: string | undefined;
  readonly help?: string | undefined;
}

export class KclockError extends Error {
  override readonly name = "KclockError";

  constructor(readonly diagnostic: Diagnostic) {
    super(oneLine(diagnostic));
  }
}

export function usage(message: string, help: string): KclockError {
  return new KclockError({ code: "usage", message, help });
}

export function describePlace({ file, line, byteOffset, instruction }: Place): string {
  const parts = [];
  if (file !== undefined) parts.push(line === undefined ? file : `${file}:${line}`);
  else if (line !== undefined) parts.push(`line ${line}`);
  if (line === undefined && byteOffset !== undefined) parts.push(`byte ${byteOffset}`);
  if (line === undefined && instruction !== undefined) parts.push(`instruction ${instruction}`);
  return parts.join(", ");
}

/** For places that hold a single string, such as the reason why a kernel was skipped. */
export function oneLine({ message, place, help }: Diagnostic): string {
  const where = place ? describePlace(place) : "";
  return message + (where && ` (${where})`) + (help ? `; ${help}` : "");
}

/** Runs code that knows only bytes, and adds the name of their file to its diagnostics. */
export function inFile<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof KclockError)) throw error;
    const { place } = error.diagnostic;
    throw new KclockError({ ...error.diagnostic, place: { ...place, file: place?.file ?? file } });
  }
}
