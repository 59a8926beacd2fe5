/** Has the driver compile PTX, and takes the cubin from its linker. */

import { KclockError } from "../../base/diagnostic.js";
import { bytesAt, call, constants, errorName, must, withAddress } from "./api.js";
import { upToNul, useDevice } from "./device.js";

export interface LinkJob {
  readonly key: string;
  readonly ptx: Uint8Array;
  readonly options: readonly (readonly [name: number, value: number])[];
}

/** The log has a few lines for each function, and a library has thousands with long names. */
const logBytes = 1 << 23;

export function link({ key, ptx, options }: LinkJob): { cubin: Uint8Array; log: string } {
  useDevice(key);
  return withAddress(new Uint8Array(2 * logBytes), (address, logs) => {
    const all = [
      ...options,
      [constants.CU_JIT_LOG_VERBOSE, 1],
      [constants.CU_JIT_INFO_LOG_BUFFER, address],
      [constants.CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, logBytes],
      [constants.CU_JIT_ERROR_LOG_BUFFER, address + BigInt(logBytes)],
      [constants.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, logBytes],
    ] as const;
    const names = Int32Array.from(all, ([name]) => name);
    const values = BigUint64Array.from(all, ([, value]) => BigInt(value));
    // The driver writes to the values for as long as it links.
    return withAddress(new Uint8Array(values.buffer), (valuesAt) => {
      const created = Buffer.alloc(8);
      must("cuLinkCreate_v2", names.length, names, valuesAt, created);
      const state = created.readBigUInt64LE();
      const [text, cubin, size] = [Buffer.concat([ptx, Buffer.of(0)]), Buffer.alloc(8), Buffer.alloc(8)];
      const status =
        call(
          "cuLinkAddData_v2",
          state,
          constants.CU_JIT_INPUT_PTX,
          text,
          text.length,
          "PTX",
          0,
          null,
          null,
        ) || call("cuLinkComplete", state, cubin, size);
      if (status === 0) return { cubin: bytesAt(cubin, Number(size.readBigUInt64LE())), log: upToNul(logs) };
      const output = upToNul(logs.subarray(logBytes));
      throw new KclockError({ code: "driver-refused", message: errorName(status), output });
    });
  });
}
