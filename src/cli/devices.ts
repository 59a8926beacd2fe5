import type { ListedDevice } from "../launchers/devices.js";
import { Command } from "./commander.js";

export async function printDevices(
  devices: readonly ListedDevice[],
  json: boolean | undefined,
): Promise<void> {
  const { formatDevice } = await import("../present/terminal/devices.js");
  const { formatProbeCost } = await import("../present/terminal/probe-cost.js");
  const { formatJson } = await import("../present/terminal/text.js");
  const { coloursOf } = await import("./terminal.js");
  const colours = coloursOf(process.stdout);
  const text = devices.map(
    (device) => `${[...formatDevice(device, colours), ...formatProbeCost(device, colours)].join("\n")}\n`,
  );
  process.stdout.write(json ? formatJson({ devices }) : text.join("\n"));
}

export const devicesCommand = new Command("devices")
  .description("list the devices, and the clocks that their drivers claim")
  .option("--json", "print JSON")
  .action(async ({ json }) => {
    const { listDevices } = await import("../launchers/devices.js");
    const { printWarning } = await import("./terminal.js");
    const devices = await listDevices({ onWarning: printWarning });
    await printDevices(devices, json);
    if (devices.length === 0) {
      printWarning(
        "there is no device; install your GPU's driver, or lavapipe (Debian: mesa-vulkan-drivers)",
      );
    } else if (
      !json &&
      devices.some(({ clocks }) => clocks.some((clock) => !clock.widthBits && !clock.refusal))
    ) {
      process.stdout.write("\n`kclock calibrate` measures what is marked with ?\n");
    }
  });
