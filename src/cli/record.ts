import { KclockError } from "../diagnostic.js";
import { Command } from "./commander.js";
import { captureOptionsOf, withCaptureOptions } from "./options.js";

export const recordCommand = withCaptureOptions(
  new Command("record")
    .description("run a program and profile its kernels")
    .usage("[options] -- PROGRAM [ARGS...]")
    .argument("<program...>", "the program and its arguments"),
)
  .option(
    "--measure-overhead",
    "run the program again without probes, to find how much they slow each kernel",
  )
  .passThroughOptions()
  .action(async (command, options) => {
    const { record } = await import("../capture/record.js");
    const { printError, printSummary, showProgress } = await import("./terminal.js");
    const recorded = await record(command, {
      ...captureOptionsOf(options),
      measureOverhead: options.measureOverhead,
      onProgress: showProgress,
    });
    process.exitCode = recorded.exitStatus;
    // From here on, the status is the program's whatever happens.
    await printSummary(process.stderr, recorded).catch((error) => {
      if (!(error instanceof KclockError)) throw error;
      printError(error);
    });
  });
