#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace pipit {

static_assert(std::endian::native == std::endian::little, "constants are used in place");

/// Goes up when an older release could not read some newer files. A file has the lowest that
/// serves.
inline constexpr uint32_t format_version = 3;

/// The start of a .pipit file. The first two fields are FlatBuffers' own, so its tools read the
/// file; the rest fill a gap that its offsets pass over.
struct FileHeader {
  uint32_t root_offset;
  std::array<char, 4> identifier;
  uint32_t version;
  uint32_t reserved;
  uint64_t file_bytes;
  /// The description ends here, and the constants run from here to the end of the file.
  uint64_t constants_offset;
  uint64_t checksum;
};

/// XXH64.
uint64_t hash_bytes(std::span<const std::byte> bytes, uint64_t seed = 0);

/// The hash of every byte of `file` but the checksum field. `file` holds at least a header.
uint64_t file_checksum(std::span<const std::byte> file);

inline FileHeader header_of(const void* file) {
  FileHeader header{};
  std::memcpy(&header, file, sizeof header);
  return header;
}

/// Gives a file the checksum of its present contents.
inline void seal(std::span<std::byte> file) {
  const uint64_t checksum = file_checksum(file);
  std::memcpy(file.data() + offsetof(FileHeader, checksum), &checksum, sizeof checksum);
}

}  // namespace pipit
