/** Runs a compiler. A few lines of macros or includes can make a preprocessor go on without end, so one is watched. */

import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { type Limit, limits, pastLimit } from "./limits.js";
import { helperOptions } from "./signals.js";

export interface ToolOptions {
  readonly input?: Uint8Array;
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  /** It is held to the limits of memory, time and output. Assemblers may rightly take gigabytes and hours. */
  readonly isPreprocessor?: boolean;
}

export interface Outcome {
  readonly succeeded: boolean;
  readonly output: Buffer;
  readonly messages: string;
  /** Why it could not be started. */
  readonly error?: Error;
}

const watchMs = 100;

export function runTool(
  program: string,
  args: readonly string[],
  options: ToolOptions = {},
): Promise<Outcome> {
  const { input, isPreprocessor = false, ...where } = options;
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { ...where, ...helperOptions() });
    const hold = (limit: Limit, amount: number) => {
      if (!isPreprocessor || amount <= limit.most) return;
      child.kill("SIGKILL");
      reject(pastLimit(limit));
    };
    const [output, messages] = [child.stdout, child.stderr].map((stream) => {
      const chunks: Buffer[] = [];
      let bytes = 0;
      stream.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        bytes += chunk.length;
        hold(limits.sourceBytes, bytes);
      });
      return chunks;
    });
    let watchedMs = 0;
    const watch = setInterval(async () => {
      watchedMs += watchMs;
      hold(limits.compilerSeconds, watchedMs / 1000);
      if (isPreprocessor) hold(limits.compilerBytes, await residentBytes(child.pid));
    }, watchMs);
    const end = (succeeded: boolean, error?: Error) => {
      clearInterval(watch);
      resolve({
        succeeded,
        error,
        output: Buffer.concat(output),
        messages: Buffer.concat(messages).toString(),
      });
    };
    // If it stops reading, its status tells why.
    child.stdin.on("error", () => {}).end(input);
    child.on("error", (error) => end(false, error)).on("close", (status) => end(status === 0));
  });
}

/** Nothing once the process has ended. */
async function residentBytes(pid: number | undefined): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, "utf8").catch(() => "");
  return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0);
}

/** All that it printed, or why it printed nothing. */
export const wordsOf = ({ output, messages, error }: Outcome) =>
  output.toString() + messages || (error?.message ?? "it failed without a word");
