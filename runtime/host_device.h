#pragma once

// Marks a function that is compiled for the GPU too, so that every Device has one definition of it.
#ifdef __CUDACC__
#define SHARDPROOF_HOST_DEVICE __host__ __device__
#else
#define SHARDPROOF_HOST_DEVICE
#endif
