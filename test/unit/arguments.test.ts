import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { formatHertz, formatNs, formatSize, parseSize } from "../../src/base/quantities.ts";
import { encodeScalar, scalarTypes } from "../../src/languages/common/scalars.ts";
import { parseArgument, savedContent } from "../../src/run/arguments.ts";
import { readNpy, writeNpy } from "../../src/run/npy.ts";
import { scratchFile } from "../support/tools.ts";

const hexOf = (text) => Buffer.from(parseArgument(text, 0).bytes).toString("hex");
const floats = (bytes) => [...new Float32Array(new Uint8Array(bytes).buffer)];

describe("--arg", () => {
  test.for([
    ["u8=255", "ff"],
    ["i16=-2", "feff"],
    ["u32=0x10", "10000000"],
    ["u64=18446744073709551615", "ffffffffffffffff"],
    ["f32=2.5", "00002040"],
    ["f64=-inf", "000000000000f0ff"],
    ["f16=65504", "ff7b"],
    ["f16=6e-8", "0100"],
    ["f16=2049", "0068"],
    ["f16=2051", "0268"],
    ["bf16=3.140625", "4940"],
    ["i8[3]=iota", "000102"],
    ["f16[3]=iota", "0000003c0040"],
    ["u16[2]=zeros", "00000000"],
    [" u16 [ 2 ] = 7 ", "07000700"],
  ])("%s", ([text, hex]) => expect(hexOf(text)).toBe(hex));

  test.for(["f16", "bf16"])("every %s is written back as the bits that it was read from", (name) => {
    const type = scalarTypes.get(name);
    const wrong = [];
    for (let bits = 0; bits < 1 << 15; bits++) {
      const bytes = Buffer.from(Uint16Array.of(bits).buffer);
      const value = Number(type.format(bytes));
      if (!Number.isNaN(value) && !encodeScalar(type, value).equals(bytes)) wrong.push(bits);
    }
    expect(wrong).toEqual([]);
  });

  test("random floats lie evenly from 0 to 1, the same on every run and not in every argument", () => {
    const values = (index) => floats(parseArgument("f32[10000]=random", index).bytes);
    expect(values(0).filter((value) => value < 0 || value >= 1)).toEqual([]);
    expect(values(0).filter((value) => value < 0.25).length / 10000).toBeCloseTo(0.25, 1.5);
    expect(values(0)).toEqual(values(0));
    expect(values(0)).not.toEqual(values(1));
  });

  test.for([
    ["7", "this is no argument; write u32=7"],
    ["f32[4]", "this is no argument"],
    ["float=1", "there is no type float; use one of u8"],
    ["u8=256", "give a whole number from 0 to 255"],
    ["u32=-1", "-1 is no u32"],
    ["i32=1.5", "1.5 is no i32"],
    ["f32=1,5", "1,5 is no f32"],
    ["f16=70000", "70000 is no f16"],
    ["f32[0]=zeros", "[0] is no length"],
    ["f32[1e99]=zeros", "is no length"],
    ["f32[9999999999]=zeros", "from 1 to 536870911"],
    ["f32[4]=ones", "give zeros, iota, random"],
  ])("%s is refused", ([text, message]) => {
    expect(() => parseArgument(text, 2)).toThrow(`--arg ${text} (argument 2): `);
    expect(() => parseArgument(text, 2)).toThrow(message);
  });

  test("bfloat16 is saved as the float32 of the same value", () => {
    const argument = parseArgument("bf16[3]=iota", 0);
    const saved = readNpy(savedContent(argument, argument.bytes, "out.npy"));
    expect([saved.dtype, floats(saved.bytes)]).toEqual(["f4", [0, 1, 2]]);
  });
});

