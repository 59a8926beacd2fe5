import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { readNpy, writeNpy } from "../../../src/run/npy.ts";
import {
  expectTime,
  glsl,
  kclock,
  refusal,
  scratchFile,
  shader,
  succeed,
  system,
} from "../../support/tools.ts";
import { onDriver, onEachDriver, systemDriver, validation } from "../../support/vulkan/drivers.ts";

const args = (...texts) => texts.flatMap((text) => ["--arg", text]);
const read = (Type, file) => [...new Type(new Uint8Array(readFileSync(file)).buffer)];
const tallyArgs = args("u32[1]=100", "u32=0", "u32=1");

onEachDriver((driver) => {
  test("a matrix product from .npy to .npy is right, and validation finds nothing", () => {
    const size = 32;
    const a = Float32Array.from({ length: size * size }, (_, index) => index % 7);
    const npy = (values) =>
      scratchFile(
        "in.npy",
        writeNpy({ dtype: "f4", shape: [size, size], bytes: new Uint8Array(values.buffer) }),
      );
    const output = scratchFile("c.npy");
    const inputs = args(`@${npy(a)}`, "f32[1024]=2.5", `@${npy(a.map(() => -1))}`, `u32=${size}`);
    const checked = validation.missing ? driver : driver.with(validation.env);
    const result = checked.run(
      shader("matmul.comp"),
      "--grid",
      "2,2",
      ...inputs,
      "--save",
      `2=${output}`,
      "--repeat",
      3,
    );

    const product = readNpy(readFileSync(output));
    const rowSum = (row) => a.subarray(row * size, (row + 1) * size).reduce((sum, value) => sum + value);
    expect(product.shape).toEqual([size, size]);
    expect(new Float32Array(new Uint8Array(product.bytes).buffer)).toEqual(
      a.map((_, index) => 2.5 * rowSum(Math.floor(index / size))),
    );
    expect(result.report.kernels).toMatchObject([
      { name: "matmul.comp", launches: 3, groups: 12, slowdown: expect.any(Number) },
    ]);
    expect(validation.messagesIn(result)).toEqual([]);
  });

  test("buffers bind by set and binding, and scalars fill the push constants by their offsets", () => {
    const file = glsl(`
      #extension GL_EXT_shader_explicit_arithmetic_types : require
      layout(set = 2, binding = 0) buffer Out { float result[]; };
      layout(set = 0, binding = 5) uniform Late { float late; };
      layout(set = 0, binding = 1) buffer Early { float16_t early; } pair[2];
      layout(push_constant) uniform Push { int whole; vec2 point; layout(offset = 32) int64_t wide; };
      void main() {
        float all[] = { pair[0].early, pair[1].early, late, whole, point.x, point.y, float(wide >> 40) };
        for (int index = 0; index < all.length(); index++) result[index] = all[index];
      }`);
    const output = scratchFile("out.bin");
    const given = args(
      "i32=-4",
      "f16[1]=1.5",
      "f32=5",
      "f16[1]=2",
      "f32[1]=3",
      "f32=6",
      "f32[7]=zeros",
      `i64=${7n << 40n}`,
    );
    driver.run(file, ...given, "--save", `6=${output}`);
    expect(read(Float32Array, output)).toEqual([1.5, 2, 3, -4, 5, 6, 7]);
  });
});

