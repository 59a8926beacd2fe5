/** Writes the record of one stream. */

import { RecordKind, Stream, tagOf } from "../../../records/layout.js";
import type { Value } from "../core/code.js";
import type { BufferAccess } from "./buffer.js";
import type { Readings } from "./runtime.js";
import { elapsed } from "./wide.js";

/** Until the exit, `Stream.cycles` holds the entry's reading. */
export function writeEntry(buffer: BufferAccess, position: Value, { steady, cycle }: Readings): void {
  if (steady) buffer.write(position, Stream.steadyEntry, steady.low, steady.high);
  buffer.write(position, Stream.cycles, cycle.low, cycle.high);
}

export function writeExit(
  buffer: BufferAccess,
  position: Value,
  { steady, cycle }: Readings,
  slots: number,
  group: readonly Value[] = buffer.runtime.triple(buffer.code, "WorkgroupId"),
): void {
  const { code, runtime } = buffer;
  const life = elapsed(code, buffer.read(position, Stream.cycles), cycle, runtime.settings.cycleBits);
  buffer.write(position, Stream.cycles, life.low, life.high);
  if (steady) buffer.write(position, Stream.steadyExit, steady.low, steady.high);
  buffer.write(position, Stream.group, ...group);
  buffer.write(position, Stream.subGroup, runtime.subGroup(code));
  buffer.write(position, Stream.unit, runtime.unit(code));
  buffer.write(position, Stream.tag, tagOf(RecordKind.stream, 0, slots));
}
