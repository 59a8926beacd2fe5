/** Fatbins, cubins, and the object files that hold them. */

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readPtx } from "../../../dist/languages/ptx/read.js";
import {
  imagesOf,
  ptxOfImage,
  readCubin,
  symbolsOf,
} from "../../../dist/toolchains/cuda/containers/image.js";
import { machineKernelsOf } from "../../../dist/toolchains/cuda/containers/machine-kernels.js";
import { conda } from "../../../scripts/tools.js";
import { mutateBytes, mutateField } from "../mutate.ts";
import { type Parser, produce, testFile } from "../parser.ts";

const tool = (name: string) => (existsSync(conda.cuda.stamp) ? join(conda.cuda.prefix, "bin", name) : name);

/** Most of an image is padding and code. These are its headers, and the sections that kclock reads. */
function partsOf(image: Buffer): [from: number, to: number][] {
  if (image[0] !== 0x7f)
    return [
      [0, 128],
      [0, image.length],
    ];
  const table = image.readUInt32LE(40);
  const contents = readCubin(image)
    .sections.filter(({ name }) => /debug_(line|ptx)|tab$|(tk|cu|nv\.)info|callgraph|fatbin/.test(name))
    .map(({ content: { all } }) => [
      all.byteOffset - image.byteOffset,
      all.byteOffset - image.byteOffset + all.length,
    ]);
  return [[0, 64], [table, table + 64 * image.readUInt16LE(60)], ...contents];
}
const parts = new Map<Buffer, ReturnType<typeof partsOf>>();

export default {
  seeds(scratch) {
    const [ptx, cubin, fatbin] = [
      testFile("fuzz/seeds/module.ptx"),
      join(scratch, "a.cubin"),
      join(scratch, "a.fatbin"),
    ];
    const pack = (kind: string, file: string, ...flags: string[]) => {
      execFileSync(tool("fatbinary"), [
        `--create=${fatbin}`,
        "-64",
        ...flags,
        `--image3=kind=${kind},sm=90,file=${file}`,
      ]);
      return readFileSync(fatbin);
    };
    const seeds = [
      produce(cubin, [tool("ptxas"), "-arch=sm_90", "-lineinfo", ptx]),
      pack("elf", cubin, "--compress=false"),
      pack("ptx", ptx, "--compress-all", "--compress-mode=size"),
      pack("ptx", ptx, "--compress-all", "--compress-mode=speed"),
      pack("ptx", ptx, "--compress=false", "--cmdline=-O2 --maxrregcount=32"),
    ];
    const object = join(scratch, "a.o");
    execFileSync("as", ["-o", object], {
      input: `.section .nv_fatbin\n.incbin "${fatbin}"\n.zero 8\n.incbin "${fatbin}"\n`,
    });
    seeds.push(readFileSync(object));
    for (const seed of seeds) parts.set(seed, partsOf(seed));
    return seeds;
  },

  mutate(seed, random) {
    if (random.oneIn(10)) return mutateBytes(seed, random);
    const image = Buffer.from(seed);
    random.aFewTimes(() => mutateField(image, random, ...random.pick(parts.get(seed))));
    return image;
  },

  read: (input) => imagesOf(input).map((image) => ({ image, symbols: symbolsOf(image, 90) })),

  use(images, random) {
    for (const { image } of images) {
      readPtx(ptxOfImage(image, random.pick([90, 120, undefined])).ptx);
      if (image[0] === 0x7f) machineKernelsOf(readCubin(image));
    }
  },
} satisfies Parser<{ image: Uint8Array }[]>;
