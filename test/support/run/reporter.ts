/**
 * Vitest's own report, with two changes. Vitest calls a test skipped in every project that its tags keep it out of,
 * and here it appears only in its own. And the run ends with `N passed, N failed, N skipped`.
 */

import { DefaultReporter } from "vitest/node";
import { isRunBy } from "./tiers.ts";

const testsOf = (module) => [...module.children.allTests()];
const isBroken = (module) => module.errors().length > 0;
const isShown = (module) => testsOf(module).length > 0 || isBroken(module);

function keepOnly(suite, isKept) {
  for (const task of suite.tasks) if (task.tasks) keepOnly(task, isKept);
  suite.tasks = suite.tasks.filter((task) => (task.tasks ? task.tasks.length > 0 : isKept(task)));
}

export default class Reporter extends DefaultReporter {
  private fullTests = 0;

  override onTestModuleCollected(module) {
    const { name } = module.project;
    if (name === "standard")
      this.fullTests += testsOf(module).filter(({ tags }) => tags.includes("full")).length;
    keepOnly(module.task, ({ tags }) => isRunBy(name, tags));
    super.onTestModuleCollected(module);
  }

  override onTestCaseResult(test) {
    if (isRunBy(test.project.name, test.tags)) super.onTestCaseResult(test);
  }

  override printTestModule(module) {
    if (isShown(module)) super.printTestModule(module);
  }

  override onTestRunEnd(modules, unhandledErrors, reason) {
    const shown = modules.filter(isShown);
    super.onTestRunEnd(shown.length > 0 ? shown : modules, unhandledErrors, reason);
    // As when vitest finds no file.
    if (shown.length === 0) process.exitCode = 1;
    const results = modules.flatMap(testsOf).map((test) => test.result());
    const reasons = new Set(results.flatMap((result) => (result.state === "skipped" && result.note) || []));
    for (const reason of reasons) this.log(`Skipped: ${reason}`);
    if (this.fullTests > 0 && !modules.some(({ project }) => project.name === "full"))
      this.log(`\`npm run test:all\` runs ${this.fullTests} more in these files.`);
    const count = (state) => results.filter((result) => result.state === state).length;
    const brokenFiles = new Set(modules.filter(isBroken).map(({ moduleId }) => moduleId));
    const failed = count("failed") + brokenFiles.size + unhandledErrors.length;
    this.log(`${count("passed")} passed, ${failed} failed, ${count("skipped")} skipped`);
  }
}
