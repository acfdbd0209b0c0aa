; PASS: batches, llvm(always-inline)
; Checks of `at - 1`, `at` and `at + 2`, in three forms, become one comparison. Another limit keeps
; its own, and so does a check that is passed if either of two conditions holds.
; RUN-OUTPUT: passes(0, 9, 9) = 0
; RUN-OUTPUT: passes(1, 9, 9) = 1
; RUN-OUTPUT: passes(6, 9, 9) = 1
; RUN-OUTPUT: passes(7, 9, 9) = 0
; RUN-OUTPUT: passes(-1, 9, 9) = 0
; RUN-OUTPUT: passes(1, 4, 9) = 1
; RUN-OUTPUT: passes(1, 3, 9) = 0
; RUN-OUTPUT: passes(1, 2, 9) = 0
; RUN-OUTPUT: passes(1, 0, 9) = 0
; RUN-OUTPUT: passes(5, 9, 5) = 0
; RUN-OUTPUT: passes(5, 9, 6) = 1
; RUN-OUTPUT: passes(30, 99, 40) = 0
; RUN-OUTPUT: passes(30, 99, 60) = 1

define internal void @item(ptr %kernel, ptr %place) noinline {
  %extent = load i64, ptr %kernel
  %second = getelementptr i64, ptr %kernel, i64 1
  %other = load i64, ptr %second
  %at = load i64, ptr %place
  %before = add i64 %at, -1
  %after = add i64 %at, 2
  %has_before = icmp ult i64 %before, %extent
  %has_own = icmp ugt i64 %extent, %at
  %has_both = select i1 %has_before, i1 %has_own, i1 false
  br i1 %has_both, label %next, label %fail
next:
  %lacks_after = icmp uge i64 %after, %extent
  %lacks_other = icmp ule i64 %other, %at
  %lacks_one = or i1 %lacks_after, %lacks_other
  br i1 %lacks_one, label %fail, label %last
last:
  %is_small = icmp ult i64 %at, 20
  %is_large = icmp ugt i64 %other, 50
  %is_either = or i1 %is_small, %is_large
  br i1 %is_either, label %end, label %fail
end:
  ret void
fail:
  call void @fail()
  unreachable
}

define i64 @passes(i64 %at, i64 %extent, i64 %other) {
  %kernel = alloca [2 x i64]
  %place = alloca i64
  %second = getelementptr i64, ptr %kernel, i64 1
  store i64 %extent, ptr %kernel
  store i64 %other, ptr %second
  store i64 %at, ptr %place
  %can = call i1 @__polykern_can_batch(ptr @item)
  %passes = call i1 @__polykern_passes_checks(ptr @item, ptr %kernel, ptr %place)
  %both = and i1 %can, %passes
  %wide = zext i1 %both to i64
  ret i64 %wide
}

declare i1 @__polykern_can_batch(ptr)
declare i1 @__polykern_passes_checks(ptr, ptr, ptr)
declare void @fail()
