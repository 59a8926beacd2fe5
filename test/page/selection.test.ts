/** What a reader chooses is what the page shows, and it holds until they choose again. */

import { describe, expect } from "vitest";
import { nextFrame } from "../../scripts/browser.ts";
import { writeTrace } from "../support/traces.ts";
import {
  button,
  expectText,
  openTail,
  pixelsOf,
  pointIn,
  press,
  tailTrace,
  test,
  textOf,
  zoneNames,
} from "../support/viewers/browser.ts";
import { contentOf, pageOf, retold, scheduledTrace } from "../support/viewers/page.ts";

describe("a finding of 219 work-groups", () => {
  const times = Array.from({ length: 1024 }, (_, group) => (group >= 1024 - 219 ? 20_000 : 1000));
  const uneven = (slots) => scheduledTrace({ times, grid: [32, 32, 1], slots });

  test.for([900, 1280])("shows them all, in a window %i px wide", async (width, { open }) => {
    const file = pageOf(uneven(100));
    const { groups, groupCount } = contentOf(file).report.kernels[0].findings[0].evidence;
    expect([groups.length, groupCount]).toEqual([10, 219]);
    const page = await open(file, { width, height: 720 });
    const whole = await textOf(page, "#view-length");
    await press(page, "w", "w", "w");
    await page
      .getByRole("button", { name: /^Show in launch/ })
      .first()
      .click();
    await expectText(page, "#selection").toContain("and 218 more selected");
    await expectText(page, "#view-length").toBe(whole);
    await page.locator("#timeline canvas:focus").waitFor();
    for (const view of ["#timeline", "#heat-map"]) {
      const { y, height } = await page.locator(view).boundingBox();
      expect([y >= 0, y + height <= 720], view).toEqual([true, true]);
    }
  });

  test("lets none of them fade in the grid, and shows them in the view by unit", async ({ open }) => {
    const page = await open(pageOf(retold(uneven(600), { unitOf: (x) => x % 4 })));
    expect(await textOf(page, "#timeline [aria-pressed=true]")).toBe("Units");
    const hottest = () => pixelsOf(page, "heat-map", [0x5f, 0x0b, 0x36]);
    const busiest = () => pixelsOf(page, "timeline", [0x7d, 0x74, 0xd4]);
    const before = await hottest();
    expect(await busiest()).toBeGreaterThan(0);
    await page
      .getByRole("button", { name: /^Show in launch/ })
      .first()
      .click();
    await expectText(page, "#selection").toContain("and 218 more selected");
    // The chief one's outline covers a little.
    expect((await hottest()) / before).toBeCloseTo(1, 1);
    expect(await busiest()).toBe(0);
  });
});

test("a double click on a row of Units zooms to a work-group of that unit", async ({ open }) => {
  const trace = scheduledTrace({ times: Array(1200).fill(1000), slots: 400, launches: 1 });
  const page = await open(pageOf(retold(trace, { unitOf: (x) => 100 + (x % 4) })));
  for (const row of [0, 1, 2, 3]) {
    await button(page, "Fit").click();
    await button(page, "Units").click();
    await nextFrame(page);
    const { x, y, width } = await page.locator("#timeline canvas").boundingBox();
    await page.mouse.dblclick(x + width / 2, y + 88 + 40 * row + 20, { delay: 40 });
    await expectText(page, "#view-length").toBe("1.10 µs shown");
    expect(await textOf(page, "#selection")).toMatch(new RegExp(`at 1\\.00 µs.*on unit ${100 + row}`, "s"));
  }
});

test("of 128 ranks the slowest are kept, and a click on another says that it is not", async ({ open }) => {
  // The order of their times is not that of their numbers.
  const timeOf = (rank) => 1000 + 10 * ((rank * 37) % 128);
  const ranks = Array.from({ length: 128 }, (_, rank) => rank);
  const traces = ranks.map((rank) =>
    writeTrace({
      program: { rank, host: `node-${rank}` },
      launches: Array(2).fill([{ exit: timeOf(rank) }]),
    }),
  );
  const slowestFirst = ranks.toSorted((a, b) => timeOf(b) - timeOf(a));
  const file = pageOf(traces);
  const kept = contentOf(file).kernels[0].launches.map(({ trace }) => trace);
  expect(kept).toEqual(expect.arrayContaining(slowestFirst.slice(0, 90)));

  const page = await open(file);
  await page.locator("#ranks tbody tr").nth(1).click();
  await expectText(page, "#launches").toContain(`rank ${slowestFirst[1]} on`);
  await page.locator("#ranks th").getByRole("button", { name: "Time" }).dblclick();
  await page.locator("#ranks tbody tr").first().click();
  await expectText(page, "#ranks [role=status]").toContain(
    `no room for a launch of rank ${slowestFirst[127]}.`,
  );
});

