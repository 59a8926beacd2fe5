/** The `KC_SESSION`s of one recording. */

import { packageVersion } from "../../../base/files.js";
import { headerInterface } from "../../../records/header-buffer.js";
import type { Connection } from "../../channel/handlers.js";
import type { Session, SessionOrders } from "../../channel/messages/header.js";
import type { CaptureState } from "../../state.js";
import { syclRemedy } from "../sycl.js";
import { SessionConnection } from "./connection.js";
import { surveyedDeviceOf } from "./device.js";

export class HeaderSessions {
  private seriesCount = 0;
  private deviceCount = 0;

  constructor(private readonly state: CaptureState) {}

  /** Without a connection, the session records nothing. */
  connect({ headerInterface: theirs, version, device }: Session): Connection<SessionOrders> | undefined {
    if (!this.checkVersion(theirs, version) || !device) return undefined;
    const surveyed = surveyedDeviceOf(device);
    if (surveyed.device.api !== "host") this.deviceCount++;
    if (surveyed.cycleBits > 0)
      return new SessionConnection(this.state, surveyed, device.directory, () => this.seriesCount++);
    const { api, name } = surveyed.device;
    const cause =
      api === "sycl"
        ? `kclock edits SYCL's kernels only on OpenCL; ${syclRemedy}`
        : "the file with KC_SESSION has no code that runs there and reads a clock";
    const message = `zones cannot be recorded on ${name}: ${cause}`;
    this.state.recording.addNote({ code: "session-failed", message });
    return undefined;
  }

  /** Shims leave the header's kernels alone, so without a session nobody has recorded them. */
  finish(): void {
    if (this.state.seen.headerDevices.size <= this.deviceCount) return;
    const message =
      "kernels with KC_KERNEL ran on a device without a session, and were not recorded; " +
      "call KC_SESSION first for each device, in a file that is compiled for the device, or build with -DKC_DISABLE";
    this.state.recording.addNote({ code: "no-session", message });
  }

  private checkVersion(theirs: number, version: string): boolean {
    const fits = theirs === headerInterface;
    if (fits && version === packageVersion()) return true;
    const message =
      `the program was built with the header of kclock ${version}, and this is kclock ${packageVersion()}; ` +
      `${fits ? "its zones are recorded all the same" : "its zones cannot be recorded"}. ` +
      "Build it again with the flag that this `kclock flags` prints";
    this.state.recording.addNote({ code: "header-version", message });
    return fits;
  }
}
