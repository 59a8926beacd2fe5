import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { confinementOf, tierOf } from "./tiers.ts";

/** A new directory for each tier, so that its shims are built and each driver is calibrated once, and afresh. */
export default function setUp({ vitest: { projects } }) {
  const parent = mkdtempSync(join(tmpdir(), "kclock-test-"));
  for (const tier of new Set(projects.map(({ name }) => tierOf(name)))) {
    const env = environmentOf(tier, join(parent, tier));
    for (const { name, config } of projects)
      if (tierOf(name) === tier) config.env = { ...config.env, ...env };
  }
  // Every Node would take 50 ms to read those, and only npm needs them.
  process.env.KCLOCK_TEST_CERTIFICATES = process.env.NODE_EXTRA_CA_CERTS ?? "";
  for (const name of ["FORCE_COLOR", "NO_COLOR", "NODE_EXTRA_CA_CERTS"]) delete process.env[name];
  return () => rmSync(parent, { recursive: true, force: true });
}

function environmentOf(tier: string, directory: string) {
  mkdirSync(directory);
  return {
    KCLOCK_TEST_TIER: tier,
    KCLOCK_TEST_DIR: directory,
    KCLOCK_CACHE_DIR: join(directory, "cache"),
    MESA_SHADER_CACHE_DIR: join(directory, "mesa"),
    ...confinementOf(tier, directory),
  };
}
