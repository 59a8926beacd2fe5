/** Words for what shims report in numbers. */

import { plural } from "../../base/quantities.js";
import { maxKernels } from "../../records/layout.js";
import { Refusal } from "./protocol.js";

const requireWidth = "give it a requiredSubgroupSize (VK_EXT_subgroup_size_control)";

const explanations = new Map<number, string>([
  [Refusal.noCode, "the program loaded it as a driver's binary or by identifier; turn off its shader cache"],
  [Refusal.driverRefusedKernel, "the driver refused the instrumented kernel"],
  [Refusal.driverRefusedFeatures, "the driver refused to enable its clock and buffer addresses"],
  [Refusal.noMemory, "the device had no memory for kclock's buffer; try a smaller --buffer"],
  [Refusal.tooManyKernels, `the program made more than ${maxKernels} kernels on this device`],
  [Refusal.deviceGroup, "it runs on a group of several devices, whose clocks are unrelated"],
  [
    Refusal.oldBufferAddress,
    "the program enables VK_EXT_buffer_device_address, which excludes the KHR extension",
  ],
  [
    Refusal.noDeviceScope,
    "the program enables vulkanMemoryModel, and the device lacks vulkanMemoryModelDeviceScope",
  ],
  [
    Refusal.otherWidth,
    `it uses sub-groups, and with probes the driver gave those another width; ${requireWidth}`,
  ],
  [
    Refusal.unknownWidth,
    `it uses sub-groups, and the driver does not tell whether probes change their width; ${requireWidth}`,
  ],
  [Refusal.protectedWork, "it runs in a protected command buffer, which cannot write records"],
  [Refusal.commandBuffer, "its launches from a command buffer (cl_khr_command_buffer) ran without probes"],
  [
    Refusal.openGroupSize,
    "it reads its work-group's ids or size, and with probes the driver might choose another, so its launches with no local size ran without; give it one",
  ],
  [
    Refusal.forkedChild,
    "its launches in a forked child, on a device that the parent had opened, ran without probes; fork before the first queue is made",
  ],
  [
    Refusal.twinDiffers,
    "with probes, the driver gave it other arguments, local memory or limits, or other sub-groups",
  ],
  [
    Refusal.unknownSetter,
    "the program sets kernels' arguments through an extension that kclock does not know",
  ],
  [
    Refusal.unlikeDevices,
    "its library serves GPUs of several architectures; show the program one kind with CUDA_VISIBLE_DEVICES",
  ],
  [Refusal.greenContext, "it runs in a green context, which shares its modules with another context"],
  [
    Refusal.otherContext,
    "it belongs to another context than the stream of its launch, as in a graph that spans several devices",
  ],
  [Refusal.hostExhausted, "the program's process had no memory or thread left for kclock"],
]);

/** Null for `Refusal.none`. */
export function explainRefusal(refusal: number): string | null {
  return explanations.get(refusal) ?? null;
}

/** What a shim says in its `closing` message. */
export interface Farewell {
  readonly unfinished: number;
  readonly wasLost: boolean;
  readonly lackedMemory: boolean;
}

/** Words; or a count, to which other devices and processes may add, and the words for its sum. */
export type Loss = string | { readonly count: number; readonly words: (count: number) => string };

/** `unread` launches had finished, but their records never came. `atRisk` says what a crash can cost. */
export function describeLosses(
  unread: number,
  farewell: Farewell | undefined,
  wasCutOff: boolean,
  atRisk = "launches that it had not waited for",
): Loss[] {
  const launches = (count: number) => plural(count, "launch", "launches");
  const { unfinished = 0, wasLost, lackedMemory } = farewell ?? {};
  const isAbrupt = wasCutOff && !farewell;
  const whyUnread = wasLost
    ? "before the device was lost"
    : isAbrupt
      ? "before their process ended"
      : "while another queue was still at work";
  return [
    wasLost &&
      "the device was lost, as after a fault or a time-out in a kernel; launches from then on are missing",
    lackedMemory && "there was no memory for kclock's own work, so some launches are missing",
    !wasLost && {
      count: unfinished,
      words: (count: number) => `${launches(count)} had not finished when the program ended`,
    },
    {
      count: unread,
      words: (count: number) => `the records of ${launches(count)} could not be read ${whyUnread}`,
    },
    isAbrupt && `a process ended abruptly; ${atRisk} may be missing`,
  ].filter((loss) => loss !== false && loss !== undefined);
}
