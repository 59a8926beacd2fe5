import { expect, test } from "vitest";
import { shortKernelName } from "../../src/languages/common/kernel-names.ts";

test.for([
  ["vector_add", "vector_add"],
  ["_Zebra", "_Zebra"],
  ["_Z4stepjj", "step"],
  // Numba notes its options in tags.
  ["_ZN8__main__5casesB2v1B8cw51cXTLEx", "__main__::cases"],
  ["_ZTS4FillIjLi3EE", "Fill<unsigned int, 3>"],
  ["_ZTSZ4mainEUlN4sycl3_V12idILi1EEEE_", "main::lambda(id<1>)"],
  ["_ZTSZ4mainEUlvE0_", "main::lambda()#2"],
  ["_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E6reduce", "reduce"],
  [
    "_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE0_clES2_EUlNS0_7nd_itemILi2EEEE_",
    "main::submit#2::lambda(nd_item<2>)",
  ],
  ["_ZTSZ4mainE3$_0", "main::$_0"],
  [
    "_ZTSN7library30an_extremely_long_namespace_no30an_extremely_long_namespace_no4ScanE",
    "library::...::Scan",
  ],
  ["_ZTSZ4sortIfEvPT_E6kernel", "sort<float>::kernel"],
  [
    "_ZTSN4sycl3_V16detail18RoundedRangeKernelINS0_4itemILi1ELb1EEELi1E4FillIjLi3EEEE",
    "Fill<unsigned int, 3>",
  ],
  ["_ZTSN4sycl3_V16detail19__pf_kernel_wrapperIZ4mainE4blurEE", "blur"],
  ["_ZTSN12_GLOBAL__N_14ScanE", "Scan"],
  ["_Z18__sycl_kernel_iotaPf", "iota"],
  ["_ZZ4mainENKUlN4sycl3_V12idILi1EEEE_clES2_", "main::lambda(id<1>)"],
  ["_ZNK6MatrixltERKS_", "Matrix::operator<"],
  ["_ZNK4FillIjLi3EEclEi", "Fill<unsigned int, 3>::operator()"],
  [
    "_ZTS4GemmI4TileI22AnExtremelyLongPolicyA22AnExtremelyLongPolicyB22AnExtremelyLongPolicyCEfE",
    "Gemm<Tile<...>, float>",
  ],
])("%s is called %s", ([symbol, name]) => {
  expect(shortKernelName(symbol)).toBe(name);
});
