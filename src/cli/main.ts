/** The command line. A command imports what it needs only when it runs, which keeps `--help` quick. */

import { KclockError } from "../base/diagnostic.js";
import { calibrateCommand } from "./calibrate.js";
import { checkCommand } from "./check.js";
import { Command, CommanderError, require } from "./commander.js";
import { devicesCommand } from "./devices.js";
import { diffCommand } from "./diff.js";
import { doctorCommand } from "./doctor.js";
import { exportCommand } from "./export.js";
import { flagsCommand } from "./flags.js";
import { instrumentCommand } from "./instrument.js";
import { lowerCommand } from "./lower.js";
import { recordCommand } from "./record.js";
import { reportCommand } from "./report.js";
import { runCommand } from "./run.js";
import { viewCommand } from "./view.js";

// Before the standard streams are used, which changes them.
if (process.argv[2] === "record") (await import("../capture/program/inheritance.js")).keepInheritance();

const badInput = 2;

/** What commander has to say of bad usage. The errors quote the user's text, so they are held until that is inert. */
const [usageErrors, usageHelp]: string[][] = [[], []];

const firstSteps = `
To begin:
  $ kclock doctor               see what can be profiled here
  $ kclock record -- ./program  profile its kernels, into trace.kct
  $ kclock view                 open that in the browser`;

const program = new Command("kclock")
  .description("Reads the clock inside GPU kernels and shows where their time goes.")
  .version(require("../../package.json").version)
  .addHelpText("after", firstSteps)
  .enablePositionalOptions()
  .showHelpAfterError("(add --help to see the options)")
  .configureOutput({
    outputError: (message) => usageErrors.push(message),
    writeErr: (text) => usageHelp.push(text),
  })
  .exitOverride();

const commands = [
  recordCommand,
  runCommand,
  reportCommand,
  viewCommand,
  exportCommand,
  diffCommand,
  devicesCommand,
  calibrateCommand,
  instrumentCommand,
  checkCommand,
  lowerCommand,
  flagsCommand,
  doctorCommand,
];
for (const command of commands) program.addCommand(command.copyInheritedSettings(program));

async function reportLostOutput(error: Error): Promise<void> {
  const [{ systemMessage }, { printError }] = await Promise.all([
    import("../base/files.js"),
    import("./terminal.js"),
  ]);
  const message = `cannot write to standard output: ${systemMessage(error) ?? error.message}`;
  printError(new KclockError({ code: "file", message, help: "make room on the disk, or send it elsewhere" }));
}

// A reader such as `head` may leave early, and that is no error.
const isLoss = (error: NodeJS.ErrnoException) => error.code !== "EPIPE";
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (isLoss(error)) process.exitCode ||= badInput;
  });
}
process.stdout.once("error", (error) => isLoss(error) && reportLostOutput(error));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    if (error.exitCode !== 0) (await import("./terminal.js")).printUsage(usageErrors, usageHelp);
    process.exitCode = error.exitCode === 0 ? 0 : badInput;
  } else if (error instanceof KclockError) {
    (await import("./terminal.js")).printError(error);
    process.exitCode = badInput;
  } else if (error instanceof (await import("../base/signals.js")).Interrupted) {
    process.exitCode = error.exitStatus;
  } else {
    throw error;
  }
}
