import { maxKernels } from "../probes/layout.js";
import { Obstacle } from "./protocol.js";

const explanations = new Map<number, string>([
  [Obstacle.noCode, "the program loaded it as a driver's binary or by identifier; turn off its shader cache"],
  [Obstacle.driverRefusedKernel, "the driver refused the instrumented kernel"],
  [Obstacle.driverRefusedFeatures, "the driver refused to enable its clock and buffer addresses"],
  [Obstacle.noMemory, "the device had no memory for kclock's buffer; try a smaller --buffer"],
  [Obstacle.tooManyKernels, `the program made more than ${maxKernels} kernels on this device`],
  [Obstacle.deviceGroup, "it runs on a group of several devices, whose clocks are unrelated"],
  [
    Obstacle.oldBufferAddress,
    "the program enables VK_EXT_buffer_device_address, which excludes the KHR extension",
  ],
  [Obstacle.protectedWork, "it runs in a protected command buffer, which cannot write records"],
]);

/** Null for `Obstacle.none`. */
export function explainObstacle(obstacle: number): string | null {
  return explanations.get(obstacle) ?? null;
}
