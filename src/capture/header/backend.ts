/** How a program that has `KC_SESSION` finds the session library. */

import { join } from "node:path";
import { includeDirectory } from "../../files.js";
import { sessionLibraryVariable } from "../../probes/header-buffer.js";
import type { Backend } from "../backend.js";
import { buildShim } from "../native-build.js";

export const headerBackend: Backend = {
  api: "header",

  async attach(_environment, onProgress) {
    const headers = ["device.h", "layout.generated.h"].map((name) =>
      join(includeDirectory, "kclock/detail", name),
    );
    const help = "install a C++ compiler (Debian: g++), or set CXX";
    const shim = { name: "session", includeDirectories: [], headers, help };
    return { [sessionLibraryVariable]: await buildShim(shim, onProgress) };
  },

  causesOfSilence: [
    "no block with KC_KERNEL ran after a KC_SESSION(); or the program was built with KC_DISABLE, or linked statically",
  ],
};
