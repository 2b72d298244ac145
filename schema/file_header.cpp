#include "schema/file_header.h"

#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
#define XXH_NO_XXH3
#include <xxhash.h>

namespace pipit {

uint64_t hash_bytes(std::span<const std::byte> bytes, uint64_t seed) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

uint64_t file_checksum(std::span<const std::byte> file) {
  return hash_bytes(file.subspan(sizeof(FileHeader)),
                    hash_bytes(file.first(offsetof(FileHeader, checksum))));
}

}  // namespace pipit
