/** What the page shows is true, or absent, and can be read. */

import { describe, expect } from "vitest";
import { writeTrace } from "../support/traces.ts";
import { expectText, pixelsOf, pointIn, press, tailTrace, test, textOf } from "../support/viewers/browser.ts";
import { pageOf, scheduledTrace } from "../support/viewers/page.ts";

const windows = [900, 1280].map((width) => ({ width, height: 720 }));

test("a zone that one work-group enters stands out, and the others have no time in it", async ({ open }) => {
  const streams = Array.from({ length: 16 }, (_, group) => ({
    group: [group % 4, group >> 2],
    exit: 1000,
    zones: [group === 6 ? [1, 700] : [0, 0]],
  }));
  const page = await open(pageOf(writeTrace({ zones: ["rare"], launches: [{ streams, grid: [4, 4, 1] }] })));
  await page.locator("#zones tbody tr").click();
  await expectText(page, "#histogram header").toContain("15 with no time");
  const bars = page.locator("#histogram .bars button:enabled");
  expect(await bars.getAttribute("aria-label")).toMatch(/^1 work-group: .* to 700 ns$/);
  const [zero, hottest] = [
    await pixelsOf(page, "heat-map", [0xe9, 0xeb, 0xf0]),
    await pixelsOf(page, "heat-map", [0x5f, 0x0b, 0x36]),
  ];
  expect(zero / hottest).toBeCloseTo(15, 0);
  await page.mouse.move(...(await pointIn(page, "heat-map", 0.49, 0.52)));
  await expectText(page, "[role=tooltip]").toMatch(/\(1, 2\).*no time in rare/s);
});

describe("launches that lost records", () => {
  const grid = [4, 1, 1];
  const half = (group, subGroup, exit) => ({ group, subGroup, of: 2, exit });
  const whole = {
    grid,
    streams: [0, 1, 2, 3].flatMap((group) => [half(group, 0, 800), half(group, 1, 800)]),
  };
  const cut = {
    grid,
    streams: [half(0, 0, 300), half(0, 1, 300), half(1, 0, 70)],
    dropped: 5,
    anchors: [0, 777],
  };
  const lost = { grid, streams: [], dropped: 8, anchors: [0, 777] };
  const barsOf = (page) =>
    page.locator("#launches button").evaluateAll((bars) => bars.map((bar) => bar.ariaLabel.split(", ")[0]));

  test("have no duration, and could not be judged", async ({ open }) => {
    const other = writeTrace({ name: "other", launches: [{ ...lost, anchors: [0, 10] }] });
    const page = await open(pageOf([writeTrace({ zones: [], launches: [cut, lost] }), other]));
    expect(await textOf(page, "#findings")).toContain("3 of 3 launches could not be judged");
    expect(await textOf(page, "#findings")).not.toContain("No finding");
    expect(await textOf(page, "#kernels tbody tr:first-child")).toMatch(/%\s+–\s+2\s/);
    expect(await textOf(page, "#launches")).toMatch(/^launch 0.*no duration/s);
    expect(await textOf(page, "#gaps")).toContain("Of its 4 work-groups, 1 was recorded whole");
    // The curve in flight would show a device that drains.
    expect(await pixelsOf(page, "timeline", [0xe2, 0xdf, 0xf7])).toBe(0);
  });

  test("give no time to a work-group that lost a sub-group", async ({ open }) => {
    const page = await open(pageOf(writeTrace({ launches: [cut] })));
    await page.locator("#heat-map canvas").focus();
    await press(page, "ArrowRight");
    await expectText(page, "#selection").toMatch(/\(0\).*300 ns.*1\.0 × the median of those recorded/s);
    await press(page, "ArrowRight");
    await expectText(page, "#selection").toMatch(/\(1\).*no duration/s);
    expect(await textOf(page, "#kernel")).not.toContain("70.0 ns");
    expect(await page.locator("#histogram .bars button:enabled").count()).toBe(1);
  });

  test("leave the others theirs, and the page opens on one of those", async ({ open }) => {
    const page = await open(pageOf(writeTrace({ launches: [cut, cut, lost, { ...whole, dropped: 3 }] })));
    expect(await textOf(page, "#unjudged")).toMatch(/^3 of 4 launches could not be judged.*In the other 1/);
    expect(await barsOf(page)).toEqual(
      [0, 1, 2].map((n) => `launch ${n}: no duration`).concat("launch 3: 800 ns"),
    );
    expect(await textOf(page, "#kernel > header")).toMatch(/median of 1 whole\s+800 ns.*launch 3\s+800 ns/s);
  });
});

test("a launch that mixed with another queue's has no duration", async ({ open }) => {
  const page = await open(pageOf(writeTrace({ launches: [{ streams: [{ exit: 500 }], ambiguous: true }] })));
  expect(await textOf(page, "#launches")).toMatch(/launch 0\s+no duration/);
  expect(await textOf(page, "#findings")).toContain("1 of 1 launch could not be judged");
  expect(await textOf(page, "#gaps")).toContain("may be that one's");
});

