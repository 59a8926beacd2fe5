/** The fields of the messages that are the same for every API. */

import type { Launch } from "../../trace/schema.js";
import type { Backend, ShimDevice } from "../backends/backend.js";
import type { FieldReader } from "./protocol.js";
import { explainRefusal } from "./refusals.js";

export function readBackend(fields: FieldReader, backends: readonly Backend[]): Backend {
  const api = fields.text();
  const backend = backends.find((known) => known.api === api);
  if (!backend) throw new Error(`a shim speaks for the unknown API ${api}`);
  return backend;
}

export function readDevice(fields: FieldReader, backends: readonly Backend[]): ShimDevice {
  const backend = readBackend(fields, backends);
  if (!backend.readDevice) throw new Error(`the ${backend.api} back end takes no device message`);
  return backend.readDevice(fields);
}

/** The paths of the process's libraries, if the shim tells them. */
export function readLoaded(fields: FieldReader): string[] {
  return fields.isAtEnd ? [] : fields.list(() => fields.text());
}

export function readKernel(fields: FieldReader, device: ShimDevice) {
  return {
    number: fields.word(),
    shimRefusal: explainRefusal(fields.word()),
    source: device.readKernel(fields),
  };
}

export function readUse(fields: FieldReader) {
  const [number, shimRefusal] = [fields.word(), explainRefusal(fields.word())];
  const [debugName, moduleName] = [fields.text(), fields.text()];
  return { number, shimRefusal, givenName: debugName || moduleName };
}

export function readSelect(fields: FieldReader) {
  return { queue: fields.long(), numbers: fields.list(() => fields.word()) };
}

export function readLaunch(fields: FieldReader) {
  const [number, choice, treatment, couldOverlap] = [
    fields.word(),
    fields.word(),
    fields.word(),
    fields.flag(),
  ];
  const [base, grid, begin, end] = [fields.triple(), fields.triple(), fields.word(), fields.word()];
  const [droppedSoFar, bits, start, stop] = [fields.long(), fields.word(), fields.long(), fields.long()];
  const anchors: Launch["anchors"] = bits > 0 ? { start: String(start), end: String(stop), bits } : null;
  return { number, choice, treatment, couldOverlap, base, grid, begin, end, droppedSoFar, anchors };
}

/** A connection's kernels, by the numbers that its shim gives them. */
export class KernelTable<Kernel> extends Map<number, Kernel> {
  named(number: number): Kernel {
    const kernel = this.get(number);
    if (!kernel) throw new Error(`a shim named the unknown kernel ${number}`);
    return kernel;
  }
}
