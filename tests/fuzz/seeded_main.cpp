// Drives a fuzz target where there is no libFuzzer: each seed, then seeded mutations of them.
//   TARGET [-runs=N] [-seed=S] [-timeout=SECONDS] [-artifact_prefix=PREFIX] FOLDER_OR_FILE...
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <random>
#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" {
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
[[gnu::weak]] int LLVMFuzzerInitialize(int* argc, char*** argv);
[[gnu::weak]] size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                             unsigned seed);
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);
}
// NOLINTEND(readability-identifier-naming)

namespace {

namespace fs = std::filesystem;
using Bytes = std::vector<uint8_t>;

constexpr size_t room_to_grow = 64;

std::mt19937& generator() {
  static std::mt19937 numbers;
  return numbers;
}

// Not a distribution of <random>, which would differ between standard libraries.
size_t below(size_t count) { return generator()() % count; }

std::vector<Bytes> read_seeds(const std::vector<fs::path>& places) {
  std::vector<fs::path> files;
  for (const fs::path& place : places) {
    if (fs::is_directory(place)) {
      std::copy_if(fs::recursive_directory_iterator(place), {}, std::back_inserter(files),
                   [](const fs::directory_entry& entry) { return entry.is_regular_file(); });
    } else {
      files.push_back(place);
    }
  }
  std::ranges::sort(files);
  std::vector<Bytes> seeds;
  for (const fs::path& file : files) {
    Bytes& seed = seeds.emplace_back(fs::file_size(file));
    std::ifstream(file, std::ios::binary)
        .read(reinterpret_cast<char*>(seed.data()), std::ssize(seed));
  }
  return seeds;
}

Bytes mutated(const Bytes& seed) {
  Bytes bytes = seed;
  size_t size = bytes.size();
  bytes.resize(size + room_to_grow);
  for (size_t left = 1 + below(3); left > 0; --left) {
    size = LLVMFuzzerCustomMutator != nullptr
               ? LLVMFuzzerCustomMutator(bytes.data(), size, bytes.size(), generator()())
               : LLVMFuzzerMutate(bytes.data(), size, bytes.size());
  }
  // A block of the exact size, so that a sanitizer sees a read past its end.
  return {bytes.data(), bytes.data() + size};
}

}  // namespace

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size) {
  constexpr std::array<int64_t, 8> edges{0, 1, -1, 127, 65536, INT32_MAX, INT32_MIN, INT64_MAX};
  if (size == 0) return 0;
  const size_t at = below(size), length = std::min<size_t>(size - at, size_t{1} << below(4));
  switch (below(8)) {
    case 0: return at;
    case 1: std::memmove(data + at, data + at + length, size - at - length); return size - length;
    case 2:
      if (size + length > max_size) return size;
      std::memmove(data + at + length, data + at, size - at);
      return size + length;
    case 3: std::memmove(data + at, data + below(size - length + 1), length); return size;
    case 4: std::memcpy(data + at, &edges[below(edges.size())], length); return size;
    case 5: data[at] = below(256); return size;
    default: data[at] ^= 1U << below(8); return size;
  }
}

int main(int argc, char** argv) try {
  if (LLVMFuzzerInitialize != nullptr) LLVMFuzzerInitialize(&argc, &argv);
  std::map<std::string, std::string> flags{{"-runs", "0"}, {"-seed", "1"}, {"-timeout", "0"}};
  std::vector<fs::path> places;
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    if (word.starts_with('-')) {
      flags[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    } else {
      places.emplace_back(word);
    }
  }
  const std::vector<Bytes> seeds = read_seeds(places);
  if (seeds.empty()) throw std::runtime_error("give a folder or file of seeds");
  generator().seed(std::stoul(flags["-seed"]));

  // Written before each run, so that it is left behind however the process ends.
  const fs::path artifact = flags["-artifact_prefix"] + "crash";
  const size_t runs = seeds.size() + std::stoul(flags["-runs"]);
  for (size_t run = 0; run < runs; ++run) {
    const Bytes input = run < seeds.size() ? seeds[run] : mutated(seeds[below(seeds.size())]);
    if (!flags["-artifact_prefix"].empty()) {
      // Truncating it would make some file systems write it out.
      fs::remove(artifact);
      std::ofstream(artifact, std::ios::binary)
          .write(reinterpret_cast<const char*>(input.data()), std::ssize(input));
    }
    alarm(std::stoul(flags["-timeout"]));
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
  alarm(0);
  if (!flags["-artifact_prefix"].empty()) fs::remove(artifact);
  std::cerr << "Done " << runs << " runs\n";
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
