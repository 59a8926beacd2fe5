/**
 * Turns the buffers of `records/launch-buffer.ts` into launches. The layer sends one whole buffer after another.
 *
 * Their zones have all the bits of the clock, and a trace gives them one word. So a launch with a long stream is
 * counted in larger units.
 */

import { plural } from "../../../base/quantities.js";
import { highTotalAt, shiftUnit } from "../../../records/launch-buffer.js";
import {
  cycleShiftFor,
  kindOf,
  RecordKind,
  recordSlots,
  Stream,
  slotWords,
  tagOf,
  Zone,
} from "../../../records/layout.js";
import type { Loss } from "../../channel/losses.js";
import type { Extent, Sorted, Sorter, Submission } from "../../launches/sorter.js";
import { Words } from "../../launches/words.js";

/** More than a day. Such a life is a step back, or the sign of a stream that moved to another unit. */
const implausibleCycles = 2 ** 48;

const lifeAt = (words: Uint32Array, at: number) =>
  words[at + Stream.cycles + 1] * 2 ** 32 + words[at + Stream.cycles];

/** The layer cannot wrap a bare kernel's work-groups. PoCL's JIT, for one, loads kernels without `dlsym`. */
const describeUntimed = (count: number) =>
  `kclock could not time the work-groups of ${plural(count, "launch", "launches")}; ` +
  "on PoCL, it needs executable memory and a local device, and after version 7.1 you must set POCL_CPU_JIT=0";

export class BufferSorter<Launch extends Extent> implements Sorter<Launch> {
  readonly unmatched = 0;
  readonly atRisk = "launches that it had not waited for, and on a GPU its last few,";
  private pending: Pick<Sorted<Launch>, "launch" | "submittedAt"> | undefined;
  private untimed = 0;
  private readonly buffer = new Words();
  private readonly streams = new Words();
  private readonly zones = new Words();

  get waiting(): number {
    return this.pending ? 1 : 0;
  }

  get losses(): Loss[] {
    return [{ count: this.untimed, words: describeUntimed }];
  }

  announce(launch: Launch, { submittedAt }: Submission): void {
    this.pending = { launch, submittedAt };
    this.buffer.length = 0;
  }

  receive(_position: number, slots: Uint8Array): void {
    const at = this.buffer.length;
    this.buffer.resize(at + slots.length / 4);
    new Uint8Array(this.buffer.all.buffer).set(slots, 4 * at);
  }

  *release(): Generator<Sorted<Launch>> {
    const { pending, streams, zones } = this;
    if (!pending) return;
    this.pending = undefined;
    if (!pending.launch.plain && this.buffer.length === 0) this.untimed++;
    const stride = pending.launch.streamSlots * slotWords;
    const cycleShift = stride > Stream.id ? cycleShiftFor(this.longestLife()) : 0;
    streams.length = zones.length = 0;
    this.scan((at, kind) => {
      if (kind === RecordKind.stream) this.takeStream(at, stride, 2 ** cycleShift);
      else this.takeZone(at, 2 ** cycleShift);
    });
    const records = { streams: streams.view(), zones: zones.view() };
    yield { ...pending, records, isAmbiguous: false, ...(cycleShift > 0 && { found: { cycleShift } }) };
  }

  private longestLife(): number {
    let longest = 1;
    this.scan((at, kind) => {
      const life = kind === RecordKind.stream ? lifeAt(this.buffer.all, at) : 0;
      if (life > longest && life < implausibleCycles) longest = life;
    });
    return longest;
  }

  private takeStream(at: number, stride: number, unit: number): void {
    const wide = this.buffer.all;
    const to = this.streams.length;
    this.streams.copy(wide, at, stride);
    const narrow = this.streams.all;
    narrow[to + Stream.tag] = tagOf(RecordKind.stream, 0, stride / slotWords);
    if (unit === 1) return;
    const life = Math.round(lifeAt(wide, at) / unit);
    narrow.set([life, life / 2 ** 32], to + Stream.cycles);
    for (let node = 0, count = Stream.counters; count + 1 < stride; node++, count += 2) {
      // Padding has no count, and no high word either.
      if (wide[at + count] === 0) continue;
      const high = wide[at + highTotalAt(recordSlots(wide[at]), node)];
      narrow[to + count + 1] = Math.round((high * 2 ** 32 + wide[at + count + 1]) / unit);
    }
  }

  private takeZone(at: number, unit: number): void {
    const to = this.zones.length;
    this.zones.copy(this.buffer.all, at, Zone.words);
    const { all } = this.zones;
    const scale = 2 ** Math.floor(all[to + Zone.tag] / shiftUnit) / unit;
    all[to + Zone.tag] %= shiftUnit;
    all[to + Zone.begin] = Math.round(all[to + Zone.begin] * scale);
    all[to + Zone.end] = Math.round(all[to + Zone.end] * scale);
  }

  /** A claim that ran past the limit, or was not used up, has left its slots free. */
  private scan(visit: (at: number, kind: number) => void): void {
    const { all, length } = this.buffer;
    for (let at = 0, next = 0; at < length; at = next) {
      next = at + recordSlots(all[at]) * slotWords;
      if (kindOf(all[at]) !== RecordKind.free && next <= length) visit(at, kindOf(all[at]));
    }
  }
}
