; A kernel that reads two clocks by their OpenCL names, for no processor in particular.
;
;   kclock check stopwatch.ll --target gfx1100
;   kclock lower stopwatch.ll --target gfx1100 -o lowered.ll

declare spir_func i64 @_Z17clock_read_devicev()
declare spir_func i64 @_Z20clock_read_sub_groupv()

define spir_kernel void @stopwatch(ptr addrspace(1) %when, ptr addrspace(1) %ticks) {
  %begin = call spir_func i64 @_Z20clock_read_sub_groupv()
  %now = call spir_func i64 @_Z17clock_read_devicev()
  store i64 %now, ptr addrspace(1) %when
  %end = call spir_func i64 @_Z20clock_read_sub_groupv()
  %elapsed = sub i64 %end, %begin
  store i64 %elapsed, ptr addrspace(1) %ticks
  ret void
}
