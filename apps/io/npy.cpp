#include "apps/io/npy.h"

#include <absl/strings/numbers.h>
#include <fmt/ranges.h>

#include <cstring>
#include <sstream>

#include "apps/io/files.h"

namespace pipit::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// What the first version of the format can hold, and far more than plain numbers need.
constexpr uint32_t max_header_bytes = UINT16_MAX;
constexpr uint64_t max_npy_bytes = uint64_t{8} << 30;

/// Indexed by DataType. NumPy has no bfloat16, and saves ml_dtypes' as two opaque bytes.
constexpr std::array<std::string_view, 13> codes{"f4", "f2", "V2", "f8", "i1", "u1", "i2",
                                                 "u2", "i4", "u4", "i8", "u8", "b1"};

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

/// The text between `open` and `close` that follows `key` in the header's dictionary.
std::string field(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(key);
  const size_t start = at == std::string_view::npos ? at : header.find(open, at + key.size());
  const size_t end = start == std::string_view::npos ? start : header.find(close, start + 1);
  expect(end != std::string_view::npos, "its header is damaged");
  return std::string(header.substr(start + 1, end - start - 1));
}

std::vector<int64_t> parse_shape(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  std::vector<int64_t> shape;
  for (std::string word; words >> word;)
    expect(absl::SimpleAtoi(word, &shape.emplace_back()) && shape.back() >= 0,
           "its header is damaged");
  if (shape.size() > max_rank)
    throw std::invalid_argument(
        fmt::format("its rank is {}, and the limit is {}", shape.size(), max_rank));
  int64_t room = 1;
  for (const int64_t extent : shape) {
    if (extent > max_elements / room)
      throw std::invalid_argument(
          fmt::format("shape {} has too many elements: the limit is {}", shape, max_elements));
    room *= std::max<int64_t>(extent, 1);
  }
  return shape;
}

void from_fortran_order(Array& array) {
  const std::vector<std::byte> source = array.bytes;
  const size_t size = element_bytes(array.type), count = source.size() / size;
  for (size_t from = 0; from < count; ++from) {
    size_t to = 0, rest = from;
    for (const int64_t extent : array.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&array.bytes[to * size], &source[from * size], size);
  }
}

std::string read_header(std::istream& file) {
  const auto read = [&](size_t count) {
    std::string text;
    append_up_to(file, count, text);
    expect(text.size() == count, "it is truncated");
    return text;
  };
  std::string start;
  append_up_to(file, magic.size(), start);
  expect(start == magic, "it is no .npy file");
  const std::string length_bytes = read(read(2)[0] == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  expect(length <= max_header_bytes, "its header is damaged");
  return read(length);
}

Array decode(const std::filesystem::path& path) {
  std::ifstream file = open_for_reading(path);
  const std::string header = read_header(file), description = field(header, "'descr'", '\'', '\'');
  const auto* const code =
      std::ranges::find(codes, description.empty() ? "" : description.substr(1));
  expect(code != codes.end(), "its elements are not plain numbers");
  Array array{static_cast<DataType>(code - codes.begin()),
              parse_shape(field(header, "'shape'", '(', ')'))};
  const size_t size = element_bytes(array.type);
  size_t bytes = size;
  for (const int64_t extent : array.shape) bytes *= extent;
  require_within(path, "the size of its data in bytes", bytes, max_npy_bytes);
  if (const auto file_bytes = size_of_regular_file(path)) {
    expect(bytes <= *file_bytes, "it is truncated");
    array.bytes.reserve(bytes);
  }
  append_up_to(file, bytes, array.bytes);
  expect(array.bytes.size() == bytes, "it is truncated");
  expect(file.peek() == EOF, "it has more data than its shape");

  // Any byte but 0 is true, and kernels know only 1.
  if (array.type == DataType::boolean)
    std::ranges::replace_if(
        array.bytes, [](std::byte value) { return value > std::byte{1}; }, std::byte{1});
  if (description[0] == '>') {
    for (size_t at = 0; at < bytes; at += size)
      std::ranges::reverse(std::span(array.bytes).subspan(at, size));
  }
  if (field(header, "'fortran_order'", ':', ',').find("True") != std::string::npos)
    from_fortran_order(array);
  return array;
}

}  // namespace

Array read_npy(const std::filesystem::path& path) {
  try {
    return decode(path);
  } catch (const std::invalid_argument& problem) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path.string(), problem.what()));
  }
}

std::vector<std::byte> encode_npy(const Array& array) {
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  codes.at(static_cast<size_t>(array.type)), fmt::join(array.shape, ", "),
                  array.shape.size() == 1 ? "," : "");
  const size_t prefix = magic.size() + 4;
  header.resize(align_up(prefix + header.size() + 1) - prefix, ' ');
  header.back() = '\n';
  const std::string start =
      std::string(magic) +
      std::string{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)} +
      header;
  std::vector<std::byte> file(start.size() + array.bytes.size());
  std::ranges::copy(array.bytes,
                    std::ranges::copy(std::as_bytes(std::span(start)), file.begin()).out);
  return file;
}

const char* type_name(DataType type) {
  constexpr std::array names{"float32", "float16", "bfloat16", "float64", "int8",
                             "uint8",   "int16",   "uint16",   "int32",   "uint32",
                             "int64",   "uint64",  "bool"};
  return names.at(static_cast<size_t>(type));
}

}  // namespace pipit::io
