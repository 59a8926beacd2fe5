/** The devices of every API, and their calibration. */

import { KclockError } from "../base/diagnostic.js";
import type { Device } from "../clocks/clock.js";
import { calibrateAfresh, keptCalibration } from "./calibration.js";
import { cudaLauncher } from "./cuda/client.js";
import { hsaLauncher } from "./hsa/client.js";
import { bestOf, type DriverDevice, type Launcher, type OnProgress } from "./launcher.js";
import { openclLauncher } from "./opencl/client.js";
import { vulkanLauncher } from "./vulkan/client.js";

/** In the order in which devices are numbered. */
const launchers: readonly Launcher[] = [vulkanLauncher, openclLauncher, hsaLauncher, cudaLauncher];

export interface DeviceOptions {
  /** Only devices whose name or driver has this text, in any case; or the one with this number. */
  readonly device?: string | undefined;
  readonly env?: NodeJS.ProcessEnv | undefined;
  readonly onProgress?: OnProgress | undefined;
  /** Told of an API whose devices could not be listed, when that costs no other API's. */
  readonly onWarning?: ((message: string) => void) | undefined;
}

export interface ListedDevice extends Device {
  /** Why its kernels cannot be profiled. */
  readonly refusal: string | null;
}

/** The clocks are as the drivers claim them, with the measurements of an earlier calibration where there is one. */
export async function listDevices(
  options: Pick<DeviceOptions, "env" | "onWarning"> = {},
): Promise<ListedDevice[]> {
  const found = await new Listing(options).devicesOf(launchers);
  return found.map((device) => ({ ...(keptCalibration(device) ?? device.claims), refusal: device.refusal }));
}

/** Measures the clocks afresh. Recordings use the result from then on. */
export async function calibrate(options: DeviceOptions = {}): Promise<ListedDevice[]> {
  const runningKernels = launchers.filter((launcher) => launcher !== hsaLauncher);
  const devices = [];
  for (const device of await findMatching(runningKernels, options)) {
    devices.push({ ...(await calibrateAfresh(device, options.onProgress)), refusal: device.refusal });
  }
  return devices;
}

/** The best of the launcher's devices that match. */
export async function chooseDevice<Listed extends DriverDevice>(
  launcher: Launcher<Listed>,
  options: DeviceOptions,
): Promise<Listed> {
  return bestOf(await findMatching([launcher], options)) as Listed;
}

/** Asks each launcher once at most, since that takes a process. One API's failure costs only its own devices. */
class Listing {
  readonly errors = new Map<Launcher, KclockError>();
  private readonly lists = new Map<Launcher, Promise<DriverDevice[]>>();

  constructor(private readonly options: DeviceOptions) {}

  async devicesOf(wanted: readonly Launcher[]): Promise<DriverDevice[]> {
    const lists = wanted.map((launcher) => {
      const list = this.lists.get(launcher) ?? this.ask(launcher);
      this.lists.set(launcher, list);
      return list;
    });
    return (await Promise.all(lists)).flat();
  }

  private async ask(launcher: Launcher): Promise<DriverDevice[]> {
    const { env = process.env, onWarning } = this.options;
    try {
      return await launcher.list(env);
    } catch (error) {
      if (!(error instanceof KclockError)) throw error;
      const { code, message } = error.diagnostic;
      this.errors.set(launcher, error);
      if (code !== "no-device") onWarning?.(`${launcher.failure}: ${message}`);
      return [];
    }
  }
}

const labelOf = ({ claims }: DriverDevice) => `${claims.name} [${claims.api}, ${claims.driver}]`;

/** Never none. A number counts the devices of all APIs, as `kclock devices` lists them. */
async function findMatching(wanted: readonly Launcher[], options: DeviceOptions): Promise<DriverDevice[]> {
  const { device } = options;
  const listing = new Listing(options);
  // A longer one is a model's, such as 4090.
  const isNumber = device !== undefined && /^\d{1,2}$/.test(device);
  const numbered = isNumber ? (await listing.devicesOf(launchers)).at(Number(device)) : undefined;
  const usable = await listing.devicesOf(wanted);
  if (usable.length === 0) throw listing.errors.get(wanted[0]);
  if (device === undefined) return usable;
  const matching = usable.filter((one) =>
    isNumber ? one === numbered : labelOf(one).toLowerCase().includes(device.toLowerCase()),
  );
  if (matching.length > 0) return matching;
  const all = await listing.devicesOf(launchers);
  throw new KclockError({
    code: "no-such-device",
    message: `no device matches --device ${JSON.stringify(device)}`,
    help: `give the number or a part of the name: ${usable.map((one) => `${all.indexOf(one)}: ${labelOf(one)}`).join(", ")}`,
  });
}
