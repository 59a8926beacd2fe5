/** The HTML report. `docs/reference/page.md` is its manual, and `src/present/page/` writes the data that it shows. */

import { render } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { plural } from "../src/base/quantities.js";
import { readPageData } from "./blocks.js";
import { hideTooltip, Tooltip } from "./canvas.js";
import { resume } from "./place.js";
import { fail, failure, launch, open, page } from "./state.js";
import { isDark, switchTheme } from "./theme.js";
import { followSelection } from "./timeline/viewport.js";
import { Clocks } from "./views/clocks.js";
import { Findings } from "./views/findings.js";
import { Kernel } from "./views/kernel.js";
import { Kernels } from "./views/kernels.js";
import { Keys, onPageKey, showKeys } from "./views/keys.js";

const subject = () => (page.traces.length === 1 ? page.traces[0].file : plural(page.traces.length, "trace"));

function Masthead() {
  const command = page.traces.at(0)?.command.join(" ");
  return (
    <header class="masthead">
      <h1>kclock</h1>
      <b title={page.traces.map(({ file }) => file).join("\n")}>{subject()}</b>
      <code title={command}>{command}</code>
      <button type="button" onClick={showKeys}>
        Keys
      </button>
      <button type="button" onClick={switchTheme}>
        {isDark.value ? "Light" : "Dark"}
      </button>
    </header>
  );
}

function Page() {
  useErrorBoundary((error) => {
    fail(error);
    reportError(error);
  });
  if (failure.value !== undefined) {
    return (
      <p class="failure" role="alert">
        This report cannot be read ({failure.value}). The file is damaged, or the browser is older than 2023.
        Write it again with <code>kclock view</code>.
      </p>
    );
  }
  return (
    <>
      <Masthead />
      <main>
        <Findings />
        <Kernels />
        {page.kernels.length > 0 && <Kernel />}
        <Clocks />
        <footer class="aside">Written by kclock {page.version}</footer>
      </main>
      <Keys />
      <Tooltip />
    </>
  );
}

async function start(): Promise<void> {
  open(await readPageData());
  if (page.kernels.length > 0) await resume();
  document.title = `${subject()} · kclock`;
  document.addEventListener("keydown", onPageKey);
  followSelection();
  // A tooltip tells of what lay under the pointer when that last moved.
  launch.subscribe(hideTooltip);
  addEventListener("scroll", hideTooltip);
}

void start()
  .catch(fail)
  .then(() => {
    const root = document.getElementById("page") ?? document.body;
    root.replaceChildren();
    render(<Page />, root);
  });
