import { Command } from "./commander.js";

export const flagsCommand = new Command("flags")
  .description("print the -I flag for the headers")
  .action(async () => {
    const { includeDirectory } = await import("../files.js");
    process.stdout.write(`-I${includeDirectory}\n`);
  });