test("keys work as other keyboards type them, and the browser keeps its shortcuts", async ({ open }) => {
  const page = await openTail(open);
  const isTaken = (key) =>
    page.evaluate(
      (init) => !document.dispatchEvent(new KeyboardEvent("keydown", { ...init, cancelable: true })),
      key,
    );
  for (const [key, launch] of [
    [{ key: "]", code: "Digit6", altKey: true }, 1],
    [{ key: "]", code: "Digit9", altKey: true, ctrlKey: true }, 2],
    [{ key: "[", code: "Digit8", modifierAltGraph: true }, 1],
    [{ key: "х", code: "BracketLeft" }, 0],
  ]) {
    expect(await isTaken(key)).toBe(true);
    await expectText(page, "#launches").toContain(`launch ${launch}`);
  }
  for (const key of [
    { key: "]", metaKey: true },
    { key: "+", ctrlKey: true },
    { key: "d", altKey: true },
    { key: "0", altKey: true },
  ])
    expect(await isTaken(key)).toBe(false);
});

test("a tooltip goes when what lies under the pointer changes", async ({ open }) => {
  const page = await openTail(open);
  for (const [view, key] of [
    ["heat-map", "]"],
    ["timeline", "]"],
    ["timeline", "w"],
  ]) {
    await page.mouse.move(0, 0);
    await page.mouse.move(...(await pointIn(page, view, 0.51, 0.51)));
    await page.locator("[role=tooltip]").waitFor();
    await press(page, key);
    expect(await page.locator("[role=tooltip]").count()).toBe(0);
  }
});

test("a sort by the selected work-group holds when another is selected", async ({ open }) => {
  const stream = (group, ...totals) => ({ group, exit: 1000, zones: totals.map((total) => [1, total]) });
  const launches = [[stream(0, 100, 300, 200), stream(1, 200, 100, 300)]];
  const page = await open(pageOf(writeTrace({ zones: ["a", "b", "c"], launches })));
  await page.locator("#heat-map canvas").focus();
  await press(page, "ArrowRight");
  await button(page, "In (0)").click();
  expect(await zoneNames(page)).toEqual(["b", "c", "a"]);
  await page.locator("#heat-map canvas").focus();
  await press(page, "ArrowRight");
  expect(await zoneNames(page)).toEqual(["c", "a", "b"]);
});

test("a work-group stays selected past a launch that lacks it", async ({ open }) => {
  const groups = (count) => Array.from({ length: count }, (_, group) => ({ group, exit: 100 * count }));
  const page = await open(pageOf(writeTrace({ launches: [groups(2), groups(1), groups(3)] })));
  await page.locator("#heat-map canvas").focus();
  await press(page, "ArrowRight", "ArrowRight", "]");
  await expectText(page, "#selection").toBe("work-group (1) is not in this launch");
  await press(page, "]");
  await expectText(page, "#selection").toMatch(/^work-group \(1\)\s+300 ns/);
});

test("a reload keeps the theme, the launch, the selection and the sort", async ({ open }) => {
  const page = await open(pageOf([tailTrace(), tailTrace({ name: "second" })]));
  await page.locator("#kernels tbody tr", { hasText: "second" }).click();
  await expectText(page, "#kernel h2").toBe("second");
  await page.locator("#launches button").last().click();
  await expectText(page, "#launches").toContain("launch 2");
  await page.locator("#histogram button:enabled").last().click();
  await page.locator("#zones tbody tr", { hasText: "store" }).click();
  await button(page, "Zone").click();
  await press(page, "t");
  await page.reload();
  await expectText(page, "#selection").toMatch(/^work-group \(3, 3\).*10\.8 µs/s);
  expect(await textOf(page, "#kernel h2")).toBe("second");
  expect(await textOf(page, "#zones .picked")).toMatch(/^\s*store/);
  expect(await zoneNames(page)).toEqual(["load", "store", "work"]);
  expect(await page.locator("html").getAttribute("data-theme")).toBe("dark");
});
