; Forms that editing by lines would get wrong: call i64 @clock_read_device()

@text = constant [33 x i8] c"; call i64 @clock_read_device() {"

declare i64 @"\01clock_read_device"() readnone
declare i64 @"_Z20\5F_spirv_ReadClockKHRi"(i32)
declare i64 @llvm.x86.rdtsc()
declare i32 @personality(...)
declare i64 @clock_read_work_group()
declare i64 @_Z17clock_read_devicei(i32)

define i64 @clock_read_sub_group() { ret i64 7 }

define i64 @"one line"() #0 { %"a b" = tail call i64 @"\01clock_read_device"() readnone ret i64 %"a b" }

define i64 @numbered(i64 %kclock.0) {
  call <2 x i32> @clock_read_hilo_device() ; takes the number 1
  %2 = call i64
      @"_Z20\5F_spirv_ReadClockKHRi"(   ; a comment in the middle
        i32 noundef 3)
      #0, !note !{!"a, b"}
  br label %call
call:
  %3 = call i64 @clock_read_sub_group()
  %4 = call i64 @_Z17clock_read_devicei(i32 1)
  %5 = bitcast <2 x i32> %1 to i64
  %6 = sub i64 %2, %5
  ret i64 %6
}

define i64 @invoking() personality i32 (...)* @personality {
  %reading = invoke i64 @clock_read_work_group() #0
          to label %done unwind label %thrown
done:
  ret i64 %reading
thrown:
  %exception = landingpad { i8*, i32 } cleanup
  resume { i8*, i32 } %exception
}

define i64 @untouched() #0 { ret i64 0 }

declare <2 x i32> @clock_read_hilo_device()

attributes #0 = { readnone }
