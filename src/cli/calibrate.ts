import { Command } from "./commander.js";
import { printDevices } from "./devices.js";

export const calibrateCommand = new Command("calibrate")
  .description("measure each clock's rate, width, step and read cost")
  .option("--device <text>", "a part of the device's name, its API, or its number")
  .option("--json", "print JSON")
  .action(async ({ device, json }) => {
    const { calibrate } = await import("../launchers/devices.js");
    const { printWarning, showProgress } = await import("./terminal.js");
    await printDevices(await calibrate({ device, onProgress: showProgress, onWarning: printWarning }), json);
  });
