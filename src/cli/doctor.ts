import { Command } from "./commander.js";

export const doctorCommand = new Command("doctor")
  .description("say what can be profiled here, and how to get what is missing")
  .option("--json", "print JSON")
  .action(async ({ json }) => {
    const { doctor } = await import("../doctor/doctor.js");
    const { formatAbilities } = await import("../present/terminal/doctor.js");
    const { formatJson } = await import("../present/terminal/text.js");
    const { coloursOf, printWarning, showProgress } = await import("./terminal.js");
    const abilities = await doctor({ onProgress: showProgress, onWarning: printWarning });
    process.stdout.write(
      json ? formatJson({ abilities }) : formatAbilities(abilities, coloursOf(process.stdout)),
    );
  });
