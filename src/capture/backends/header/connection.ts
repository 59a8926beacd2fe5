/** One connection from the session library: a device, whose kernels record themselves. */

import { digest } from "../../../base/files.js";
import { listAt } from "../../../base/lists.js";
import { formatSize, plural } from "../../../base/quantities.js";
import { listSites } from "../../../planner/sites.js";
import type { Source } from "../../../planner/source.js";
import { Cell, Request } from "../../../records/header-buffer.js";
import { slotWords, streamWords } from "../../../records/layout.js";
import type { KernelTraits, Note } from "../../../trace/schema.js";
import { type Connection, on } from "../../channel/handlers.js";
import { SessionLoss, Treatment } from "../../channel/messages/enumerations.js";
import * as messages from "../../channel/messages/header.js";
import { headerTraitsOn } from "../../emitters.js";
import { defaultBufferBytes } from "../../options.js";
import type { CaptureState } from "../../state.js";
import type { SurveyedDevice } from "./device.js";
import { fold } from "./fold.js";
import { type InferredLaunch, inferLaunches, missingFrom } from "./launches.js";
import { addressOf, parseSiteText, type SiteText, sourceOf } from "./sites.js";
import { droppedBy, type HeaderStream, StreamCollector, type Texts } from "./streams.js";
import { ZoneTree } from "./tree.js";

interface HeaderKernel {
  readonly id: string;
  readonly name: string;
  readonly isWanted: boolean;
  readonly series: number;
  readonly tree: ZoneTree;
  /** By file; undefined where the file is not what was compiled. */
  readonly sources: Map<string | null, Source | undefined>;
  /** Its latest chunk in the trace, and the size of the tree in that. */
  written?: { index: number; size: number };
}

const unnamedKernel: SiteText = { macro: "kernel", name: "(unloaded)", file: null, line: null };

const copyOfWords = (bytes: Uint8Array) => new Uint32Array(new Uint8Array(bytes).buffer);

export class SessionConnection implements Connection<messages.SessionOrders> {
  readonly handlers = [
    on(messages.cells, ({ cells, records }) => {
      this.parts.push([copyOfWords(cells), copyOfWords(records)]);
    }),
    on(messages.drained, (drained) => this.drain(drained)),
  ];

  private readonly traits: KernelTraits;
  private readonly bufferBytes: number;
  private readonly everyGroup: number;
  private readonly collector: StreamCollector;
  private readonly kernels = new Map<string, HeaderKernel>();
  private parts: [cells: Uint32Array, records: Uint32Array][] = [];
  /** The records of streams that found no cell. The device counts them since the session began. */
  private droppedSoFar = 0;
  /** On the host's clock, for the launches of this drain. */
  private bounds: [notBefore: bigint, notAfter: bigint] = [0n, 0n];
  private hasEnded = false;
  /** A stream was running at the last `KC_LAUNCH`. */
  private wasBusy = false;

  constructor(
    private readonly state: CaptureState,
    private readonly surveyed: SurveyedDevice,
    /** Where the program's relative paths are likeliest to lead. */
    private readonly directory: string,
    private readonly newSeries: () => number,
  ) {
    this.traits = headerTraitsOn(surveyed.device.api);
    this.bufferBytes = state.options.bufferBytes ?? defaultBufferBytes;
    this.everyGroup = state.options.everyGroup ?? 1;
    this.collector = new StreamCollector(surveyed);
  }

  open(): messages.SessionOrders {
    const room = divide(this.bufferBytes, this.traits.streamShare, 4 * this.surveyed.slotWords);
    return { ...room, everyGroup: this.everyGroup };
  }

  close(wasCutOff: boolean): void {
    if (this.hasEnded || !wasCutOff) return;
    const cause = "the program ended without running its exit handlers";
    this.note("launches-lost", `${cause}, so any zones since its last KC_LAUNCH() are missing`);
  }

