/** The Python package, as pip installs it from the folder that `kclock flags --python` prints. */
// @module-tag full

import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { missingPython, python } from "../support/cuda/python.ts";
import { kclock, need, refusal, scratch, succeed } from "../support/tools.ts";
import { missingUnprivileged, unprivileged } from "./support.ts";

beforeEach((context) => need(context, missingPython));

const filesIn = (folder) => readdirSync(folder, { recursive: true }).sort();
const env = { PYTHONDONTWRITEBYTECODE: undefined };

function copyOfPackage() {
  const copy = join(scratch(), "mein Pröjekt");
  const filter = (path) => !path.endsWith("__pycache__");
  for (const name of ["python", "package.json", "LICENSE"])
    cpSync(join(root, name), join(copy, name), { recursive: true, filter });
  return copy;
}

function expectInstalled(copy, prefix = []) {
  const [site, before] = [scratch(), filesIn(copy)];
  succeed([...prefix, python, "-m", "pip", "install", "--no-index", "--target", site, join(copy, "python")], {
    env,
  });
  expect(filesIn(copy)).toEqual(before);
  expect(filesIn(site)).toContain("kclock/py.typed");
  const script = "import kclock.triton, kclock.numba, importlib.metadata as it; print(it.version('kclock'))";
  const { stdout } = succeed([python, "-c", script], { cwd: site });
  expect(stdout.trim()).toBe(JSON.parse(readFileSync(join(root, "package.json"), "utf8")).version);
}

test("flags --python prints the package's folder", () => {
  expect(kclock(["flags", "--python"]).stdout).toBe(`${join(root, "python")}\n`);
  expect(refusal(["flags", "--python", "--cmake"])).toContain("cannot be used with");
});

test("pip installs it without a network, with kclock's version, and leaves nothing in its folder", () => {
  expectInstalled(copyOfPackage());
});

test("pip installs it from a folder that is read-only", (context) => {
  need(context, missingUnprivileged);
  const copy = copyOfPackage();
  succeed(["chmod", "-R", "a-w", copy]);
  context.onTestFinished(() => void succeed(["chmod", "-R", "u+w", copy]));
  expectInstalled(copy, unprivileged);
});

test("importing the package alone needs neither Triton nor Numba", () => {
  const script = "import kclock, sys; print([it for it in ('triton', 'numba') if it in sys.modules])";
  const { stdout } = succeed([python, "-B", "-c", script], { env: { PYTHONPATH: join(root, "python") } });
  expect(stdout).toBe("[]\n");
});
