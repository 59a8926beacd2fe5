/** The functions that the driver supplies to kernels. */

import { alignUp } from "./memory.ts";
import { double } from "./numbers.ts";
import { fail } from "./tokens.ts";
import type { Path } from "./warp.ts";

function stringAt(path: Path, lane: number, address: number) {
  const { bytes, address: start } = path.reach(lane, address, 1);
  return Buffer.from(bytes.subarray(address - start, bytes.indexOf(0, address - start))).toString();
}

function vprintf(path: Path, lane: number, [format, list]: number[]) {
  let [next, count] = [list, 0];
  const take = (bytes: number) => {
    const address = alignUp(next, bytes);
    [next, count] = [address + bytes, count + 1];
    return path.reach(lane, address, bytes).load(address, bytes * 8);
  };
  const convert = (whole: string, width: string, precision = "6", long = "", kind = "") => {
    const bytes = long ? 8 : 4;
    const conversions = {
      "%": () => "%",
      d: () => `${BigInt.asIntN(bytes * 8, take(bytes))}`,
      u: () => `${take(bytes)}`,
      x: () => take(bytes).toString(16),
      c: () => String.fromCharCode(Number(take(4))),
      f: () => double.decode(take(8)).toFixed(Number(precision)),
      s: () => stringAt(path, lane, Number(take(8))),
    };
    const text = conversions[kind]?.() ?? fail(`the interpreter's printf does not know ${whole}`);
    return text.padStart(Number(width), width.startsWith("0") ? "0" : " ");
  };
  path.warp.block.launch.gpu.output += stringAt(path, lane, format).replace(
    /%(\d*)(?:\.(\d+))?(l*)(.)/g,
    convert,
  );
  return count;
}

export const systemCalls: Record<string, (path: Path, lane: number, args: number[]) => number> = {
  vprintf,
  cudaGraphLaunch(path, _lane, [graph]) {
    path.warp.block.launch.gpu.launchedGraphs.push(graph);
    return 0;
  },
  __assertfail: (path, lane, [message]) => fail(`assertion failed: ${stringAt(path, lane, message)}`),
};
