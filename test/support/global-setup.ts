import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** One directory for a whole run, so that the layer is built and each driver calibrated once, and afresh. */
export default function setUp() {
  const directory = mkdtempSync(join(tmpdir(), "kclock-test-"));
  process.env.KCLOCK_TEST_DIR = directory;
  process.env.KCLOCK_CACHE_DIR = join(directory, "cache");
  process.env.MESA_SHADER_CACHE_DIR = join(directory, "mesa");
  for (const name of ["FORCE_COLOR", "NO_COLOR"]) delete process.env[name];
  return () => rmSync(directory, { recursive: true, force: true });
}
