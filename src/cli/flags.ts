import { join } from "node:path";
import { Command, Option } from "./commander.js";

export const flagsCommand = new Command("flags")
  .description("print the -I flag for the headers")
  .option("--cmake", "print the option with which CMake's find_package(kclock) finds them")
  .addOption(
    new Option("--python", "print the folder of the Python package, for pip install or PYTHONPATH").conflicts(
      "cmake",
    ),
  )
  .action(async ({ cmake, python }) => {
    const { includeDirectory, packageRoot } = await import("../base/files.js");
    const flag = cmake ? `-Dkclock_DIR=${join(packageRoot, "cmake")}` : `-I${includeDirectory}`;
    process.stdout.write(`${python ? join(packageRoot, "python") : flag}\n`);
  });
