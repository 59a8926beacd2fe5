import { join } from "node:path";
import { Command } from "./commander.js";

export const flagsCommand = new Command("flags")
  .description("print the -I flag for the headers")
  .option("--cmake", "print the option with which CMake's find_package(kclock) finds them")
  .action(async ({ cmake }) => {
    const { includeDirectory, packageRoot } = await import("../base/files.js");
    process.stdout.write(cmake ? `-Dkclock_DIR=${join(packageRoot, "cmake")}\n` : `-I${includeDirectory}\n`);
  });
