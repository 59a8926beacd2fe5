import { Command, InvalidArgumentError, Option } from "./commander.js";
import { axes, captureOptionsOf, each, pair, size, whole, withCaptureOptions } from "./options.js";

function saving(text: string) {
  const [index, file] = pair("INDEX=FILE")(text);
  return { index: whole(index), file };
}

function addConstant(text: string, earlier: Record<string, string> = {}) {
  const [key, value] = pair("ID=VALUE")(text);
  if (Object.hasOwn(earlier, key)) throw new InvalidArgumentError(`--spec ${key} is given twice.`);
  return { ...earlier, [key]: value };
}

const argumentForms = `
Give one --arg for each argument. In Vulkan, buffers bind in order of set and binding, and scalars fill the push constants.
  u32=7                a scalar: u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64 bool
  'f32[4096]=zeros'    a buffer, filled with zeros, iota, random or a number
  @data.npy            a buffer, from a NumPy file
  'local[1024]'        that many bytes of local memory, in OpenCL

Example:
  kclock run blur.comp --groups 64,64 --arg @in.npy --arg 'f32[262144]=zeros' --arg u32=512 --save 1=out.npy`;

export const runCommand = withCaptureOptions(
  new Command("run")
    .description("profile one kernel with no host program")
    .argument(
      "<kernel-file>",
      "a GLSL compute shader (.comp), OpenCL C (.cl), a SPIR-V module (.spv) or CUDA (.cu, .ptx)",
    ),
)
  .option("--entry <name>", "the entry point, if there are several")
  .option("--groups <x,y,z>", "how many work-groups, also --grid (default: 1)", axes)
  .addOption(new Option("--grid <x,y,z>").argParser(axes).conflicts("groups").hideHelp())
  .option("--group-size <x,y,z>", "the work-group size, where the kernel leaves it open; also --block", axes)
  .addOption(new Option("--block <x,y,z>").argParser(axes).conflicts("groupSize").hideHelp())
  .option("--shared <bytes>", "CUDA's dynamic shared memory", size)
  .option("--spec <id=value>", "a specialisation constant, by number or name", addConstant)
  .option("-D, --define <name=value>", "a macro for the compiler", each(String))
  .option("-I, --include <dir>", "an include directory for the compiler", each(String))
  .option("--repeat <n>", "recorded launches, after a warm-up (default: 5)", whole)
  .option("--device <text>", "a part of the device's name, its API, or its number")
  .option("--arg <argument>", "the kernel's next argument", each(String))
  .option("--save <index=file>", "write that --arg's buffer out, as .npy or as bytes", each(saving))
  .addHelpText("after", argumentForms)
  .action(async (file, options) => {
    const { run } = await import("../run/run.js");
    const { showProgress } = await import("./terminal.js");
    const { fileOfRank, rankOf } = await import("../capture/output/ranks.js");
    const save = options.save?.map(({ index, file }) => ({ index, file: fileOfRank(file, rankOf()) }));
    const recorded = await run(file, {
      ...captureOptionsOf(options),
      entry: options.entry,
      groups: options.groups ?? options.grid,
      groupSize: options.groupSize ?? options.block,
      sharedBytes: options.shared,
      spec: options.spec,
      defines: options.define,
      includeDirectories: options.include,
      repeat: options.repeat,
      device: options.device,
      args: options.arg,
      save,
      onProgress: showProgress,
    });
    process.exitCode = recorded.writeFailure ? 2 : recorded.exitStatus;
    const stream = save?.some(({ file }) => file === "-") ? process.stderr : process.stdout;
    (await import("./summary.js")).printSummary(stream, recorded);
    if (options.html) (await import("./page.js")).writePageOfRecording(stream, recorded, options.html);
  });