test("a visit whose counter may have wrapped has no duration", async ({ open }) => {
  const streams = [{ exit: 5e6, cycles: 5e6 % 2 ** 20, zones: [[1, 1000]] }];
  const launches = [{ streams, visits: [{ end: 1000 }] }];
  const page = await open(pageOf(writeTrace({ cycle: { bits: 20 }, zones: ["z"], launches })));
  await page.locator("#timeline canvas").focus();
  await press(page, "ArrowDown", "ArrowDown", "ArrowDown");
  await expectText(page, "#selection").toMatch(/^z\s+no duration/);
});

test("a zone has one share in Zones and in Source, and both say that it is net", async ({ open }) => {
  const visit = { insideTicks: 30, wholeTicks: 60 };
  const summary = { together: visit, apart: visit, untakenTicks: 0 };
  const page = await open(
    pageOf(tailTrace({ probeCost: { scope: "sub_group", summary, timeline: summary } })),
  );
  const shareIn = async (row) =>
    (await page.locator(row, { hasText: "load" }).innerText()).match(/[\d.]+%/)[0];
  // Of 79.2 µs, 31.68 are in "load". Probes are 48 × 30 ns of that, and 48 × 90 ns of the rest.
  expect([await shareIn("#zones tbody tr"), await shareIn("#source .line")]).toEqual(["41.2%", "41.2%"]);
  expect(await textOf(page, "#zones thead")).toContain("Net share");
  expect(await textOf(page, "#source header")).toContain("net self time and share");
});

test("a run of short work-groups does not look like one long one", async ({ open }) => {
  const page = await open(pageOf(scheduledTrace({ times: Array(500).fill(1000), slots: 1, launches: 1 })));
  const changes = await page.locator("#timeline canvas").evaluate((canvas) => {
    const line = new Uint32Array(canvas.getContext("2d").getImageData(0, 100, canvas.width, 1).data.buffer);
    return line.filter((pixel, x) => pixel !== line[x - 1]).length;
  });
  expect(changes).toBeGreaterThan(990);
});

describe.for(windows)("in a window $width px wide", (size) => {
  /** The texts that are wider than their box, or that a table's card cuts off. */
  const cutOff = (page) =>
    page
      .locator(".table, .name span, .cost, .link, .loss, .scale, #selection, html")
      .evaluateAll((all) =>
        all.filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.textContent),
      );

  test("long templated names can be told apart", async ({ open }) => {
    const named = (inner) =>
      `void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<cute::tuple<int, int, int>, cutlass::gemm::collective::CollectiveMma<${inner}, cutlass::layout::RowMajor, cutlass::arch::OpClassTensorOp>>>(Params)`;
    const inners = ["half_t, Shape<128, 64>", "half_t, Shape<128, 256>", "float, Shape<128, 64>"];
    const sites = inners.map((inner, at) => ({
      name: named(inner),
      kind: "call",
      file: "k.cl",
      line: at + 2,
    }));
    const page = await open(
      pageOf(inners.map((inner) => tailTrace({ name: named(inner), about: { sites } }))),
      size,
    );
    await page.locator("#histogram .bars button:enabled").last().click();
    const expected = [/half_t.*64/, /half_t.*256/, /float/].map((part) => expect.stringMatching(part));
    for (const names of ["#kernels .name", "#zones .name"])
      expect(await page.locator(names).allInnerTexts()).toEqual(expected);
    expect(await textOf(page, "#full-name")).toBe(named(inners[0]));
    expect(await cutOff(page)).toEqual([]);
  });

  test("times in ticks keep clear of the line numbers", async ({ open }) => {
    const times = [...Array(15).fill(3e8), 3e9];
    const page = await open(pageOf(scheduledTrace({ times, steady: { hertz: null } })), size);
    expect(await textOf(page, "#source")).toContain("9.90 G ticks");
    expect(await cutOff(page)).toEqual([]);
    await open(pageOf(scheduledTrace({ times: times.map((time) => time / 2e4), steady: { hertz: null } })));
    expect(await textOf(page, "#source")).toContain("495,000 ticks");
    expect(await cutOff(page)).toEqual([]);
  });

  test('"Mostly in" has its numbers whole', async ({ open }) => {
    const zones = ["wait for room", "load the next tile of A", "load the next tile of B"];
    const others = ["wait for a tile", "multiply and accumulate", "store the finished tile"];
    const [some, none] = [Array(3).fill([10, 300]), Array(3).fill([0, 0])];
    const streams = [
      { subGroup: 0, of: 2, exit: 1000, zones: [...some, ...none] },
      { subGroup: 1, of: 2, exit: 1000, zones: [...none, ...some] },
    ];
    const trace = writeTrace({ zones: [...zones, ...others], launches: [{ streams, grid: [1, 1, 1] }] });
    const page = await open(pageOf(trace, { by: "sub-group" }), size);
    expect((await textOf(page, "#roles")).match(/(tile of B|finished tile) 30\.0%/g)).toHaveLength(2);
    expect(await cutOff(page)).toEqual([]);
  });

  test("the timeline of two lanes fits its content", async ({ open }) => {
    const streams = [0, 1].map((group) => ({ group, exit: 1000 }));
    const page = await open(pageOf(writeTrace({ launches: [streams] })), size);
    const [card, canvas] = await Promise.all(
      ["#timeline", "#timeline canvas"].map((box) => page.locator(box).boundingBox()),
    );
    // Two work-groups and their sub-groups, under the axis and the curve.
    expect(canvas.height).toBe(88 + 4 * 28);
    expect(card.height - canvas.height).toBeLessThan(100);
  });
});
