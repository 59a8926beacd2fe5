/** One connection from a shim: a device, its kernels, and their launches. */

import type { Socket } from "node:net";
import type { Device } from "../clocks/clock.js";
import { KclockError, oneLine } from "../diagnostic.js";
import { Interrupted } from "../launchers/process.js";
import { siteChoiceOf } from "../probes/choice.js";
import { slotBytes, slotWords, streamWords } from "../probes/layout.js";
import { chooseClocks } from "../probes/settings.js";
import type { Kernel, Launch } from "../trace/schema.js";
import { type Extent, LaunchAssembler } from "./assembler.js";
import type { Backend, ShimDevice, ShimKernel } from "./backend.js";
import { describeLosses, explainObstacle, type Farewell } from "./obstacles.js";
import { type CaptureOptions, defaultBufferBytes } from "./options.js";
import {
  Choice,
  encodeFrame,
  type Field,
  type FieldReader,
  MessageKind,
  readFrames,
  Treatment,
} from "./protocol.js";
import type { Recording } from "./recording.js";
import type { Selection } from "./selection.js";

/** What all connections of a capture share. */
export interface Session {
  readonly backends: readonly Backend[];
  readonly options: CaptureOptions;
  readonly selection: Selection;
  readonly recording: Recording;
  /** How far programs got, to explain a trace with no launches. */
  readonly seen: { api: boolean; device: boolean; kernel: boolean; dispatch: boolean };
}

interface LiveKernel extends Pick<ShimKernel, "id" | "specialisation"> {
  readonly ownName: string;
  name: string;
  treatment: Treatment;
  /** What the trace says about its probes, or why it has none. */
  probes: Omit<Kernel, "id" | "name" | "specialisation"> | { refusal: string };
  indexInTrace?: number | undefined;
  submitted: number;
  readonly queues: Set<bigint>;
  /** The device counts drops per kernel, since the kernel was made. */
  droppedSoFar: bigint;
}

type FinishedLaunch = Extent & { isWanted: boolean; facts: Omit<Launch, "ambiguous" | "streams" | "zones"> };

export async function converse(socket: Socket, session: Session): Promise<void> {
  let link: DeviceLink | undefined;
  try {
    for await (const { kind, fields } of readFrames(socket)) {
      session.seen.api = true;
      if (session.recording.stop) break;
      if (kind === MessageKind.device) link = new DeviceLink(session, fields);
      const answer = await link?.handle(kind, fields);
      if (answer) socket.write(encodeFrame(kind, answer));
    }
  } finally {
    link?.close(socket.readableEnded);
  }
}

class DeviceLink {
  private readonly device: ShimDevice;
  private readonly ringSlots: number;
  private readonly kernels = new Map<number, LiveKernel>();
  private readonly assembler = new LaunchAssembler<FinishedLaunch>();
  private calibrated: Device | undefined;
  private hasRecorded = false;
  private farewell: Farewell | undefined;

  constructor(
    private readonly session: Session,
    fields: FieldReader,
  ) {
    const api = fields.text();
    const backend = session.backends.find((known) => known.api === api);
    if (!backend) throw new Error(`a shim speaks for the unknown API ${api}`);
    this.device = backend.readDevice(fields);
    const { bufferBytes = defaultBufferBytes } = session.options;
    this.ringSlots = this.device.refusal ? 0 : 2 ** Math.floor(Math.log2(bufferBytes / slotBytes));
    session.seen.device = true;
  }

  /** Gives the answer, if the message is a question. */
  async handle(kind: number, fields: FieldReader): Promise<Field[] | undefined> {
    switch (kind) {
      case MessageKind.device:
        return [this.ringSlots, Number(this.session.selection.countsLaunches)];
      case MessageKind.kernel:
        return [await this.addKernel(fields)];
      case MessageKind.use:
        return [this.use(fields)];
      case MessageKind.select:
        return this.select(fields);
      case MessageKind.launch:
        this.announce(fields);
        return undefined;
      case MessageKind.slots:
        this.assembler.receive(fields.word(), fields.blob());
        return undefined;
      case MessageKind.released:
        this.release(fields.word());
        return undefined;
      case MessageKind.closing:
        this.farewell = { unfinished: fields.word(), wasLost: fields.flag(), lackedMemory: fields.flag() };
        return undefined;
      default:
        throw new Error(`a shim sent a message of the unknown kind ${kind}`);
    }
  }

  /** `wasCutOff` is false if we ended the connection ourselves. */
  close(wasCutOff: boolean): void {
    const { recording } = this.session;
    recording.unmatched += this.assembler.unmatched;
    if (!this.hasRecorded || recording.stop) return;
    for (const message of describeLosses(this.assembler.waiting, this.farewell, wasCutOff)) {
      recording.addNote({ code: "launches-lost", message });
    }
  }

  private kernel(number: number): LiveKernel {
    const kernel = this.kernels.get(number);
    if (!kernel) throw new Error(`a shim named the unknown kernel ${number}`);
    return kernel;
  }

