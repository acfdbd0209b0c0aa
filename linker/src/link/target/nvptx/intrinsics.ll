; Device bodies for the runtime's intrinsics.

define linkonce_odr i1 @__polykern_on_device() {
  ret i1 true
}

define linkonce_odr i32 @__polykern_thread_index() {
  %value = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %value
}

define linkonce_odr i32 @__polykern_block_size() {
  %value = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  ret i32 %value
}

define linkonce_odr i32 @__polykern_block_index() {
  %value = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  ret i32 %value
}

define linkonce_odr i32 @__polykern_block_count() {
  %value = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  ret i32 %value
}

; The host's optimiser copies barriers into branches, which `bar.red` would not survive.
define linkonce_odr i32 @__polykern_barrier_count() convergent {
  %count = call i32 asm sideeffect
    "{ .reg .pred p; setp.eq.u32 p, 0, 0; barrier.red.popc.u32 $0, 0, p; }",
    "=r,~{memory}"() convergent nounwind
  ret i32 %count
}

define linkonce_odr i32 @__polykern_barrier_at(i32 %place) convergent {
  %count = call i32 asm sideeffect
    "{ .reg .pred p; setp.eq.u32 p, 0, 0; barrier.red.popc.u32 $0, 0, p; } // place $1",
    "=r,r,~{memory}"(i32 %place) convergent nounwind
  ret i32 %count
}

define linkonce_odr void @__polykern_sleep(i32 %nanoseconds) {
  call void asm sideeffect "nanosleep.u32 $0;", "r"(i32 %nanoseconds)
    nounwind memory(inaccessiblemem: readwrite)
  ret void
}

define linkonce_odr i32 @__polykern_freeze(i32 %word) {
  %frozen = freeze i32 %word
  ret i32 %frozen
}

define linkonce_odr void @__polykern_warp_barrier(i32 %mask) convergent {
  call void asm sideeffect "bar.warp.sync $0;", "r,~{memory}"(i32 %mask) convergent nounwind
  ret void
}

define linkonce_odr i32 @__polykern_shuffle(i32 %mask, i32 %value, i32 %lane) convergent {
  %other = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask, i32 %value, i32 %lane, i32 31)
  ret i32 %other
}

define linkonce_odr i32 @__polykern_shuffle_up(i32 %mask, i32 %value, i32 %delta) convergent {
  %other = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 %mask, i32 %value, i32 %delta, i32 0)
  ret i32 %other
}

define linkonce_odr i32 @__polykern_shuffle_down(i32 %mask, i32 %value, i32 %delta) convergent {
  %other = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 %mask, i32 %value, i32 %delta, i32 31)
  ret i32 %other
}

define linkonce_odr i32 @__polykern_shuffle_xor(i32 %mask, i32 %value, i32 %bits) convergent {
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 %mask, i32 %value, i32 %bits, i32 31)
  ret i32 %other
}

define linkonce_odr i32 @__polykern_ballot(i32 %mask, i32 %value) convergent {
  %vote = icmp ne i32 %value, 0
  %lanes = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %vote)
  ret i32 %lanes
}

define linkonce_odr i32 @__polykern_match_any(i32 %mask, i32 %value) convergent {
  %lanes = call i32 @llvm.nvvm.match.any.sync.i32(i32 %mask, i32 %value)
  ret i32 %lanes
}

; In this form the driver's compiler makes all eight predicates with one instruction.
define linkonce_odr i32 @__polykern_match_byte(i32 %value) convergent {
  %lanes = call i32 asm sideeffect
    "{ .reg .pred p; .reg .b32 t, m; mov.b32 m, -1;
     and.b32 t, $1, 1; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 m, m, t;
     and.b32 t, $1, 2; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 m, m, t;
     and.b32 t, $1, 4; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 m, m, t;
     and.b32 t, $1, 8; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 m, m, t;
     and.b32 t, $1, 16; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 m, m, t;
     and.b32 t, $1, 32; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 m, m, t;
     and.b32 t, $1, 64; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 m, m, t;
     and.b32 t, $1, 128; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 m, m, t;
     mov.b32 $0, m; }",
    "=r,r"(i32 %value) convergent nounwind
  ret i32 %lanes
}

@polykern_shared = external addrspace(3) global [0 x i8], align 16

define linkonce_odr ptr @__polykern_shared_memory() {
  ret ptr addrspacecast (ptr addrspace(3) @polykern_shared to ptr)
}

define linkonce_odr i32 @__polykern_shared_bytes() {
  %bytes = call i32 asm "mov.u32 $0, %dynamic_smem_size;", "=r"() nounwind willreturn memory(none)
  ret i32 %bytes
}

define linkonce_odr float @__polykern_atomic_add_f32(ptr %to, float %value) {
  %old = atomicrmw fadd ptr %to, float %value monotonic
  ret float %old
}

define linkonce_odr double @__polykern_atomic_add_f64(ptr %to, double %value) {
  %old = atomicrmw fadd ptr %to, double %value monotonic
  ret double %old
}

define linkonce_odr void @__polykern_fence_system() {
  call void asm sideeffect "fence.sc.sys;", "~{memory}"() nounwind
  ret void
}

; Both start with `polykern_abi::WHEN_TRACED`.
define linkonce_odr void @__polykern_note_start(i64 %address) {
  call void asm sideeffect
    "// when traced: { .reg .pred p; .reg .b32 t, b; .reg .b64 now; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; or.b32 t, t, b; setp.eq.u32 p, t, 0; setp.ne.and.u64 p, $0, 0, p; @p mov.u64 now, %globaltimer; @p st.global.u64 [$0], now; }",
    "l"(i64 %address) nounwind willreturn memory(inaccessiblemem: readwrite)
  ret void
}

; The first of the lanes that arrive together writes for them all.
define linkonce_odr void @__polykern_note_end(i64 %address) {
  call void asm sideeffect
    "// when traced: { .reg .pred p; .reg .b32 a, b; .reg .b64 now; activemask.b32 a; mov.u32 b, %lanemask_lt; and.b32 a, a, b; setp.eq.u32 p, a, 0; setp.ne.and.u64 p, $0, 0, p; @p mov.u64 now, %globaltimer; @p red.global.max.u64 [$0], now; }",
    "l"(i64 %address) nounwind willreturn memory(inaccessiblemem: readwrite)
  ret void
}

define linkonce_odr void @__polykern_prefetch(ptr %address) {
  %global = addrspacecast ptr %address to ptr addrspace(1)
  call void asm sideeffect "prefetch.global.L2 [$0];", "l"(ptr addrspace(1) %global)
    nounwind willreturn memory(inaccessiblemem: readwrite)
  ret void
}

define linkonce_odr void @__polykern_exit() noreturn {
  call void asm sideeffect "exit;", "~{memory}"() nounwind
  unreachable
}
