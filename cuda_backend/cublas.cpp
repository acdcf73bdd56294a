#include "cuda_backend/cublas.h"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <string>

#include "cuda_backend/errors.h"

namespace shardproof::cuda {
namespace {

void* open_cublas() {
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_NOW);
  if (library != nullptr) return library;
  const std::string cause = dlerror();
  library = dlopen((SHARDPROOF_CUBLAS_FOLDER "/" + name).c_str(), RTLD_NOW);
  if (library != nullptr) return library;
  throw GpuError("cuBLAS cannot be loaded; add its folder to LD_LIBRARY_PATH: " + cause);
}

void* find_symbol(void* library, const std::string& name) {
  void* symbol = dlsym(library, name.c_str());
  if (symbol == nullptr) throw GpuError("this cuBLAS lacks " + name);
  return symbol;
}

// Each function has the type that the header declares for its name.
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is being declared
#define SHARDPROOF_IMPORT(member, function) \
  decltype(&(function)) member =            \
      reinterpret_cast<decltype(&(function))>(find_symbol(library, #function))
// NOLINTEND(bugprone-macro-parentheses)

struct Functions {
  void* library = open_cublas();
  SHARDPROOF_IMPORT(create, cublasCreate_v2);
  SHARDPROOF_IMPORT(destroy, cublasDestroy_v2);
  SHARDPROOF_IMPORT(set_stream, cublasSetStream_v2);
  SHARDPROOF_IMPORT(set_math_mode, cublasSetMathMode);
  SHARDPROOF_IMPORT(gemm, cublasGemmStridedBatchedEx_64);
  SHARDPROOF_IMPORT(status_string, cublasGetStatusString);
};

const Functions& cublas() {
  static const Functions functions;
  return functions;
}

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED)
    throw GpuOutOfMemory(std::string("the GPU is out of memory for cuBLAS to ") + doing);
  throw GpuError(std::string("cuBLAS failed to ") + doing + ": " + cublas().status_string(status));
}

cudaDataType data_type_of(DType dtype) {
  switch (dtype) {
    case DType::kF64:
      return CUDA_R_64F;
    case DType::kF32:
      return CUDA_R_32F;
    case DType::kBF16:
      return CUDA_R_16BF;
    case DType::kF16:
      return CUDA_R_16F;
    default:
      throw std::logic_error("only floats are multiplied as matrices");
  }
}

cublasOperation_t operation_of(const Gemm::Operand& operand) {
  return operand.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

void Cublas::load() { cublas(); }

void Cublas::Destroy::operator()(cublasContext* handle) const { cublas().destroy(handle); }

Cublas::Cublas(cudaStream_t stream) {
  cublasHandle_t handle = nullptr;
  check(cublas().create(&handle), "start");
  handle_.reset(handle);
  check(cublas().set_stream(handle, stream), "take the stream");
  // The default mode, which this extends, has no TF32.
  check(cublas().set_math_mode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
        "set its precision");
}

void Cublas::multiply(const Gemm& gemm) {
  const cudaDataType type = data_type_of(gemm.dtype);
  const auto call = [&]<class Real>(Real one, cublasComputeType_t compute_type) {
    const Real zero = 0;
    return cublas().gemm(handle_.get(), operation_of(gemm.a), operation_of(gemm.b), gemm.m, gemm.n,
                         gemm.k, &one, gemm.a.data, type, gemm.leading_a(), gemm.m * gemm.k,
                         gemm.b.data, type, gemm.leading_b(), gemm.k * gemm.n, &zero, gemm.c, type,
                         gemm.m, gemm.m * gemm.n, gemm.batch, compute_type, CUBLAS_GEMM_DEFAULT);
  };
  check(gemm.dtype == DType::kF64 ? call(1.0, CUBLAS_COMPUTE_64F) : call(1.0F, CUBLAS_COMPUTE_32F),
        "multiply matrices");
}

}  // namespace shardproof::cuda
