; PASS: spaces, panics-apart
; The casts that tell the back end where a pointer leads stay, though they cancel out.
; CHECK: define internal i64 @read
; CHECK: addrspacecast ptr %at to ptr addrspace(1)
; CHECK: addrspacecast ptr addrspace(1) ... to ptr
; CHECK-NOT: phi
; CHECK-NOT: load i64, ptr %at
; CHECK: @raise(i64 %b)

define i64 @kernel(ptr %param, i64 %a, i64 %b) {
  %buffer = load ptr, ptr %param
  %value = call i64 @read(ptr %buffer, i64 %a, i64 %b)
  ret i64 %value
}

define internal i64 @read(ptr %at, i64 %a, i64 %b) {
first:
  %value = load i64, ptr %at
  %a_fits = icmp ult i64 %a, %value
  br i1 %a_fits, label %second, label %report
second:
  %b_fits = icmp ult i64 %b, %value
  br i1 %b_fits, label %end, label %report
end:
  ret i64 %value
report:
  %index = phi i64 [%a, %first], [%b, %second]
  call void @raise(i64 %index)
  unreachable
}

define void @raise(i64 %index) noreturn {
  call void @fail()
  unreachable
}

declare void @fail()