  private drain(drained: messages.Drained): void {
    const { request, loss, unfinished, sites } = drained;
    const droppedSoFar = Number(drained.droppedSoFar);
    this.bounds = [drained.notBefore, drained.notAfter];
    if (drained.hasForeignZones) {
      this.note(
        "zone-without-kernel",
        "a target region has zones whose KC_KERNEL is on the host, and they are left out; give the region its own",
      );
    }
    const texts = new Map(sites.map(({ address, text }) => [addressOf(address), parseSiteText(text)]));
    this.hasEnded = request === Request.end;
    const streams = this.collector.collect(loss === SessionLoss.none ? this.parts : [], texts);
    this.parts = [];

    // Streams without a cell left no name. A launch is charged with those that it lacks, and the trace with the rest.
    let unowned = droppedSoFar - this.droppedSoFar;
    this.droppedSoFar = droppedSoFar;
    if (unowned > 0) this.noteFull();
    for (const { kernel, launch, isExact } of this.wantedLaunches(streams, request === Request.launch)) {
      const missing = Math.min(missingFrom(launch, this.everyGroup), unowned);
      this.addLaunch(kernel, launch, texts, isExact, missing);
      unowned -= missing;
    }
    this.state.recording.dropped += unowned;
    if (request === Request.launch) this.wasBusy = unfinished > 0;
    if (this.hasEnded || unfinished === 0) this.noteOrphans(droppedSoFar > 0);
    this.noteLoss(loss, this.hasEnded ? unfinished : 0);
  }

  /** In the order in which they began. */
  private wantedLaunches(streams: readonly HeaderStream[], endsLaunch: boolean) {
    const { seen, selection } = this.state;
    if (streams.length > 0) seen.kernel = seen.dispatch = true;
    const kernelOfText = new Map<SiteText, HeaderKernel>();
    const byKernel = new Map<HeaderKernel, HeaderStream[]>();
    for (const stream of streams) {
      const text = stream.site ?? unnamedKernel;
      const kernel = kernelOfText.get(text) ?? this.kernelOf(text);
      kernelOfText.set(text, kernel);
      if (kernel.isWanted) listAt(byKernel, kernel).push(stream);
    }
    const order = new Map(streams.map((stream, index) => [stream, index]));
    const began = ({ streams }: InferredLaunch) => order.get(streams[0]) ?? 0;
    return [...byKernel]
      .flatMap(([kernel, own]) => {
        const launches = inferLaunches(own, this.everyGroup);
        return launches.map((launch) => ({ kernel, launch, isExact: endsLaunch && launches.length === 1 }));
      })
      .sort((a, b) => began(a.launch) - began(b.launch))
      .filter(() => selection.takesNext());
  }

  private kernelOf(text: SiteText): HeaderKernel {
    const id = digest(text.name, String(text.file), String(text.line));
    const kernel = this.kernels.get(id) ?? {
      id,
      name: text.name,
      isWanted: this.state.selection.treat(text, id).treatment === Treatment.record,
      series: this.newSeries(),
      tree: new ZoneTree(this.state.options.sites),
      sources: new Map([[text.file, sourceOf(text, this.directory)]]),
    };
    this.kernels.set(id, kernel);
    return kernel;
  }

  private addLaunch(
    kernel: HeaderKernel,
    launch: InferredLaunch,
    texts: Texts,
    isExact: boolean,
    missing: number,
  ) {
    const { recording, options } = this.state;
    const { timeline = false } = options;
    const { records, cycleShift } = fold(launch, texts, kernel.tree, { ...this.surveyed, timeline });
    const facts = {
      kernel: this.indexInTrace(kernel, launch),
      plain: false,
      grid: launch.grid,
      anchors: null,
      serialised: false,
      ambiguous: false,
      ...(!isExact && { inferred: true }),
      ...(cycleShift > 0 && { cycleShift }),
      dropped: launch.streams.reduce((sum, stream) => sum + droppedBy(stream), missing),
      streams: records.streams.length / streamWords(kernel.tree.nodes.length),
      zones: records.zones.length / slotWords,
    };
    recording.addLaunch(facts, records, ...this.bounds);
  }

