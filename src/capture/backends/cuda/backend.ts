/** The CUDA shim's side of a capture: how it gets in front of the driver, and what it says about devices. */

import * as fs from "node:fs";
import { join } from "node:path";
import type { Device } from "../../../clocks/clock.js";
import { cudaDevice } from "../../../launchers/cuda/client.js";
import { driverName, findDriver } from "../../../launchers/cuda/driver.js";
import type { CudaFacts } from "../../../launchers/cuda/facts.js";
import { environmentFrom, putFirst } from "../../program/environment.js";
import { buildShim } from "../../shims/build.js";
import type { Backend, Environment, ShimDevice } from "../backend.js";
import { disguise } from "./disguise.js";
import { CudaImages } from "./images.js";
import { CudaSorter } from "./sorter.js";

/** For one recording, whose connections share what is known of the images. */
export function cudaBackend(): Backend {
  const images = new CudaImages();
  // The cache may not take a measurement, and an exclusive device gives no second chance.
  const measurements = new Map<string, Pick<Device, "clocks" | "probeCost">>();
  return {
    api: "cuda",

    async attach(environment, onProgress) {
      // Without a driver there must be no shim either, or a program would load it and believe it had one.
      const driver = findDriver(environment);
      if (!driver) return null;
      const shim = await buildShim("cuda", onProgress);
      const directory = forTheLoader(await disguise(shim, driver, environment));
      return {
        LD_LIBRARY_PATH: [directory, environment.LD_LIBRARY_PATH].filter(Boolean).join(":"),
        ...preloading(join(directory, driverName), environment),
      };
    },

    readDevice(fields): ShimDevice {
      const facts: CudaFacts = {
        name: fields.text(),
        uuid: fields.blob().toString("hex"),
        version: fields.word(),
        capability: fields.word(),
        multiprocessors: fields.word(),
      };
      const [isExclusive, isAboutToBeTaken] = [fields.flag(), fields.flag()];
      // Our launcher finds the shim too, which only passes calls on without a socket.
      const env = environmentFrom(
        fields.list(() => fields.text()),
        /^KCLOCK_SOCKET$/,
      );
      const device = cudaDevice(facts, env);
      return {
        ...device,
        ...(isExclusive && { exclusive: { isAboutToBeTaken } }),
        async measure() {
          const measured = measurements.get(device.key) ?? (await device.measure());
          measurements.set(device.key, measured);
          return measured;
        },
        sorter: (isChoosing) => new CudaSorter(isChoosing),
        addProgram: (programFields, settings, isChosen) =>
          images.add(programFields, settings && { settings, isChosen, facts, env, isExclusive }),
        readKernel: (kernelFields) => images.readKernel(kernelFields),
      };
    },
  };
}

const openDirectories = new Map<string, number>();

/** The loader's lists have no way to quote, so a path with a blank or a `$` is named by a descriptor that we keep open. */
function forTheLoader(directory: string): string {
  if (!/[\s$]/.test(directory)) return directory;
  const descriptor = openDirectories.get(directory) ?? fs.openSync(directory, "r");
  openDirectories.set(directory, descriptor);
  return `/proc/${process.pid}/fd/${descriptor}`;
}

/** For programs that set their own search path. */
function preloading(library: string, { LD_PRELOAD, ASAN_OPTIONS }: Environment): Environment {
  return {
    LD_PRELOAD: LD_PRELOAD ? `${LD_PRELOAD}:${library}` : library,
    // AddressSanitizer ends a program in which it is not the first library, lest that one define `malloc`.
    ASAN_OPTIONS: putFirst("verify_asan_link_order=0", ASAN_OPTIONS),
  };
}
