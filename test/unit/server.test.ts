import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { encodeFrame, MessageKind } from "../../src/capture/channel/protocol.ts";
import { serveShims } from "../../src/capture/channel/server.ts";
import { scratchFile } from "../support/tools.ts";

test("all that a program sent before it ended is read, however long that takes", async () => {
  const slots = encodeFrame(MessageKind.slots, [new Uint8Array(1000)]);
  const frames = scratchFile(
    "frames",
    Buffer.concat([encodeFrame(MessageKind.device, []), ...Array(150).fill(slots)]),
  );
  const sender = `net.connect(process.argv[1]).end(fs.readFileSync(process.argv[2]), () => process.exit())`;
  const notes = [];
  let [ended, handled] = [undefined, 0];
  const handle = async () => {
    await ended;
    // As on a machine that is very busy.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    handled++;
    return undefined;
  };
  const service = {
    backends: [],
    recording: { addNote: (note) => notes.push(note) },
    connect: () => ({ handle }),
  };
  await serveShims(service, (socket) => {
    ended = once(spawn(process.execPath, ["-e", sender, socket, frames]), "exit");
    return ended;
  });
  expect([handled, notes]).toEqual([151, []]);
});
