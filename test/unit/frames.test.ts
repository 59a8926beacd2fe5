import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeFrame, readFrames } from "../../src/capture/channel/frames.ts";
import { decode, encode } from "../../src/capture/channel/wire.ts";
import { sampleOf, wholeTypes } from "../support/shims/messages.ts";

test("frames survive any cutting of the byte stream", async () => {
  const payloads = fc.array(
    fc.nat(150_000).map((length) => Buffer.alloc(length, length)),
    { maxLength: 5 },
  );
  await fc.assert(
    fc.asyncProperty(payloads, fc.integer({ min: 300, max: 90_000 }), async (sent, pieceBytes) => {
      const stream = Buffer.concat(sent.map((payload, kind) => encodeFrame({ kind, payload })));
      const pieces = Array.from({ length: Math.ceil(stream.length / pieceBytes) }, (_, index) =>
        stream.subarray(index * pieceBytes, (index + 1) * pieceBytes),
      );
      const same = [];
      for await (const { kind, payload } of readFrames(pieces)) same.push(payload.equals(sent[kind]));
      expect(same).toEqual(sent.map(() => true));
    }),
  );
});

test("a message that is cut short anywhere, or that is too long, is an error", () => {
  for (const { name, type } of wholeTypes) {
    const whole = encode(type, sampleOf(type.form, 0));
    for (let size = 0; size < whole.length; size++)
      expect(() => decode(type, whole.subarray(0, size)), name).toThrow("ends early");
    expect(() => decode(type, Buffer.concat([whole], whole.length + 1)), name).toThrow("goes on after");
  }
});