  /** Gives the instrumented code, which is empty if there is none. */
  private async addKernel(fields: FieldReader): Promise<Uint8Array> {
    this.session.seen.kernel = true;
    const number = fields.word();
    const obstacle = explainObstacle(fields.word());
    const source = this.device.readKernel(fields);
    const refusal = this.device.refusal ?? obstacle;
    const { code, probes } = refusal ? refuse(refusal) : await this.instrument(source, number);
    const { id, name, specialisation } = source;
    const counts = { submitted: 0, queues: new Set<bigint>(), droppedSoFar: 0n };
    this.kernels.set(number, {
      id,
      name,
      ownName: name,
      specialisation,
      treatment: Treatment.leave,
      probes,
      ...counts,
    });
    return code;
  }

  private async instrument(source: ShimKernel, number: number) {
    const { options, recording } = this.session;
    this.calibrated ??= await this.calibrate();
    const chosen = chooseClocks(this.calibrated.clocks);
    if (!chosen) {
      const reasons = this.calibrated.clocks.map((clock) => `${clock.scope}: ${clock.refusal}`);
      return refuse(`calibration refused the device's clocks (${reasons.join("; ")})`);
    }
    const { timeline = false, everyGroup = 1 } = options;
    try {
      const buffer = { kernel: number, ringSlots: this.ringSlots };
      const wanted = { ...chosen, timeline, everyGroup, choice: siteChoiceOf(options) };
      const { code, sites, nodes, sources, problems, notes: remarks } = source.instrument(wanted, buffer);
      const notes = [...problems, ...remarks].map((note) => ({ code: note.code, message: oneLine(note) }));
      const device = recording.addDevice(this.calibrated);
      const settings = {
        clocks: chosen.clocks,
        timeline,
        everyGroup,
        bufferBytes: this.ringSlots * slotBytes,
      };
      return { code, probes: { device, ...settings, sites, nodes, sources, notes } };
    } catch (error) {
      // Even a fault of ours must not keep the program from running.
      return refuse(error instanceof KclockError ? error.message : `kclock failed on it: ${error}`);
    }
  }

  private async calibrate(): Promise<Device> {
    try {
      return await this.device.calibrate(this.session.options.onProgress ?? (() => {}));
    } catch (error) {
      if (!(error instanceof KclockError || error instanceof Interrupted)) throw error;
      const message = `calibration failed, so times are in ticks: ${error.message}`;
      this.session.recording.addNote({ code: "not-calibrated", message });
      return this.device.claims;
    }
  }

  private use(fields: FieldReader): Treatment {
    const { selection, recording, seen } = this.session;
    seen.dispatch = true;
    const kernel = this.kernel(fields.word());
    const obstacle = explainObstacle(fields.word());
    const [debugName, moduleName] = [fields.text(), fields.text()];
    const { name, treatment } = selection.treat(debugName || moduleName || kernel.ownName, kernel.id);
    const reason = "refusal" in kernel.probes ? kernel.probes.refusal : obstacle;
    kernel.name = name;
    kernel.indexInTrace = undefined;
    kernel.treatment = reason ? Treatment.leave : treatment;
    if (reason && treatment === Treatment.record) {
      recording.addDevice(this.calibrated ?? this.device.claims);
      recording.addSkipped(kernel.id, { kernel: name, reason });
    }
    this.hasRecorded ||= kernel.treatment !== Treatment.leave;
    return kernel.treatment;
  }

  private select(fields: FieldReader): number[] {
    const queue = fields.long();
    return fields.list(() => {
      const kernel = this.kernel(fields.word());
      kernel.queues.add(queue);
      if (this.session.selection.wants(kernel.treatment, kernel.submitted++)) return Choice.wanted;
      return kernel.queues.size > 1 ? Choice.discarded : Choice.idle;
    });
  }

  private announce(fields: FieldReader): void {
    const number = fields.word();
    const kernel = this.kernel(number);
    const { id, name, specialisation, probes } = kernel;
    if ("refusal" in probes) throw new Error("a shim launched a kernel that has no probes");
    kernel.indexInTrace ??= this.session.recording.addKernel({ id, name, specialisation, ...probes });

    const isWanted = fields.word() === Choice.wanted;
    const [plain, serialised] = [fields.word() === Treatment.time, fields.flag()];
    const [base, grid, begin, end] = [fields.triple(), fields.triple(), fields.word(), fields.word()];
    // Queues can report out of order, and what an earlier report has counted is not counted again.
    const dropped = Math.max(Number(fields.long() - kernel.droppedSoFar), 0);
    kernel.droppedSoFar += BigInt(dropped);
    const [bits, start, stop] = [fields.word(), fields.long(), fields.long()];
    const anchors = bits > 0 ? { start: String(start), end: String(stop), bits } : null;
    const facts = { kernel: kernel.indexInTrace, plain, grid, anchors, serialised, dropped };
    const streamSlots = streamWords(probes.nodes.length) / slotWords;
    this.assembler.announce({ kernel: number, streamSlots, base, grid, begin, end, isWanted, facts });
  }

  private release(position: number): void {
    for (const { launch, records, isAmbiguous } of this.assembler.release(position)) {
      if (!launch.isWanted) continue;
      const streams = records.streams.length / (launch.streamSlots * slotWords);
      const zones = records.zones.length / slotWords;
      this.session.recording.addLaunch({ ...launch.facts, ambiguous: isAmbiguous, streams, zones }, records);
    }
  }
}

function refuse(refusal: string) {
  return { code: new Uint8Array(), probes: { refusal } };
}
