import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** One directory for a whole run, so that the layer is built and each driver calibrated once, and afresh. */
export default function setUp() {
  const directory = mkdtempSync(join(tmpdir(), "kclock-test-"));
  process.env.KCLOCK_TEST_DIR = directory;
  process.env.KCLOCK_CACHE_DIR = join(directory, "cache");
  process.env.MESA_SHADER_CACHE_DIR = join(directory, "mesa");
  // Every Node would take 50 ms to read those, and only npm needs them.
  process.env.KCLOCK_TEST_CERTIFICATES = process.env.NODE_EXTRA_CA_CERTS ?? "";
  for (const name of ["FORCE_COLOR", "NO_COLOR", "NODE_EXTRA_CA_CERTS"]) delete process.env[name];
  return () => rmSync(directory, { recursive: true, force: true });
}
