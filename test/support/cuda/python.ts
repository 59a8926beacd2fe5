/** A Python with Triton, Numba and CuPy: conda-forge's, or else under `check:gpu` the machine's own. */

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { conda, root } from "../../../scripts/tools.js";
import { missingEnvironment } from "../tools.ts";
import { missingStandIn, toolkitHeaders } from "./stand-in.ts";

const { prefix, stamp } = conda.python;
const isOwn = existsSync(stamp);

export const missingPython = missingEnvironment(conda.python) || missingStandIn;
export const python = isOwn ? join(prefix, "bin/python") : "python3";
export const pythonFile = (name) => join(root, "test/inputs/python", name);

/** `folders` are searched for modules. conda-forge's Python also gets the stand-in for PyTorch. */
export const pythonEnvironment = (folders = [join(root, "python")]) => ({
  PYTHONPATH: [...folders, ...(isOwn ? [join(root, "test/simulators/python")] : [])].join(delimiter),
  PYTHONDONTWRITEBYTECODE: "1",
  TRITON_CACHE_DIR: join(process.env.KCLOCK_TEST_DIR, "triton"),
  ...(isOwn && {
    CONDA_PREFIX: prefix,
    TRITON_PTXAS_PATH: join(prefix, "bin/ptxas"),
    TRITON_PTXAS_BLACKWELL_PATH: join(prefix, "bin/ptxas"),
    // Triton compiles its launchers with these.
    CC: "cc",
    CPATH: toolkitHeaders,
  }),
});
