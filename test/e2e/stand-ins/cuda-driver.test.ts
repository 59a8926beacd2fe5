/** The stand-in CUDA runtime and driver, without kclock. */
// @module-tag full

import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { cudaProgram, cudaStandIn, missingStandIn } from "../../support/cuda/stand-in.ts";
import { cudaTool } from "../../support/header/compilers.ts";
import { execute, need } from "../../support/tools.ts";

let program: string;
beforeEach((context) => {
  need(context, missingStandIn);
  program ??= cudaProgram(join(root, "test/inputs/interpreted/streams.cu"));
});

function play(scene, options?) {
  const standIn = cudaStandIn(options);
  const { stdout, stderr, status } = execute([program, scene], { env: standIn.env });
  return { ...standIn, lines: stdout.trim().split("\n"), stderr, status };
}

test("a held stream holds the legacy stream and those that wait for its events, and no other", () => {
  expect(play("order").lines).toEqual(["1, held 1", "1234"]);
});

test("a graph's kernels keep their grid ids, and events read the virtual clock", () => {
  const { lines, launches } = play("replay");
  expect(lines).toEqual(["6000 ns", "1212"]);
  expect(launches().map(({ gridId }) => gridId)).toEqual([1, 2, 1, 2]);
});

test("an allocation in another thread spoils a capture, and the log shows it", () => {
  const { lines, calls } = play("spoil");
  expect(lines).toEqual([
    "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
    "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
    "0",
  ]);
  expect(calls().filter(({ error }) => error)).toMatchObject([
    { call: "cuMemAlloc_v2", isMainThread: false },
    { call: "cuStreamEndCapture", isMainThread: true },
  ]);
});

test("a fault lasts until a reset, which also ends handles and restores variables", () => {
  const { lines, stderr } = play("reset");
  expect(lines).toEqual(["CUDA_ERROR_ILLEGAL_ADDRESS", "102", "CUDA_ERROR_INVALID_HANDLE", "10"]);
  expect(stderr).toMatch(/out of bounds.*\n +PTX line \d+: ld\.global/);
});

test("a load passes ptxas, or fails where the test says so", () => {
  expect(play("launch", { ptxas: cudaTool("ptxas") }).lines).toEqual(["CUDA_SUCCESS", "1"]);
  expect(play("launch", { ptxas: "/bin/false" }).lines).toEqual(["CUDA_ERROR_INVALID_PTX", "0"]);
  expect(play("launch", { refusedText: "nanosleep" }).lines).toEqual(["CUDA_ERROR_INVALID_PTX", "0"]);
});

test("there may be no device", () => {
  expect(play("launch", { devices: 0 }).status).toBe(100);
});
