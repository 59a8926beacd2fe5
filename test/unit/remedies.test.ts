import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { Remedies } from "../../src/doctor/remedies.ts";
import { scratch, succeed } from "../support/tools.ts";

function systemWith(files) {
  const root = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  return root;
}

const release = (text) => ({ "etc/os-release": text });
const listed = (component) => ({
  [`var/lib/apt/lists/mirror_dists_stable_${component}_binary-amd64_Packages`]: "",
});
const debian = release("VERSION_ID=12\nID=debian\n");

test.for([
  [{ ...debian, ...listed("main") }, false, "sudo apt-get install g++ libvulkan-dev"],
  [debian, true, "apt-get update && apt-get install g++ libvulkan-dev"],
  [
    release('ID="rocky"\nID_LIKE="rhel centos fedora"'),
    false,
    "sudo dnf install gcc-c++ libstdc++-static vulkan-headers",
  ],
  [release("ID=arch"), true, "pacman -S gcc vulkan-headers"],
  [release("ID=nixos"), false, null],
  [{}, false, null],
])("a command suits the system and the user: %j", ([files, isRoot, command]) => {
  expect(new Remedies(systemWith(files), isRoot).install("compiler", "vulkanHeaders")).toBe(command);
});

test("Debian is told to turn on the component that has NVIDIA's software, in either form of its sources", () => {
  const sources = {
    "etc/apt/sources.list": "deb URI stable main\n# deb URI old main\n",
    "etc/apt/sources.list.d/debian.sources": "Suites: stable\nComponents: main non-free-firmware\n",
  };
  const root = systemWith({ ...debian, ...listed("non-free-firmware"), ...sources });
  const [edit, ...rest] = new Remedies(root, true).nvidia("toolkit").split(" && ");
  expect(rest).toEqual(["apt-get update", "apt-get install nvidia-cuda-toolkit"]);
  succeed(["sh", "-c", edit.replaceAll(" /etc/", " etc/")], { cwd: root });
  expect(Object.keys(sources).map((name) => readFileSync(join(root, name), "utf8"))).toEqual([
    "deb URI stable main contrib non-free non-free-firmware\n# deb URI old main\n",
    "Suites: stable\nComponents: main contrib non-free non-free-firmware\n",
  ]);
  expect(new Remedies(systemWith({ ...debian, ...listed("non-free") }), true).nvidia("toolkit")).toBe(
    "apt-get install nvidia-cuda-toolkit",
  );
});

test("an NVIDIA GPU is found without its driver, and no other device is taken for one", () => {
  const has = (vendor, kind) =>
    new Remedies(
      systemWith({
        "sys/bus/pci/devices/0/vendor": `${vendor}\n`,
        "sys/bus/pci/devices/0/class": `${kind}\n`,
      }),
    ).hasNvidiaGpu();
  expect([has("0x10de", "0x030200"), has("0x10de", "0x040300"), has("0x1002", "0x030000")]).toEqual([
    true,
    false,
    false,
  ]);
});
