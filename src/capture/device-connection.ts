/** One connection from a shim during a recording: a device, its kernels, and their launches. */

import { headerPrefix } from "../records/header-buffer.js";
import { slotWords, streamWords } from "../records/layout.js";
import type { Launch } from "../trace/schema.js";
import type { ShimDevice, ShimKernel } from "./backends/backend.js";
import { KernelTable, readDevice, readKernel, readLaunch, readSelect, readUse } from "./channel/messages.js";
import { Choice, type Field, type FieldReader, MessageKind, Treatment } from "./channel/protocol.js";
import { describeLosses, type Farewell } from "./channel/refusals.js";
import type { Connection } from "./channel/server.js";
import { hostNow } from "./launches/host-time.js";
import { type Extent, RingSorter, type Sorter } from "./launches/sorter.js";
import { describeUnwatched } from "./launches/unwatched.js";
import type { LaunchLog } from "./overhead/overhead.js";
import { type Probed, Prober, withoutProbes } from "./prober.js";
import type { CaptureState } from "./state.js";

interface LiveKernel extends Pick<ShimKernel, "id" | "specialisation">, Pick<Probed, "probes"> {
  readonly recordsItself: boolean;
  readonly ownName: string;
  name: string;
  treatment: Treatment;
  indexInTrace?: number | undefined;
  log?: LaunchLog | undefined;
  /** When it was first about to be launched. */
  usedAt?: bigint;
  submitted: number;
  finished: number;
  readonly queues: Set<bigint>;
  /** The device counts drops per kernel, since the kernel was made. */
  droppedSoFar: bigint;
}

type FinishedLaunch = Extent & {
  usedAt: bigint | undefined;
  facts: Omit<Launch, "ambiguous" | "streams" | "zones">;
};

export class DeviceConnection implements Connection {
  readonly device: ShimDevice;
  private readonly prober: Prober;
  private readonly kernels = new KernelTable<LiveKernel>();
  private readonly sorter: Sorter<FinishedLaunch>;
  private hasRecorded = false;
  private farewell: Farewell | undefined;

  constructor(
    private readonly state: CaptureState,
    fields: FieldReader,
  ) {
    this.device = readDevice(fields, state.backends);
    this.sorter = this.device.sorter?.(state.selection.choosesLaunches) ?? new RingSorter();
    this.prober = new Prober(state, this.device);
    state.seen.deviceApis.add(this.device.claims.api);
  }

  async handle(kind: number, fields: FieldReader): Promise<Field[] | undefined> {
    switch (kind) {
      case MessageKind.device:
        await this.prober.calibrateWhileFree();
        return this.state.selection.ordersFor(this.prober.ringSlots, this.state.overhead !== undefined);
      case MessageKind.kernel:
        return [await this.addKernel(fields)];
      case MessageKind.program:
        return this.addProgram(fields);
      case MessageKind.missed:
        this.noteMissed(this.kernels.named(fields.word()));
        return undefined;
      case MessageKind.unwatched: {
        const refusal = fields.word();
        this.state.recording.addCount(fields.word(), (count) => describeUnwatched(refusal, count));
        return undefined;
      }
      case MessageKind.use:
        return [this.use(fields)];
      case MessageKind.select:
        return this.select(fields);
      case MessageKind.launch:
        this.announce(fields);
        return undefined;
      case MessageKind.slots:
        this.sorter.receive(fields.word(), fields.blob());
        return undefined;
      case MessageKind.released:
        this.release(fields);
        return undefined;
      case MessageKind.closing:
        this.farewell = { unfinished: fields.word(), wasLost: fields.flag(), lackedMemory: fields.flag() };
        return undefined;
      default:
        throw new Error(`a shim sent a message of the unknown kind ${kind}`);
    }
  }

  close(wasCutOff: boolean): void {
    const { recording } = this.state;
    recording.unmatched += this.sorter.unmatched;
    if (!this.hasRecorded || recording.stop) return;
    const code = "launches-lost";
    const { waiting, losses = [], atRisk } = this.sorter;
    for (const loss of [...describeLosses(waiting, this.farewell, wasCutOff, atRisk), ...losses]) {
      if (typeof loss === "string") recording.addNote({ code, message: loss });
      else recording.addCount(loss.count, (count) => ({ code, message: loss.words(count) }));
    }
  }

  private async addProgram(fields: FieldReader): Promise<Field[]> {
    const { selection } = this.state;
    const settings = await this.prober.settingsForLoading();
    return (
      (await this.device.addProgram?.(fields, settings, (name, id) => selection.matches(name, id))) ?? []
    );
  }

