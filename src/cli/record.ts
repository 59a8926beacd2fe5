import { KclockError } from "../base/diagnostic.js";
import { Command, Option } from "./commander.js";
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
  .addOption(
    new Option(
      "--profile-from-start <on|off>",
      "with off, record CUDA launches only between cuProfilerStart and cuProfilerStop",
    ).choices(["on", "off"] as const),
  )
  .option("--supply-clock", "offer OpenCL programs cl_khr_kernel_clock, also those that build without it")
  .addOption(
    new Option(
      "--clock-only",
      "only give OpenCL programs cl_khr_kernel_clock: no probes, and no trace",
    ).conflicts([
      ...["output", "timeline", "kernel", "launchSkip", "launchCount", "everyGroup", "buffer", "maxSize"],
      ...["html", "probes", "sites", "maxSites", "measureOverhead", "profileFromStart"],
    ]),
  )
  .passThroughOptions()
  .action(async (program, options) => {
    const { exactArguments, holdOpen } = await import("../capture/program/inheritance.js");
    const command = exactArguments(program);
    if (options.html) holdOpen(options.html);
    const { record } = await import("../capture/record.js");
    const { printError, printWarning, showProgress } = await import("./terminal.js");
    if (options.clockOnly) {
      const { runWithClock } = await import("../capture/clock-only.js");
      const { exitStatus, warnings } = await runWithClock(command, { onProgress: showProgress });
      warnings.forEach(printWarning);
      process.exitCode = exitStatus;
      return;
    }
    const recorded = await record(command, {
      ...captureOptionsOf(options),
      measureOverhead: options.measureOverhead,
      supplyClock: options.supplyClock,
      profileFromStart: options.profileFromStart !== "off",
      onProgress: showProgress,
    });
    process.exitCode = recorded.exitStatus;
    // From here on, the status is the program's whatever happens.
    try {
      (await import("./summary.js")).printSummary(process.stderr, recorded);
      if (options.html)
        (await import("./page.js")).writePageOfRecording(process.stderr, recorded, options.html);
    } catch (error) {
      if (!(error instanceof KclockError)) throw error;
      printError(error);
    }
  });
