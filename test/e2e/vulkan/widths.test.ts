/** A driver that chooses a sub-group's width by a shader's registers, as Intel's does. */

import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { glsl, system } from "../../support/tools.ts";
import { host, newLavapipe, onDriver, systemDriver } from "../../support/vulkan/drivers.ts";

/** Its result is the width that it ran with, which the driver passes as its constant. */
const shaderWith = (condition) =>
  system.compile(
    glsl(`#extension GL_KHR_shader_subgroup_basic : require
      layout(constant_id = 0) const uint width = 0;
      layout(binding = 0) buffer Cells { uint cells[]; };
      void main() { if (${condition}) cells[0] = width; }`),
    ...["--target-env", "vulkan1.1"],
  );

if (systemDriver.isLavapipe) {
  onDriver(newLavapipe, (driver) => {
    /** A `heavy` shader has no register to spare. */
    function outcome(oddity, scenario, condition, weight) {
      const module = shaderWith(condition);
      const ODD_WIDE_BYTES = String(weight === "heavy" ? statSync(module).size : 1e6);
      const command = [host(scenario)[0], scenario, module, 3];
      const { stdout, report } = driver.odd(oddity).with({ ODD_WIDE_BYTES }).record(command);
      return [stdout.trim(), report.kernels[0]?.groups ?? report.skipped[0].reason];
    }
    const elect = "subgroupElect()";

    test.for([
      ["its twin is narrower", "chooses-width", "each", "heavy", "another width"],
      ["the driver does not tell", "hides-width", "each", "heavy", "does not tell"],
      ["it is a shader object", "chooses-width", "shader-object", "heavy", "does not tell"],
    ])("a shader that uses sub-groups runs as it is, if %s", ([, oddity, scenario, weight, reason]) => {
      expect(outcome(oddity, scenario, elect, weight)).toEqual(["0=16", expect.stringContaining(reason)]);
    });

    test.for([
      ["its twin is as wide", "chooses-width", "each", "light", 16],
      ["its pipeline requires a width", "hides-width", "required-width", "heavy", 8],
      ["its shader object requires a width", "hides-width", "required-width-object", "heavy", 8],
    ])("it is recorded, if %s", ([, oddity, scenario, weight, width]) => {
      expect(outcome(oddity, scenario, elect, weight)).toEqual([`0=${width}`, 3]);
    });

    test.for(["each", "shader-object"])(
      "a shader that cannot see its sub-groups is recorded in any width: %s",
      (scenario) => {
        expect(outcome("chooses-width", scenario, "true", "heavy")).toEqual(["0=8", 3]);
      },
    );
  });
}
