#include "schema/file_header.h"

#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
#define XXH_NO_XXH3
#include <xxhash.h>

namespace pipit {

uint64_t file_checksum(std::span<const std::byte> file) {
  const auto body = file.subspan(sizeof(FileHeader));
  return XXH64(body.data(), body.size(), XXH64(file.data(), offsetof(FileHeader, checksum), 0));
}

}  // namespace pipit
