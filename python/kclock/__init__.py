"""kclock reads the clock inside GPU kernels. `kclock.triton` and `kclock.numba` have its zone markers."""
