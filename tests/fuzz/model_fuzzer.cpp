// Loads, creates and runs damaged model files. The header's reserved field picks the variant.
#include <cstring>

#include "pipit/pipit.hpp"
#include "schema/file_header.h"
#include "tests/fuzz/model_exercise.h"
#include "tests/fuzz/model_mutations.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace pipit::test {
namespace {

using Bytes = std::vector<std::byte>;

/// A wrong checksum would stop nearly every input at the first check.
Bytes sealed(const uint8_t* data, size_t size) {
  const auto bytes = std::as_bytes(std::span(data, size));
  Bytes file(bytes.begin(), bytes.end());
  if (size >= sizeof(FileHeader) && header_of(data).file_bytes >= sizeof(FileHeader) &&
      header_of(data).file_bytes <= size)
    seal(std::span(file).first(header_of(data).file_bytes));
  return file;
}

/// Most of them load, since a refusal teaches little.
Bytes with_other_fields(const Bytes& file, Dice& dice) {
  const EditableModel original(file);
  Bytes result;
  do {
    EditableModel model = original;
    mutate(model, dice);
    result = model.file();
  } while (!Model().load(result).ok() && !dice.one_in(6));
  return result;
}

size_t mutate_file(uint8_t* data, size_t size, size_t max_size, Dice dice) {
  if (size < sizeof(FileHeader)) return LLVMFuzzerMutate(data, size, max_size);
  const Bytes file = sealed(data, size);
  if (dice.one_in(8) || !Model().load(file).ok()) {
    // The description's offsets survive only where no byte moves.
    const size_t described = std::min<uint64_t>(size, header_of(data).constants_offset),
                 at = dice.below(std::max<size_t>(described, 1)),
                 length = std::min<size_t>(size - at, 8);
    if (dice.one_in(8)) return LLVMFuzzerMutate(data, size, max_size);
    LLVMFuzzerMutate(data + at, length, length);
  } else if (const Bytes other = with_other_fields(file, dice); other.size() <= max_size) {
    size = other.size();
    std::memcpy(data, other.data(), size);
  }
  uint32_t variant = header_of(file.data()).reserved;
  if (variant == 0 || dice.one_in(3)) variant = 1 + dice.below(1 << 24);
  // Coverage does not see into oneDNN, so it would never lead there.
  if (dice.one_in(5)) variant = machine_count * dice.below(1 << 20) + onednn_machine;
  std::memcpy(data + offsetof(FileHeader, reserved), &variant, sizeof variant);
  return size;
}

}  // namespace
}  // namespace pipit::test

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return pipit::test::mutate_file(data, size, max_size, pipit::test::Dice(seed));
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pipit::test;
  const Bytes file = sealed(data, size);
  const uint32_t variant = size < sizeof(pipit::FileHeader) ? 1 : pipit::header_of(data).reserved;
  // A seed runs on every machine.
  for (uint32_t other = 1; variant == 0 && other < machine_count; ++other) exercise(file, other);
  exercise(file, variant);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
