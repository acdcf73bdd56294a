#pragma once

#include <cuda_runtime_api.h>

#include "cuda_backend/kernels/body.h"

namespace shardproof::cuda {

// Queues the body's blocks.
cudaError_t run_body(const Body& body, cudaStream_t stream);

}  // namespace shardproof::cuda
