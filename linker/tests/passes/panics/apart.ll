; PASS: panics-apart
; Each check gets its own call, with its own numbers, even through a block between. A call that
; returns stays joined.
; CHECK: define i64 @f
; CHECK-NOT: phi
; CHECK: @raise(i64 %a, i64 1)
; CHECK-NOT: phi
; CHECK: define i64 @g
; CHECK: %which = phi
; RUN: f(1, 2) = 3
; RUN: f(10, 2) = panic
; RUN: f(1, 10) = panic
; RUN: f(9, 9) = panic
; RUN: g(0) = 5

define i64 @f(i64 %a, i64 %b) {
first:
  %a_fits = icmp ult i64 %a, 10
  br i1 %a_fits, label %second, label %report
second:
  %b_fits = icmp ult i64 %b, 10
  br i1 %b_fits, label %third, label %between
third:
  %sum = add i64 %a, %b
  %sum_fits = icmp ult i64 %sum, 10
  br i1 %sum_fits, label %end, label %between
end:
  ret i64 %sum
between:
  %late = phi i64 [%b, %second], [%sum, %third]
  br label %report
report:
  %index = phi i64 [%a, %first], [%late, %between]
  %line = phi i64 [1, %first], [2, %between]
  call void @raise(i64 %index, i64 %line)
  unreachable
}

define i64 @g(i64 %a) {
first:
  %is_zero = icmp eq i64 %a, 0
  br i1 %is_zero, label %other, label %both
other:
  br label %both
both:
  %which = phi i64 [%a, %first], [2, %other]
  %sum = call i64 @f(i64 %which, i64 3)
  ret i64 %sum
}

define void @raise(i64 %index, i64 %line) noreturn {
  call void @fail()
  unreachable
}

declare void @fail()
