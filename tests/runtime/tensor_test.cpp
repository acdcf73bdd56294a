#include <unistd.h>

#include <cmath>
#include <cstring>
#include <filesystem>
#include <string>

#include "ir/source.h"
#include "runtime/host_tensor.h"
#include "runtime/npy.h"
#include "tests/support/catch.h"

namespace shardproof::runtime {
namespace {

using namespace std::string_literals;

double rounded(Cell cell, DType dtype) { return std::get<double>(convert(cell, dtype)); }
int64_t integer(Cell cell, DType dtype) { return std::get<int64_t>(convert(cell, dtype)); }

std::vector<double> elements_of(const HostTensor& tensor) {
  std::vector<double> elements;
  for (int64_t i = 0; i < tensor.count(); ++i) elements.push_back(as_double(tensor.at(i)));
  return elements;
}

struct ScratchFile {
  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() /
                     ("shardproof-tensor-" + std::to_string(getpid()) + ".npy");
};

std::string npy_bytes(char version, const std::string& header, const std::string& data) {
  std::string bytes = "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size());
  return bytes + std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

HostTensor parse(const std::string& bytes) {
  const ScratchFile file;
  write_file(file.path, bytes);
  return read_npy(file.path);
}

bool is_refused(const std::string& bytes, const std::string& cause) {
  try {
    parse(bytes);
  } catch (const InputError& error) {
    const std::string message = error.what();
    return message.find(cause) != std::string::npos && message.find(".npy") != std::string::npos;
  }
  return false;
}

TEST_CASE("every 16-bit float survives a trip through double") {
  for (const DType dtype : {DType::kBF16, DType::kF16}) {
    HostTensor tensor(dtype, {2});
    int changed = 0;
    for (int bits = 0; bits <= UINT16_MAX; ++bits) {
      std::memcpy(tensor.data(), &bits, 2);
      tensor.set(1, tensor.at(0));
      const bool is_nan =
          std::isnan(as_double(tensor.at(0))) && std::isnan(as_double(tensor.at(1)));
      changed += !is_nan && std::memcmp(tensor.data(0), tensor.data(1), 2) != 0 ? 1 : 0;
    }
    CHECK(changed == 0);
  }
}

TEST_CASE("floats round once, to nearest and ties to even") {
  CHECK(rounded(1.0 / 3, DType::kBF16) == 0.333984375);
  CHECK(rounded(1 + 0x1p-8, DType::kBF16) == 1);
  CHECK(rounded(1 + 0x3p-8, DType::kBF16) == 1 + 0x1p-6);
  // By way of float these would look like ties.
  CHECK(rounded(1 + 0x1p-8 + 0x1p-40, DType::kBF16) == 1 + 0x1p-7);
  CHECK(rounded(1 + 0x1p-11 + 0x1p-40, DType::kF16) == 1 + 0x1p-10);
  CHECK(rounded((int64_t{1} << 60) + (int64_t{1} << 36) + 1, DType::kF32) == 0x1p60 + 0x1p37);
  CHECK(rounded(65519.0, DType::kF16) == 65504);
  CHECK(rounded(-65520.0, DType::kF16) == -HUGE_VAL);
  CHECK(rounded(0x1p-25, DType::kF16) == 0);
  CHECK(rounded(0x1.1p-25, DType::kF16) == 0x1p-24);
}

TEST_CASE("casts to integers truncate, clamp and wrap") {
  CHECK(integer(-2.9, DType::kI32) == -2);
  CHECK(integer(1e30, DType::kI64) == INT64_MAX);
  CHECK(integer(-HUGE_VAL, DType::kI32) == INT32_MIN);
  CHECK(integer(int64_t{1} << 31, DType::kI32) == INT32_MIN);
  CHECK(integer(0.25, DType::kBool) == 1);
  CHECK(integer(int64_t{256}, DType::kBool) == 1);
}

TEST_CASE("a written .npy reads back, bf16 as f32") {
  const ScratchFile file;
  for (const DType dtype : {DType::kF64, DType::kF32, DType::kBF16, DType::kF16, DType::kI64,
                            DType::kI32, DType::kBool}) {
    for (const Index& extents : {Index{}, Index{3}, Index{2, 0}, Index{2, 3}}) {
      HostTensor tensor(dtype, extents);
      for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(i, i - 2);
      write_npy(file.path, tensor);
      const HostTensor read = read_npy(file.path);
      CHECK(read.dtype() == (dtype == DType::kBF16 ? DType::kF32 : dtype));
      CHECK(read.extents() == extents);
      CHECK(elements_of(read) == elements_of(tensor));
      CHECK((std::filesystem::file_size(file.path) - read.byte_count()) % 64 == 0);
    }
  }
}

TEST_CASE("an .npy may be big-endian, in Fortran order, and of any version") {
  std::string data;
  for (const char value : "\1\4\2\5\3\6"s) data += "\0\0\0"s + value;
  for (const char version : "\1\2\3"s) {
    const HostTensor tensor =
        parse(npy_bytes(version, "{'shape': (2, 3), 'descr': '>i4', 'fortran_order': True}", data));
    CHECK(tensor.extents() == Index{2, 3});
    CHECK(elements_of(tensor) == std::vector<double>{1, 2, 3, 4, 5, 6});
  }
  const HostTensor raw =
      parse(npy_bytes(1, "{'descr': '<V2', 'fortran_order': False, 'shape': ()}", "\xC0\x3F"));
  CHECK(raw.dtype() == DType::kBF16);
  CHECK(elements_of(raw) == std::vector<double>{1.5});
}

TEST_CASE("a bad .npy is refused with its path and the cause") {
  const auto file = [](const std::string& descr, const std::string& shape, char version = 1) {
    return npy_bytes(version,
                     "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}",
                     "12345678");
  };
  CHECK(is_refused("", "not an .npy file"));
  CHECK(is_refused(file("'<f4'", "(2,)").substr(0, 20), "ends inside its header"));
  CHECK(is_refused(file("'<f4'", "(2,)", 4), "version 4"));
  CHECK(is_refused(file("'<f4'", "(3,)"), "truncated: 8 of 12 bytes"));
  CHECK(is_refused(file("'<c8'", "(1,)"), "<c8"));
  CHECK(is_refused(file("[('a', '<f4')]", "(1,)"), "records"));
  CHECK(is_refused(file("'<f4'", "(-1,)"), "shape is malformed"));
  CHECK(is_refused(file("'<f4'", "(2,"), "shape is malformed"));
  CHECK(is_refused(file("'<f4'", "(4294967296, 4294967296)"), "over the limit"));
  CHECK(is_refused(npy_bytes(1, "{}", ""), "header has no"));
}

}  // namespace
}  // namespace shardproof::runtime
