target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.ptx.read.tid.x() readnone
declare i32 @llvm.ptx.read.clock()
declare void @llvm.ptx.bar.sync(i32)
; Function Attrs: readnone
define i32 @inner(ptr %out) unnamed_addr #0 {
  %x = tail call i32 @llvm.ptx.read.tid.x() #0, !dbg !1
  call void @llvm.ptx.bar.sync(i32 0) [ "tag"() ]
  %t = call i32 @llvm.ptx.read.clock()
  ret i32 %x
  uselistorder i32 %x, { 1, 0 }
}
define cc 91 void @outer() {
  call i32 (ptr) @inner(ptr null) memory(none)
  call i64 @llvm.readcyclecounter()
  ret void
}
attributes #0 = { nounwind readnone "target-features"="+wavefrontsize64" }
!1 = !{}
^0 = module: (path: "", hash: (0, 0, 0, 0, 0))
