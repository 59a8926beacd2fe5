import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { encodeFrame } from "../../src/capture/channel/frames.ts";
import { on } from "../../src/capture/channel/handlers.ts";
import { cells, drained, session } from "../../src/capture/channel/messages/header.ts";
import { serveShims } from "../../src/capture/channel/server.ts";
import { encode } from "../../src/capture/channel/wire.ts";
import { blankOf } from "../support/shims/messages.ts";
import { scratchFile } from "../support/tools.ts";

const frameOf = (message, fields = {}) =>
  encodeFrame({ kind: message.kind, payload: encode(message, { ...blankOf(message.form), ...fields }) });

/** As a shim does, it waits for the answer to its first frame. Then it sends the rest, and exits. */
const sender = `
  const [path, first, rest] = process.argv.slice(1);
  const socket = net.connect(path);
  socket.write(fs.readFileSync(first));
  socket.once("data", () => socket.end(fs.readFileSync(rest), () => process.exit()));`;

/** A process opens a session and sends the frames. Only once it has ended is `handle` called for each `cells`. */
async function serve(frames, handle) {
  const files = [scratchFile("first", frameOf(session)), scratchFile("rest", Buffer.concat(frames))];
  const notes = [];
  let ended: Promise<unknown>;
  const connection = {
    open: () => blankOf(session.answer[0].form),
    handlers: [on(cells, () => ended.then(handle))],
  };
  const service = {
    backends: [],
    recording: { addNote: (note) => notes.push(note) },
    connectHeader: () => connection,
  };
  await serveShims(service, (socket) => {
    ended = once(spawn(process.execPath, ["-e", sender, socket, ...files]), "exit");
    return ended;
  });
  return notes;
}

test("all that a program sent before it ended is read, however long that takes", async () => {
  let handled = 0;
  const notes = await serve(Array(150).fill(frameOf(cells, { words: new Uint8Array(1000) })), () => {
    // As on a machine that is very busy.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    handled++;
  });
  expect([handled, notes]).toEqual([150, []]);
});

test.for([
  ["lacks a field", encodeFrame({ kind: cells.kind, payload: Buffer.alloc(0) }), "ends early"],
  ["has no handler", frameOf(drained), `unknown kind ${drained.kind}`],
])("a message that %s ends its connection with a warning", async ([, frame, words]) => {
  let handled = 0;
  const notes = await serve([frameOf(cells), frame, frameOf(cells)], () => handled++);
  expect(handled).toBe(1);
  expect(notes).toEqual([{ code: "capture-failed", message: expect.stringContaining(words) }]);
});
