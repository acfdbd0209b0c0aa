; PASS: read-only
; A barrier or a shuffle writes nothing itself. Assembly of another kind may, and so may a function
; that has a barrier.
; CHECK: define void @kernel_reduce
; CHECK: %x = load i32, ptr %in...!invariant.load
; CHECK-NOT: invariant.load

define void @kernel_reduce(ptr %params) {
  call void @__polykern_arguments_are_disjoint(i64 0)
  %second = getelementptr i8, ptr %params, i64 8
  %in = load ptr, ptr %params
  %out = load ptr, ptr %second
  %x = load i32, ptr %in
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 1, i32 31)
  store i32 %other, ptr %out
  call void asm sideeffect "bar.sync 0;", "~{memory}"() convergent
  %neighbour = getelementptr i8, ptr %out, i64 4
  %y = load i32, ptr %neighbour
  store i32 %y, ptr %out
  ret void
}

define void @kernel_fence(ptr %params) {
  call void @__polykern_arguments_are_disjoint(i64 0)
  %in = load ptr, ptr %params
  %x = load i32, ptr %in
  call void asm sideeffect "fence.sc.sys;", "~{memory}"()
  ret void
}

define void @kernel_call(ptr %params) {
  call void @__polykern_arguments_are_disjoint(i64 0)
  %in = load ptr, ptr %params
  %x = load i32, ptr %in
  call void @unknown(i32 %x) convergent
  ret void
}

declare void @unknown(i32) convergent
declare i32 @llvm.nvvm.shfl.sync.bfly.i32(i32, i32, i32, i32)
declare void @__polykern_arguments_are_disjoint(i64)
