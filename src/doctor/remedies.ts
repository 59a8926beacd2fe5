/** The commands that install what `doctor` finds missing, as this system and this user would type them. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** A CPU's driver serves where there is no GPU. Fedora's g++ lacks the static C++ library that shims link. */
const packages = {
  compiler: { apt: "g++", dnf: "gcc-c++ libstdc++-static", pacman: "gcc" },
  vulkanHeaders: { apt: "libvulkan-dev", dnf: "vulkan-headers", pacman: "vulkan-headers" },
  vulkanDriver: {
    apt: "mesa-vulkan-drivers",
    dnf: "mesa-vulkan-drivers",
    pacman: "vulkan-swrast vulkan-icd-loader",
  },
  openclHeaders: { apt: "opencl-c-headers", dnf: "opencl-headers", pacman: "opencl-headers" },
  openclDriver: { apt: "pocl-opencl-icd ocl-icd-libopencl1", dnf: "pocl ocl-icd", pacman: "pocl ocl-icd" },
  glslang: { apt: "glslang-tools", dnf: "glslang", pacman: "glslang" },
  clang: { apt: "clang", dnf: "clang", pacman: "clang" },
};

export type Installable = keyof typeof packages;

const installs = { apt: "apt-get install", dnf: "dnf install", pacman: "pacman -S" };

export class Remedies {
  private readonly ids: readonly string[];
  private readonly sudo: string;

  /** `root` is where the system's `etc`, `var` and `sys` are. */
  constructor(
    private readonly root = "/",
    isRoot = process.geteuid?.() === 0,
  ) {
    const values = [...this.read("etc/os-release").matchAll(/^ID(?:_LIKE)?=["']?([^"'\n]*)/gm)];
    this.ids = values.flatMap(([, words]) => words.split(" "));
    this.sudo = isRoot ? "" : "sudo ";
  }

  /** Null on a system whose packages we do not know. */
  install(...wanted: Installable[]): string | null {
    const { manager } = this;
    return manager ? this.installing(manager, wanted.map((what) => packages[what][manager]).join(" ")) : null;
  }

  /** By PCI's numbers for NVIDIA and for display controllers. */
  hasNvidiaGpu(): boolean {
    const devices = "sys/bus/pci/devices";
    const has = (name: string, file: string, text: string) =>
      this.read(join(devices, name, file)).startsWith(text);
    return this.list(devices).some((name) => has(name, "vendor", "0x10de") && has(name, "class", "0x03"));
  }

  /** Null where only NVIDIA's own repository has it. */
  nvidia(what: "driver" | "toolkit"): string | null {
    const isDriver = what === "driver";
    if (this.manager === "pacman")
      return this.installing("pacman", isDriver ? "nvidia-open nvidia-utils" : "cuda");
    if (this.manager !== "apt") return null;
    if (this.ids.includes("ubuntu"))
      return isDriver ? `${this.sudo}ubuntu-drivers install` : this.installing("apt", "nvidia-cuda-toolkit");
    const headers = "linux-headers-$(dpkg --print-architecture)";
    const names = isDriver ? `${headers} nvidia-driver libcuda1` : "nvidia-cuda-toolkit";
    if (this.aptLists.some((name) => name.includes("_non-free_"))) return this.installing("apt", names);
    // Debian keeps NVIDIA's software in components that are off by default.
    const files = ["etc/apt/sources.list", "etc/apt/sources.list.d/debian.sources"]
      .filter((file) => existsSync(join(this.root, file)))
      .map((file) => `/${file}`);
    if (files.length === 0) return null;
    const edit = "/^(deb |Components:)/s/ main( .*)?$/ main contrib non-free non-free-firmware/";
    return `${this.sudo}sed -i -E '${edit}' ${files.join(" ")} && ${this.installing("apt", names, true)}`;
  }

  private get manager(): keyof typeof installs | undefined {
    const { ids } = this;
    if (ids.includes("debian") || ids.includes("ubuntu")) return "apt";
    if (ids.includes("fedora") || ids.includes("rhel")) return "dnf";
    return ids.includes("arch") ? "pacman" : undefined;
  }

  /** Container images come without any. */
  private get aptLists(): string[] {
    return this.list("var/lib/apt/lists").filter((name) => name.includes("_Packages"));
  }

  private installing(manager: keyof typeof installs, names: string, hasNewSources = false): string {
    const mustUpdate = manager === "apt" && (hasNewSources || this.aptLists.length === 0);
    return `${mustUpdate ? `${this.sudo}apt-get update && ` : ""}${this.sudo}${installs[manager]} ${names}`;
  }

  private read(file: string): string {
    const path = join(this.root, file);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  private list(directory: string): string[] {
    const path = join(this.root, directory);
    return existsSync(path) ? readdirSync(path) : [];
  }
}
