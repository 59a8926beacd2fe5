/** A shim's connection in the second run of `--measure-overhead`: nothing gets probes, and launches are only timed. */

import type { Backend, ShimDevice, ShimKernel } from "./backend.js";
import { KernelTable, readDevice, readKernel, readLaunch, readSelect, readUse } from "./messages.js";
import type { LaunchLog, Overhead } from "./overhead.js";
import { Choice, type Field, type FieldReader, MessageKind, Treatment } from "./protocol.js";
import type { Selection } from "./selection.js";
import type { Link } from "./server.js";

/** A shim without a ring records nothing, not even times. */
const smallestRing = 4;

export class PlainLink implements Link {
  private readonly device: ShimDevice;
  private readonly kernels = new KernelTable<
    Pick<ShimKernel, "id" | "name"> & { log?: LaunchLog | undefined }
  >();

  constructor(
    backends: readonly Backend[],
    private readonly selection: Selection,
    private readonly overhead: Overhead,
    fields: FieldReader,
  ) {
    this.device = readDevice(fields, backends);
  }

  async handle(kind: number, fields: FieldReader): Promise<Field[] | undefined> {
    switch (kind) {
      case MessageKind.device:
        return [this.device.refusal ? 0 : smallestRing, Number(this.selection.countsLaunches)];
      case MessageKind.program:
        return (await this.device.addProgram?.(fields, undefined)) ?? [];
      case MessageKind.kernel: {
        const { number, source } = readKernel(fields, this.device);
        this.kernels.set(number, { id: source.id, name: source.name });
        return [new Uint8Array()];
      }
      case MessageKind.use: {
        const { number, obstacle, givenName } = readUse(fields);
        const kernel = this.kernels.named(number);
        // The very kernels that were recorded, so that `-s` and `-c` count the same launches.
        kernel.log = this.overhead.findLog(this.device.claims, kernel.id, givenName || kernel.name);
        return [kernel.log && !obstacle ? Treatment.observe : Treatment.leave];
      }
      case MessageKind.select:
        return readSelect(fields).numbers.map(() =>
          this.selection.takesNext() ? Choice.wanted : Choice.idle,
        );
      case MessageKind.launch: {
        const { number, ...launch } = readLaunch(fields);
        this.kernels.named(number).log?.addPlain(launch);
        return undefined;
      }
      default:
        return undefined;
    }
  }
}