  /** Gives the instrumented code, which is empty if there is none. */
  private async addKernel(fields: FieldReader): Promise<Uint8Array> {
    this.state.seen.kernel = true;
    const { number, shimRefusal, source } = readKernel(fields, this.device);
    const { id, name, specialisation, recordsItself = false } = source;
    const refusal = recordsItself ? "the header records it" : (this.device.refusal ?? shimRefusal);
    const { code, probes } = refusal ? withoutProbes(refusal) : await this.prober.instrument(source, number);
    const counts = { submitted: 0, finished: 0, queues: new Set<bigint>(), droppedSoFar: 0n };
    this.kernels.set(number, {
      id,
      name,
      ownName: name,
      recordsItself,
      specialisation,
      treatment: Treatment.leave,
      probes,
      ...counts,
    });
    return code;
  }

  private use(fields: FieldReader): Treatment {
    const { selection, recording, overhead, seen } = this.state;
    seen.dispatch = true;
    const { number, shimRefusal, givenName } = readUse(fields);
    const kernel = this.kernels.named(number);
    if (kernel.recordsItself && !kernel.ownName.includes(headerPrefix)) seen.headerDevices.add(this);
    if (kernel.recordsItself) return Treatment.leave;
    const { name, treatment } = selection.treat(givenName || kernel.ownName, kernel.id);
    const reason = "refusal" in kernel.probes ? kernel.probes.refusal : shimRefusal;
    kernel.name = name;
    kernel.usedAt ??= hostNow();
    kernel.indexInTrace = undefined;
    kernel.treatment = reason ? Treatment.leave : treatment;
    if (reason && treatment === Treatment.record) {
      recording.addDevice(this.prober.known);
      recording.addSkipped(kernel.id, { kernel: name, reason });
    }
    if (kernel.treatment === Treatment.record)
      kernel.log = overhead?.openLog(this.device.claims, kernel.id, name);
    this.hasRecorded ||= kernel.treatment !== Treatment.leave;
    return kernel.treatment;
  }

  private noteMissed({ id, name }: LiveKernel): void {
    const reason =
      "the driver would not launch it with probes, as when they leave too few registers for its work-group size; those launches ran without";
    this.state.recording.addSkipped(id, { kernel: name, reason });
  }

  private select(fields: FieldReader): number[] {
    const { queue, numbers } = readSelect(fields);
    return numbers.map((number) => {
      const kernel = this.kernels.named(number);
      kernel.queues.add(queue);
      if (this.state.selection.wants(kernel.treatment, kernel.submitted++)) return Choice.wanted;
      return kernel.queues.size > 1 ? Choice.discarded : Choice.idle;
    });
  }

  private announce(fields: FieldReader): void {
    const { number, choice, treatment, couldOverlap, droppedSoFar, anchors, ...extent } = readLaunch(fields);
    const kernel = this.kernels.named(number);
    const { id, name, specialisation, probes } = kernel;
    if ("refusal" in probes) throw new Error("a shim launched a kernel that has no probes");
    kernel.indexInTrace ??= this.state.recording.addKernel({ id, name, specialisation, ...probes });

    // Queues can report out of order, and what an earlier report has counted is not counted again.
    const dropped = Math.max(Number(droppedSoFar - kernel.droppedSoFar), 0);
    kernel.droppedSoFar += BigInt(dropped);
    const [isWanted, plain] = [choice === Choice.wanted, treatment === Treatment.time];
    const facts = {
      kernel: kernel.indexInTrace,
      plain,
      grid: extent.grid,
      anchors,
      serialised: couldOverlap,
      dropped,
    };
    const isFirst = kernel.finished++ === 0;
    if (isWanted) kernel.log?.addProbed(facts, isFirst);
    const streamSlots = streamWords(probes.nodes.length) / slotWords;
    const [{ everyGroup }, { usedAt }] = [probes, kernel];
    this.sorter.announce(
      { ...extent, kernel: number, streamSlots, everyGroup, isWanted, plain, usedAt, facts },
      fields,
    );
  }

  private release(fields: FieldReader): void {
    for (const { launch, records, isAmbiguous, found, submittedAt } of this.sorter.release(
      fields.word(),
      fields,
    )) {
      if (!launch.isWanted) continue;
      const streams = records.streams.length / (launch.streamSlots * slotWords);
      const zones = records.zones.length / slotWords;
      const dropped = launch.facts.dropped + (found?.dropped ?? 0);
      const facts = { ...launch.facts, ...found, dropped, ambiguous: isAmbiguous, streams, zones };
      // One announcement may stand for several launches, and what the device counted is counted once.
      launch.facts.dropped = 0;
      this.state.recording.addLaunch(facts, records, submittedAt ?? launch.usedAt);
    }
  }
}
