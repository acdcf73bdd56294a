#pragma once

#include <string>

#include "runtime/host_tensor.h"

// NumPy's file format. It has no bf16: such a tensor is written as the f32 of the same values, and
// the two-byte void type, which is how NumPy saves the bfloat16 of ml_dtypes, is read as bf16.
namespace shardproof::runtime {

// Takes versions 1 to 3, either byte order, and C or Fortran order.
// Throws InputError with the path and the cause.
HostTensor read_npy(const std::string& path);

void write_npy(const std::string& path, const HostTensor& tensor);

}  // namespace shardproof::runtime