onDriver(systemDriver, (driver) => {
  const refused = (...words) => refusal(["run", ...words], { env: driver.env });

  test("arguments are restored before every launch, and --spec sets constants", () => {
    const output = scratchFile("cells.bin");
    const { kernel } = driver.run(
      shader("tally.comp"),
      "--groups",
      2,
      ...tallyArgs,
      "--spec",
      "0=3",
      "--save",
      `0=${output}`,
    );
    expect(read(Uint32Array, output)).toEqual([100 + 2 * 32 * 3]);
    expect(kernel.specialisation).toEqual({ factor: "3" });
  });

  test("--device matches an API, since one GPU can have the same name in three", () => {
    expect(driver.run(shader("tally.comp"), ...tallyArgs, "--device", "vulkan").kernel.api).toBe("vulkan");
  });

  test("-s and -c count the launches after the warm-up", () => {
    expect(
      driver.run(shader("tally.comp"), ...tallyArgs, "--repeat", 6, "-s", 4, "-c", 5).kernel.launches,
    ).toBe(2);
  });

  test("-D and -I reach the compiler", () => {
    const file = glsl(
      '#include "beside.glsl"\n#include "part.glsl"\nlayout(binding = 0) buffer Out { uint value; };\nvoid main() { value = BASE + PART + EXTRA; }',
    );
    const directory = join(dirname(file), "a directory");
    mkdirSync(directory);
    writeFileSync(join(dirname(file), "beside.glsl"), "#define BASE 30\n");
    writeFileSync(join(directory, "beside.glsl"), "#error the file beside the shader comes first\n");
    writeFileSync(join(directory, "part.glsl"), "#define PART 10\n");
    const output = scratchFile("out.bin");
    driver.run(file, "-I", directory, "-DEXTRA=2", ...args("u32[1]=0"), "--save", `0=${output}`);
    expect(read(Uint32Array, output)).toEqual([42]);
  });

  test("each of several entry points runs with its own size and zones", () => {
    const module = system.assemble(
      readFileSync(shader("two-entries.spvasm"), "utf8"),
      "--target-env",
      "vulkan1.2",
    );
    expect(refused(module)).toContain("--entry: first, second");
    for (const [entry, tree, sum] of [
      ["first", ["shared"], 2],
      ["second", ["own", "shared"], 6],
    ]) {
      const output = scratchFile("sum.bin");
      const { kernel } = driver.run(
        module,
        "--entry",
        entry,
        "--groups",
        2,
        "--repeat",
        1,
        ...args("u32[1]=0"),
        "--save",
        `0=${output}`,
      );
      expect(kernel.name).toBe(`module.spv:${entry}`);
      expect(kernel.zoneTree.map(({ name, count }) => [name, count])).toEqual(tree.map((name) => [name, 2]));
      expect(read(Uint32Array, output)).toEqual([sum]);
    }
  });

  test("what `instrument` writes runs without a buffer, to the same result", () => {
    const [module, output] = [scratchFile("probed.spv"), scratchFile("cells.bin")];
    expect(kclock(["instrument", shader("tally.comp"), "-o", module, "--timeline"]).status).toBe(0);
    driver.run(module, ...tallyArgs, "--save", `0=${output}`, "-k", "none");
    expect(read(Uint32Array, output)).toEqual([132]);
  });

  test("a shader as Windows editors save it compiles, with the right lines", () => {
    const source = readFileSync(glsl('void main() {\n KC_BEGIN("z"); KC_END("z");\n}'), "utf8");
    const { kernel } = driver.run(scratchFile("windows.comp", `\ufeff${source.replaceAll("\n", "\r\n")}`));
    expect(kernel.zones).toMatchObject([
      { name: "z", line: 6, file: expect.stringMatching(/windows\.comp$/) },
    ]);
  });

  // It would install lavapipe, and `check:gpu` installs nothing.
  test.runIf(driver.isLavapipe)(
    "`npm start` profiles the example, which has real imbalance",
    { tags: "timed" },
    () => {
      const trace = scratchFile("trace.kct");
      const [, ...words] = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
        .scripts.start.replaceAll("'", "")
        .split(" ");
      const { stdout } = succeed([process.execPath, ...words, "-o", trace], { cwd: root, env: driver.env });
      for (const part of ["mandelbrot.comp", "slowest", "running", "iterate", "0 records dropped"])
        expect(stdout).toContain(part);
      const { groupNs } = JSON.parse(kclock(["report", "--json", trace]).stdout).kernels[0];
      expectTime(groupNs.p99 / groupNs.median).toBeGreaterThan(3);
    },
  );

  describe("refuses, with the place and the remedy,", () => {
    const tally = shader("tally.comp");
    test.for([
      [[], /no --arg for the buffer "Cells" \(set 0, binding 0\)\n.*help: add one such as/],
      [args("u32[1]=0", "u32=0"), /no --arg for the scalar "amount" \(u32\)/],
      [[...tallyArgs, ...args("u32[4]=iota")], /argument 3\): one buffer too many/],
      [
        args("u32[1]=0", "f32=0", "u32=1"),
        /argument 1\): it is f32, and fills the push constant "cell" \(u32\)/,
      ],
      [args("u32[1]=0", "i32=-1", "u32=1"), /give it as u32=/],
      [[...tallyArgs, ...args("local[64]")], /Vulkan has no local arguments/],
      [[...tallyArgs, "--shared", 64], /--shared does nothing in Vulkan/],
      [[...tallyArgs, "--block", 64], /cannot change x: the kernel's size is 32,1,1\n.*local_size_x_id/],
      [[...tallyArgs, "--spec", "9=1"], /no specialisation constant 9\n.*it has 0 \(factor\)/],
      [[...tallyArgs, "--spec", "factor=1.5"], /1.5 is no u32/],
      [[...tallyArgs, "--spec", "0=4", "--spec", "0=8"], /--spec 0 is given twice/],
      [[...tallyArgs, "--groups", "0"], /--groups is 0/],
      [[...tallyArgs, "--groups", "1,4294967295"], /--groups in y is 4294967295, and .* allows/],
      [[...tallyArgs, "--save", "1=x.npy"], /argument 1 is not a buffer\n.*the buffers are: 0/],
      [[...tallyArgs, "--save", "0=/no/such/directory/x.npy"], /cannot write the file/],
      [[...tallyArgs, "--entry", "other"], /no compute entry point named "other"/],
      [[...tallyArgs, "--device", "no such thing"], /no device matches/],
      // Lavapipe's name has these digits.
      [[...tallyArgs, "--device", "56"], /no device matches/],
    ])("%j", ([options, message]) => {
      const trace = scratchFile("trace.kct", "earlier");
      expect(refused(tally, "-o", trace, ...options)).toMatch(message);
      expect([readFileSync(trace, "utf8"), existsSync(`${trace}.old`)]).toEqual(["earlier", false]);
    });

    test("a buffer that is smaller than its block", () => {
      const file = glsl(
        "layout(binding = 0) buffer Fixed { vec4 rows[4]; }; void main() { rows[3] = vec4(1); }",
      );
      expect(refused(file, ...args("f32[15]=0"))).toContain(
        'it has 60 bytes, and "Fixed" (set 0, binding 0) needs at least 64',
      );
    });

    test("a buffer that is smaller than its matrix", () => {
      const file = glsl("layout(binding = 0) buffer Fixed { mat4 m; }; void main() { m[3][3] = 1; }");
      expect(refused(file, ...args("f32[1]=0"))).toContain("needs at least 64");
    });

    test("NumPy's default of 64 bits for a narrower array, or a trace in place of the array", () => {
      const file = glsl(
        "layout(binding = 0) buffer Data { vec2 points[]; }; void main() { points[0] *= 2; }",
      );
      const array = scratchFile("in.npy", writeNpy({ dtype: "f8", shape: [2], bytes: new Uint8Array(16) }));
      expect(refused(file, ...args(`@${array}`))).toMatch(
        /has elements of float64 .*holds float32 .*\n.*astype\(numpy.float32\)/,
      );
      expect(refused(file, ...args(`@${array}`), "-o", array)).toContain("would replace");
    });

    test("more shared memory than the device has", () => {
      const file = glsl(
        "layout(constant_id = 0) const uint n = 1; shared vec2 s[n]; void main() { s[0] = vec2(1); }",
      );
      expect(refused(file, "--spec", "n=1000000")).toContain("shared memory is 8000000");
    });

    test("an image", () => {
      const file = glsl(
        "layout(binding = 0, r32f) uniform image2D picture; void main() { imageStore(picture, ivec2(0), vec4(1)); }",
      );
      expect(refused(file)).toMatch(/"picture" is an image[\s\S]*kclock record/);
    });

    test("to write over its own kernel", () => {
      const file = glsl("void main() {}");
      expect(refused(file, "-o", file)).toContain("named twice");
    });

    test.runIf(driver.isLavapipe)("a machine without a driver", () => {
      const env = {
        VK_ICD_FILENAMES: "/no/such/driver.json",
        VK_DRIVER_FILES: "/no/such/driver.json",
        OCL_ICD_VENDORS: "/no/such/vendors",
      };
      expect(refusal(["run", tally, ...tallyArgs], { env })).toContain("mesa-vulkan-drivers");
      expect(JSON.parse(kclock(["devices", "--json"], { env }).stdout)).toEqual({ devices: [] });
    });
  });
});