  private indexInTrace(kernel: HeaderKernel, launch: InferredLaunch): number {
    const { recording, options, overhead } = this.state;
    const { id, name, series, tree, sources } = kernel;
    const size = tree.sites.length + tree.nodes.length + tree.notes.length;
    if (kernel.written?.size === size) return kernel.written.index;
    for (const site of tree.sites)
      if (!sources.has(site.file)) sources.set(site.file, sourceOf(site, this.directory));
    if (overhead) {
      const remedy = "time the program as it is and with -DKC_DISABLE";
      recording.addNote({
        code: "overhead-unknown",
        message: `zones from the header are compiled in, so their slowdown is not known; ${remedy}`,
      });
    }
    const index = recording.addKernel({
      device: recording.addDevice(this.surveyed.device),
      id,
      name,
      specialisation: {},
      clocks: this.surveyed.clocks,
      timeline: options.timeline ?? false,
      everyGroup: this.everyGroup,
      bufferBytes: this.bufferBytes,
      sites: tree.sites,
      nodes: tree.nodes,
      sources: [...sources.values()].filter((source) => source !== undefined),
      notes: tree.notes,
      // SYCL has a grid, except where its kernels are compiled for a CPU without SPIR-V.
      traits: { ...this.traits, numbersOwnGroups: launch.streams[0].cell[Cell.isRun] !== 0 },
      series,
    });
    kernel.written = { index, size };
    return index;
  }

  private noteFull(): void {
    const remedy = this.wasBusy
      ? "KC_LAUNCH() cannot empty it while a block with KC_KERNEL is running in another thread or on a device, so raise --buffer, or take out the long one"
      : `call KC_LAUNCH() after each launch, raise --buffer, or ${this.everyGroup > 1 ? "raise" : "use"} --every-group`;
    this.note(
      "buffer-full",
      `the ${formatSize(this.bufferBytes)} buffer filled, so later work-groups, and maybe whole launches, are missing; ${remedy}`,
    );
  }

  /** A loose zone cannot know that its stream was dropped, or passed over by `--every-group`. */
  private noteOrphans(hasDropped: boolean): void {
    const orphans = this.collector
      .takeOrphans()
      .filter(({ cell }) => this.everyGroup === 1 || !cell[Cell.isRun]);
    this.state.recording.unmatched += orphans.length;
    const sites = [...new Set(orphans.flatMap(({ site }) => site ?? []))].map((site) => ({
      ...site,
      kind: "zone" as const,
    }));
    if (sites.length === 0 || hasDropped) return;
    this.note(
      "zone-without-kernel",
      `KC_ZONE_ANY ${listSites(sites)} ran outside any KC_KERNEL, and is left out there`,
    );
  }

  private noteLoss(loss: SessionLoss, unfinished: number): void {
    if (loss === SessionLoss.noMemory) {
      this.note(
        "session-failed",
        `there was no room for the ${formatSize(this.bufferBytes)} buffer; give a smaller --buffer`,
      );
    } else if (loss === SessionLoss.unreadable) {
      const cause = "the buffer could not be read, as after a reset of the device or a fault in a kernel";
      this.note("launches-lost", `${cause}, so any zones since the last KC_LAUNCH() are missing`);
    } else {
      this.state.recording.addCount(unfinished, (count) =>
        this.noteOf(
          "launches-lost",
          `${plural(count, "stream")} had not ended when the program did, and are left out`,
        ),
      );
    }
  }

  private note(code: string, message: string): void {
    this.state.recording.addNote(this.noteOf(code, message));
  }

  private noteOf(code: string, message: string): Note {
    const { name, api } = this.surveyed.device;
    return { code, message: `on ${api === "host" ? "the host" : name}, ${message}` };
  }
}

/** `streamShare` of a buffer is cells, which hold streams, and the rest is slots. */
function divide(bytes: number, streamShare: number, slotBytes: number): { cells: number; slots: number } {
  const cellBytes = 4 * Cell.words;
  const cells = Math.max(Math.floor((bytes * streamShare) / cellBytes), 1);
  return { cells, slots: Math.max(Math.floor((bytes - cells * cellBytes) / slotBytes), 0) };
}
