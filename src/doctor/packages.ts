/** The commands that install what `doctor` finds missing. */

import { existsSync } from "node:fs";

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

/** Container images come without apt's lists. */
const steps = { apt: ["apt-get update", "apt-get install"], dnf: ["dnf install"], pacman: ["pacman -S"] };

/** Null on a system with another package manager. */
export function installCommand(wanted: readonly Installable[]): string | null {
  const manager = (["apt", "dnf", "pacman"] as const).find((name) => existsSync(`/usr/bin/${name}`));
  if (!manager) return null;
  const sudo = process.geteuid?.() === 0 ? "" : "sudo ";
  const names = wanted.map((what) => packages[what][manager]);
  return [steps[manager].map((step) => sudo + step).join(" && "), ...names].join(" ");
}
