/** How a program that has `KC_SESSION` finds the session library. */

import { sessionLibraryVariable } from "../../../records/header-buffer.js";
import { buildShim } from "../../shims/build.js";
import type { Backend } from "../backend.js";

export const headerBackend: Backend = {
  api: "header",

  async attach(_environment, onProgress) {
    return { [sessionLibraryVariable]: await buildShim("session", onProgress) };
  },
};
