; Every spelling of a clock read, each once, and then both result types with a parameter as the scope.

target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
target triple = "spir64-unknown-unknown"

define spir_kernel void @spellings(i64 addrspace(1)* %out, i32 %scope) {
  %a = call spir_func i64 @_Z17clock_read_devicev()
  %b = call spir_func i64 @_Z21clock_read_work_groupv()
  %c = call spir_func i64 @_Z20clock_read_sub_groupv()
  %d = call spir_func <2 x i32> @_Z22clock_read_hilo_devicev()
  %e = call spir_func <2 x i32> @_Z26clock_read_hilo_work_groupv()
  %f = call spir_func <2 x i32> @_Z25clock_read_hilo_sub_groupv()
  %g = call spir_func i64 @clock_read_device()
  %h = call spir_func i64 @_Z20__spirv_ReadClockKHRImET_j(i32 2)
  %i = call spir_func i64 @_Z20__spirv_ReadClockKHRIyET_i(i32 3)
  %j = call spir_func <2 x i32> @_Z20__spirv_ReadClockKHRIDv2_jET_j(i32 1)
  %k = call spir_func i64 @_Z20__spirv_ReadClockKHRi(i32 2)
  %l = call spir_func i64 @__spirv_ReadClockKHR(i32 3)
  %m = call spir_func i64 @_Z27__spirv_ReadClockKHR_Rulongi(i32 %scope)
  %n = call spir_func <2 x i32> @_Z27__spirv_ReadClockKHR_Ruint2i(i32 %scope)
  %n.whole = bitcast <2 x i32> %n to i64
  %second = getelementptr i64, i64 addrspace(1)* %out, i64 1
  %third = getelementptr i64, i64 addrspace(1)* %out, i64 2
  store i64 %a, i64 addrspace(1)* %out
  store i64 %m, i64 addrspace(1)* %second
  store i64 %n.whole, i64 addrspace(1)* %third
  ret void
}

declare spir_func i64 @_Z17clock_read_devicev()
declare spir_func i64 @_Z21clock_read_work_groupv()
declare spir_func i64 @_Z20clock_read_sub_groupv()
declare spir_func <2 x i32> @_Z22clock_read_hilo_devicev()
declare spir_func <2 x i32> @_Z26clock_read_hilo_work_groupv()
declare spir_func <2 x i32> @_Z25clock_read_hilo_sub_groupv()
declare spir_func i64 @clock_read_device()
declare spir_func i64 @_Z20__spirv_ReadClockKHRImET_j(i32)
declare spir_func i64 @_Z20__spirv_ReadClockKHRIyET_i(i32)
declare spir_func <2 x i32> @_Z20__spirv_ReadClockKHRIDv2_jET_j(i32)
declare spir_func i64 @_Z20__spirv_ReadClockKHRi(i32)
declare spir_func i64 @__spirv_ReadClockKHR(i32)
declare spir_func i64 @_Z27__spirv_ReadClockKHR_Rulongi(i32)
declare spir_func <2 x i32> @_Z27__spirv_ReadClockKHR_Ruint2i(i32) nounwind readnone

!opencl.ocl.version = !{!0}
!0 = !{i32 2, i32 0}
