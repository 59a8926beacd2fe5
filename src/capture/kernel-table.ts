/** A connection's kernels, by the numbers that its shim gives them. */
export class KernelTable<Kernel> extends Map<number, Kernel> {
  named(number: number): Kernel {
    const kernel = this.get(number);
    if (!kernel) throw new Error(`a shim named the unknown kernel ${number}`);
    return kernel;
  }
}
