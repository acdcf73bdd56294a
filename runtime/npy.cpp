#include "runtime/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <optional>

#include "ir/enum_names.h"
#include "ir/limits.h"
#include "ir/source.h"

namespace shardproof::runtime {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr EnumNames<DType, 7> kTypeCodes{{"f8", "f4", "V2", "f2", "i8", "i4", "b1"}};
constexpr size_t kMaxHeaderBytes = size_t{1} << 16;
constexpr size_t kAlignment = 64;

struct Header {
  DType dtype = DType::kF32;
  bool is_big_endian = false;
  bool is_fortran_order = false;
  Index extents;
};

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.size(), text.find_first_not_of(characters)));
}

// The rest of the header's dictionary, from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  for (const char quote : {'\'', '"'}) {
    const size_t found = header.find(fmt::format("{0}{1}{0}", quote, key));
    if (found != std::string_view::npos) return skip(header.substr(found + key.size() + 2), " :");
  }
  throw InputError(fmt::format("its header has no '{}'", key));
}

void parse_descr(std::string_view text, Header& header) {
  const std::string_view rest = skip(text, "'\"");
  if (rest.size() == text.size()) throw InputError("it holds records, not numbers");
  const std::string_view descr = rest.substr(0, rest.find_first_of("'\""));
  const std::optional<DType> dtype = kTypeCodes.find(skip(descr, "<>|="));
  if (!dtype) {
    throw InputError(
        fmt::format("its type {:?} is none of float64, float32, bfloat16, float16, "
                    "int64, int32 and bool",
                    descr.substr(0, 16)));
  }
  header.dtype = *dtype;
  header.is_big_endian = descr.starts_with('>');
}

Index parse_shape(std::string_view text) {
  if (!text.starts_with('(')) throw InputError("its shape is malformed");
  Index extents;
  // Python 2 wrote an L after a long integer.
  for (text = skip(text.substr(1), " "); !text.starts_with(')'); text = skip(text, "L, ")) {
    const auto [stop, error] =
        std::from_chars(text.data(), text.data() + text.size(), extents.emplace_back());
    if (error != std::errc() || extents.back() < 0) throw InputError("its shape is malformed");
    text.remove_prefix(stop - text.data());
  }
  return extents;
}

std::string read_bytes(std::istream& stream, size_t count) {
  std::string bytes(count, '\0');
  if (!stream.read(bytes.data(), std::ssize(bytes))) throw InputError("it ends inside its header");
  return bytes;
}

Header read_header(std::istream& stream) {
  std::string magic(kMagic.size(), '\0');
  stream.read(magic.data(), std::ssize(magic));
  if (magic != kMagic) throw InputError("it is not an .npy file");
  const int version = static_cast<unsigned char>(read_bytes(stream, 2)[0]);
  if (version < 1 || version > 3) {
    throw InputError(fmt::format("it has the unknown format version {}", version));
  }
  const std::string length_bytes = read_bytes(stream, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kMaxHeaderBytes) throw InputError("its header is too long");
  const std::string text = read_bytes(stream, length);
  const std::string_view order = value_of(text, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) {
    throw InputError("its fortran_order is malformed");
  }
  Header header{.is_fortran_order = order.starts_with("True"),
                .extents = parse_shape(value_of(text, "shape"))};
  parse_descr(value_of(text, "descr"), header);
  return header;
}

// Checked before any memory is taken for the data.
void require_room(const Header& header, const std::string& path, std::streamoff header_bytes) {
  constexpr auto kLimit = static_cast<double>(limits::kSimulatedBytes);
  auto bytes = static_cast<double>(byte_size(header.dtype));
  for (const int64_t extent : header.extents) {
    bytes = std::min(2 * kLimit, bytes * static_cast<double>(extent));
  }
  if (bytes > kLimit) {
    throw InputError(fmt::format("it is over the limit of {} GiB", limits::kSimulatedBytes >> 30));
  }
  std::error_code no_size;
  const uintmax_t present = std::filesystem::file_size(path, no_size) - header_bytes;
  if (!no_size && present < static_cast<uintmax_t>(bytes)) {
    throw InputError(fmt::format("it is truncated: {} of {:.0f} bytes of data", present, bytes));
  }
}

HostTensor read_tensor(const std::string& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError(std::strerror(errno));
  Header header = read_header(stream);
  require_room(header, path, stream.tellg());
  if (header.is_fortran_order) std::ranges::reverse(header.extents);
  HostTensor tensor(header.dtype, header.extents);
  if (!stream.read(reinterpret_cast<char*>(tensor.data()),
                   static_cast<std::streamsize>(tensor.byte_count()))) {
    throw InputError("it is truncated");
  }
  for (int64_t i = 0; header.is_big_endian && i < tensor.count(); ++i) {
    std::reverse(tensor.data(i), tensor.data(i + 1));
  }
  if (!header.is_fortran_order) return tensor;
  std::vector<size_t> backwards(header.extents.size());
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  return transposed(tensor, backwards);
}

}  // namespace

HostTensor read_npy(const std::string& path) {
  try {
    return read_tensor(path);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

void write_npy(const std::string& path, const HostTensor& tensor) {
  if (tensor.dtype() == DType::kBF16) return write_npy(path, converted(tensor, DType::kF32));
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  tensor.dtype() == DType::kBool ? '|' : '<', kTypeCodes[tensor.dtype()],
                  fmt::join(tensor.extents(), ", "), tensor.extents().size() == 1 ? "," : "");
  const size_t preamble = kMagic.size() + 4;
  header.append(kAlignment - 1 - (preamble + header.size()) % kAlignment, ' ').push_back('\n');
  std::string contents(kMagic);
  contents +=
      {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  contents += header;
  contents.append(reinterpret_cast<const char*>(tensor.data()), tensor.byte_count());
  write_file(path, contents);
}

}  // namespace shardproof::runtime
