// Programmatic dependent launch, which needs sm_90.
#pragma once

#include "harness.cuh"

// An EARLY kernel may start before the one ahead of it has ended, and calls this first.
template <bool EARLY> __device__ void wait_if() {
#if __CUDA_ARCH__ >= 900
  if (EARLY) cudaGridDependencySynchronize();
#endif
}

template <bool EARLY, class Kernel, class... Arguments>
void launch(Kernel kernel, dim3 grid, dim3 block, cudaStream_t stream, Arguments... arguments) {
  if constexpr (EARLY) {
    cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{grid, block, 0, stream, &early, __CUDA_ARCH_LIST__ >= 900};
    CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
  } else {
    kernel<<<grid, block, 0, stream>>>(arguments...);
  }
}
