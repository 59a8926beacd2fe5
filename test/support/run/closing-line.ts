/** Ends a test run with `N passed, N failed, N skipped`, after the reasons for what was skipped. */
export default class ClosingLine {
  onTestRunEnd(modules, unhandledErrors) {
    const results = modules.flatMap((module) => [...module.children.allTests()].map((test) => test.result()));
    const count = (state) => results.filter((result) => result.state === state).length;
    const brokenFiles = modules.filter((module) => module.errors().length > 0).length;
    const reasons = new Set(results.flatMap((result) => (result.state === "skipped" && result.note) || []));
    for (const reason of reasons) process.stdout.write(`Skipped: ${reason}\n`);
    const failed = count("failed") + brokenFiles + unhandledErrors.length;
    process.stdout.write(`${count("passed")} passed, ${failed} failed, ${count("skipped")} skipped\n`);
  }
}
