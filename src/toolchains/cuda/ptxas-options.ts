/** The options with which a module's producer ran ptxas. */

/** Those that shape the code, by their short names. Any other could write files, or change what ptxas prints. */
const valued = new Map([
  ["O", "opt-level"],
  ["Ofc", "Ofast-compile"],
  ["maxrregcount", "maxrregcount"],
  ["maxntid", "maxntid"],
  ["minnctapersm", "minnctapersm"],
  ["regUsageLevel", "register-usage-level"],
  ["fmad", "fmad"],
  ["dlcm", "def-load-cache"],
  ["dscm", "def-store-cache"],
  ["flcm", "force-load-cache"],
  ["fscm", "force-store-cache"],
  ["allow-expensive-optimizations", "allow-expensive-optimizations"],
]);
const switches = new Map([
  ["g", "device-debug"],
  ["lineinfo", "generate-line-info"],
  ["c", "compile-only"],
  ["no-bb-merge", "dont-merge-basicblocks"],
  ["ret-end", "return-at-end"],
  ["disable-optimizer-consts", "disable-optimizer-constants"],
]);

const longName = (table: Map<string, string>, name: string) =>
  table.get(name) ?? [...table.values()].find((long) => long === name);

/** Each as `--name` or `--name=value`, in its long spelling. */
export function parsePtxasOptions(commandLine: string): string[] {
  const words = commandLine.replace(/(?<=^|\s)-O(?=\d)/g, "-O=").split(/\s+/);
  return words.flatMap((word, index) => {
    const [, name = "", attached] = /^--?([\w-]+)(?:=(.*))?$/.exec(word) ?? [];
    const [flag, option] = [longName(switches, name), longName(valued, name)];
    const value = attached ?? words[index + 1] ?? "";
    if (flag) return `--${flag}`;
    return option && /^\w[\w,]*$/.test(value) ? `--${option}=${value}` : [];
  });
}

export const changesCaching = (option: string) => /^--[\w-]+-cache=/.test(option);
