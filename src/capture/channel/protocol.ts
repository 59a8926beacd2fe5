/**
 * The messages between a shim and kclock. The shims' header is generated from the constants here.
 *
 * A shim opens one connection per device. A frame is a kind, a length in bytes, and that many bytes of
 * fields: 32-bit words, 64-bit words, and blobs with a length in front, all little-endian. kclock speaks
 * only to answer a question, in a frame of the same kind. `docs/internals/architecture.md` lists the fields.
 */

/** Names the socket in the program's environment. */
export const socketVariable = "KCLOCK_SOCKET";

/** After the socket's path, it names a link to kclock's `/proc/PID/stat`, by which a shim sees that it is stopped. */
export const stateSuffix = ".state";

/** After the socket's path, it begins the name of a connection's backlog. `backlog.ts` has the layout. */
export const backlogInfix = ".backlog-";
export const backlogHeadBytes = 16;

/** Holds the build option by which OpenCL C finds kclock's headers. */
export const includeVariable = "KCLOCK_OPENCL_INCLUDE";

export const MessageKind = {
  /** The program has loaded the API. Sent on a connection of its own. */
  loaded: 1,
  /** Question: this is the device; should it be recorded, and with how large a buffer? */
  device: 2,
  /** Question: here is a kernel; what should be loaded beside it? */
  kernel: 3,
  /** Question: the kernel is about to be used under these names; which `Treatment` does it get? */
  use: 4,
  /** Question: which of these launches, about to be submitted, are wanted? */
  select: 5,
  /** A launch has finished. It always comes before its records. */
  launch: 6,
  /** Some slots of the ring, in order. */
  slots: 7,
  /** Every slot before this position has been sent. */
  released: 8,
  /** The device is being destroyed, or the program is exiting: what was lost? */
  closing: 9,
  /** Question: here is a program of several kernels; what should be built beside it, or loaded in its place? */
  program: 10,
  /** Question, on a connection of its own: does this device get a clock from us, and how must this code change for it? */
  supply: 11,
  /** A launch ran without probes, because the driver would not launch the twin. */
  missed: 12,
  /** The first on a connection: the path of its backlog. */
  hello: 13,
  /** Some commands of a submit run work that the layer cannot record: the `Refusal`, and how many. */
  unwatched: 14,
} as const;

/** What a program was made from. */
export const Origin = { other: 0, source: 1, il: 2, binary: 3 } as const;

export const Treatment = {
  /** Run the program's own kernel. */
  leave: 0,
  /** Run the instrumented kernel. */
  record: 1,
  /** Run the program's own kernel between two anchors. */
  time: 2,
  /** As `time`, but with no barriers, so that launches overlap as the program meant them to. */
  observe: 3,
} as const;
export type Treatment = (typeof Treatment)[keyof typeof Treatment];

/** The answer to `select`, for each launch. */
export const Choice = {
  /** Its probes stay idle. */
  idle: 0,
  wanted: 1,
  /** Not wanted, but probes are switched per kernel, and a wanted launch may be running on another queue. */
  discarded: 2,
} as const;

/** Why a shim leaves a kernel without probes. The words for users are in `refusals.ts`. */
export const Refusal = {
  none: 0,
  noCode: 1,
  driverRefusedKernel: 2,
  driverRefusedFeatures: 3,
  noMemory: 4,
  tooManyKernels: 5,
  deviceGroup: 6,
  oldBufferAddress: 7,
  protectedWork: 8,
  twinDiffers: 9,
  unknownSetter: 10,
  unlikeDevices: 11,
  greenContext: 12,
  otherContext: 13,
  hostExhausted: 14,
  noDeviceScope: 15,
  otherWidth: 16,
  unknownWidth: 17,
  insidePass: 18,
  repeatedInPass: 19,
  inheritedPipeline: 20,
  generatedCommands: 21,
  commandBuffer: 22,
  openGroupSize: 23,
  forkedChild: 24,
} as const;

const headerBytes = 8;

export class FieldReader {
  private offset = 0;

  constructor(private readonly payload: Buffer) {}

  get isAtEnd(): boolean {
    return this.offset === this.payload.length;
  }

  word(): number {
    return this.take(4).readUInt32LE();
  }

  flag(): boolean {
    return this.word() !== 0;
  }

  triple(): [number, number, number] {
    return [this.word(), this.word(), this.word()];
  }

  long(): bigint {
    return this.take(8).readBigUInt64LE();
  }

  float(): number {
    return this.take(4).readFloatLE();
  }

  blob(): Buffer {
    return this.take(this.word());
  }

  text(): string {
    return this.blob().toString();
  }

  list<T>(item: () => T): T[] {
    const items = [];
    for (let count = this.word(); count > 0; count--) items.push(item());
    return items;
  }

  private take(bytes: number): Buffer {
    if (this.offset + bytes > this.payload.length) throw new RangeError("a shim's message ends early");
    this.offset += bytes;
    return this.payload.subarray(this.offset - bytes, this.offset);
  }
}

/** A number is a word, and bytes are a blob. */
export type Field = number | Uint8Array;

const encodeWords = (...values: number[]) => new Uint8Array(Uint32Array.from(values).buffer);

export function encodeFields(fields: readonly Field[]): Buffer {
  return Buffer.concat(
    fields.flatMap((field) =>
      typeof field === "number" ? [encodeWords(field)] : [encodeWords(field.length), field],
    ),
  );
}

export function encodeFrame(kind: number, fields: readonly Field[]): Buffer {
  const payload = encodeFields(fields);
  return Buffer.concat([encodeWords(kind, payload.length), payload]);
}

/** Cuts a byte stream into frames. Each one's fields are valid only until the next is asked for. */
export async function* readFrames(
  stream: AsyncIterable<Buffer>,
): AsyncGenerator<{ kind: number; fields: FieldReader }> {
  let held = Buffer.allocUnsafe(1 << 16);
  let end = 0;
  for await (const piece of stream) {
    if (end + piece.length > held.length) held = Buffer.concat([held], 2 * (end + piece.length));
    end += piece.copy(held, end);
    let start = 0;
    while (end - start >= headerBytes) {
      const frameEnd = start + headerBytes + held.readUInt32LE(start + 4);
      if (frameEnd > end) break;
      const fields = new FieldReader(held.subarray(start + headerBytes, frameEnd));
      yield { kind: held.readUInt32LE(start), fields };
      start = frameEnd;
    }
    if (start > 0) held.copyWithin(0, start, end);
    end -= start;
  }
}