describe(".npy", () => {
  function npy(dictionary, hex, version = 1) {
    const length = Buffer.alloc(version === 1 ? 2 : 4);
    length.writeUInt16LE(dictionary.length + 1);
    return Buffer.concat([
      Buffer.from(`\x93NUMPY${String.fromCharCode(version, 0)}`, "latin1"),
      length,
      Buffer.from(`${dictionary}\n`),
      Buffer.from(hex, "hex"),
    ]);
  }
  const header = (descr, shape, order = "False") =>
    `{'descr': ${descr}, 'fortran_order': ${order}, 'shape': ${shape}, }`;

  test.for([
    ["version 2", npy(header("'<u2'", "(2,)"), "01000200", 2), "01000200"],
    ["no axes", npy(header("'<f4'", "()"), "0000803f"), "0000803f"],
    ["big-endian", npy(header("'>u4'", "(1,)"), "00000102"), "02010000"],
    ["big-endian complex", npy(header("'>c8'", "(1,)"), "0000000100000002"), "0100000002000000"],
    ["Fortran order", npy(header("'|u1'", "(2, 3)", "True"), "010402050306"), "010203040506"],
    ["Python 2's long", npy(header("'|b1'", "(2L,)"), "0100"), "0100"],
  ])("%s is read as a kernel expects it", ([, file, hex]) => {
    expect(hexOf(`@${scratchFile("in.npy", file)}`)).toBe(hex);
  });

  test.for([
    [Buffer.from("1,2,3\n4,5,6\n"), "not a .npy file"],
    [Buffer.from("PK\x03\x04"), ".npz archive"],
    [npy(header("'<f4'", "(3,)"), "0000803f"), "needs 12 bytes, and the file has 4"],
    [npy(header("'|O'", "(1,)"), ""), "an array of |O is not supported"],
    [npy(header("[('x', '<f4')]", "(1,)"), "00000000"), "a structured array"],
    [npy("{'descr': '<f4'}", ""), "header is malformed"],
  ])("bad file %#", ([content, message]) => {
    const file = scratchFile("bad.npy", content);
    expect(() => parseArgument(`@${file}`, 0)).toThrow(message);
    expect(() => parseArgument(`@${file}`, 0)).toThrow(`${file}, byte`);
  });

  test("what is written has NumPy's header, and reads back", () => {
    const file = writeNpy({ dtype: "f4", shape: [1], bytes: new Uint8Array(4) });
    expect(file.toString("latin1", 0, 128)).toBe(
      `\x93NUMPY\x01\x00\x76\x00${header("'<f4'", "(1,)").padEnd(117)}\n`,
    );
    fc.assert(
      fc.property(fc.array(fc.integer({ min: 1, max: 5 }), { maxLength: 4 }), (shape) => {
        const array = {
          dtype: "i2",
          shape,
          bytes: Buffer.alloc(
            shape.reduce((size, length) => size * length, 2),
            "abc",
          ),
        };
        expect(readNpy(writeNpy(array))).toEqual(array);
      }),
    );
  });
});

test("sizes are read as people write them", () => {
  expect(["4096", "64k", "1.5M", "256MiB", "10 MB", "1g"].map(parseSize)).toEqual([
    4096,
    65536,
    1572864,
    2 ** 28,
    10 * 2 ** 20,
    2 ** 30,
  ]);
  expect(["", "-1", "1e6", "12X", "1,000"].map(parseSize)).toEqual(Array(5).fill(undefined));
  fc.assert(
    fc.property(
      fc.nat(),
      fc.nat(20),
      (size, shift) => parseSize(formatSize(size * 2 ** shift)) === size * 2 ** shift,
    ),
  );
});

test("times have three digits and a unit", () => {
  expect([0, 0.5, 12.34, 999.6, 1234567, 5e12].map(formatNs)).toEqual([
    "0 ns",
    "0.500 ns",
    "12.3 ns",
    "1.00 µs",
    "1.23 ms",
    "5,000 s",
  ]);
  expect(formatHertz(99.81e6)).toBe("99.810 MHz");
});
