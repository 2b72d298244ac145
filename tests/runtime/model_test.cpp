#include <random>

#include "schema/file_header.h"
#include "tests/support/models.h"
#include "tests/support/qdq.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

std::string load_message(std::span<const std::byte> bytes) { return Model().load(bytes).message(); }

TEST_CASE("compiling twice gives the same bytes") {
  CHECK(TestModel(small_network).file() == TestModel(small_network).file());
}

TEST_CASE("every truncation is refused") {
  const std::vector<std::byte> file = TestModel(perceptron).file();
  for (size_t size = 0; size < file.size(); ++size) {
    const std::vector<std::byte> part(file.data(), file.data() + size);
    REQUIRE(Model().load(part).code() == PIPIT_INVALID_MODEL);
  }
  CHECK(
      load_message(std::span(file).first(100)).starts_with("the file is truncated: it has 100 of"));
}

TEST_CASE("every flipped bit is refused") {
  std::vector<std::byte> file = TestModel(perceptron).file();
  for (size_t bit = 0; bit < 8 * file.size(); ++bit) {
    const auto mask = static_cast<std::byte>(1U << (bit % 8));
    file[bit / 8] ^= mask;
    REQUIRE_FALSE(Model().load(file).ok());
    file[bit / 8] ^= mask;
  }
}

TEST_CASE("10,000 seeded flips of up to three bits in a larger file are refused") {
  const std::vector<std::byte> original = TestModel(small_network).file();
  std::mt19937 random(1);
  for (int trial = 0; trial < 10'000; ++trial) {
    std::vector<std::byte> file = original;
    for (int flips = 0; flips <= trial % 3; ++flips)
      file[random() % file.size()] ^= static_cast<std::byte>(1U << (random() % 8));
    REQUIRE(Model().load(file).ok() ==
            (std::memcmp(file.data(), original.data(), file.size()) == 0));
  }
}

TEST_CASE("a damaged description with a right checksum is refused, or runs inside its memory") {
  const std::vector<std::byte> original = TestModel(small_network).file();
  FileHeader header{};
  std::memcpy(&header, original.data(), sizeof header);
  Context cpu;
  REQUIRE(cpu.create_cpu(1).ok());
  const std::array libraries{&pipit_reference_kernels};
  std::mt19937 random(3);
  int refused = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::vector<std::byte> file = original;
    file[sizeof header + random() % (header.constants_offset - sizeof header)] ^=
        static_cast<std::byte>(1U << (random() % 8));
    seal(file);
    Model model;
    Instance instance;
    pipit_memory memory{};
    const bool runs = model.load(file).ok() &&
                      Instance::measure(model, {cpu, libraries}, memory).ok() &&
                      memory.block_bytes < 1'000'000 &&
                      instance.create(model, {cpu, libraries}).ok() && instance.run().ok();
    refused += runs ? 0 : 1;
  }
  CHECK(refused > 100);
}

TEST_CASE("a step's inputs cannot stand in its list for int8") {
  std::vector<std::byte> file =
      TestModel("(float[1,64,3,3] x, float[16,64,3,3] w) => (float[] y) {" +
                    rounding("a", "x", 0.01, 0) + rounded_weights("b", "w") + "y = Conv(a, b) }",
                {.devices = {Device::cuda}})
          .file();
  const auto& steps = *fb::GetModel(file.data())->programs()->Get(0)->steps();
  const auto step = std::find_if(steps.begin(), steps.end(),
                                 [](const fb::Step* own) { return own->int8_inputs() != nullptr; });
  REQUIRE(step != steps.end());
  // A vector starts with its length.
  file[reinterpret_cast<const std::byte*>(step->inputs()) - file.data()] = std::byte{0};
  seal(file);
  CHECK(load_message(file).ends_with("is malformed"));
}

TEST_CASE("a newer file gets a message with both versions") {
  std::vector<std::byte> file = TestModel(perceptron).file();
  file[offsetof(FileHeader, version)] = std::byte{9};
  CHECK(load_message(file) ==
        "the file has format version 9, and this release reads up to version 3");
}

TEST_CASE("a model loads from the start of a longer partition, but not from a misaligned address") {
  std::vector<std::byte> flash = TestModel(perceptron, {.labels = {"cat", "dog"}}).file();
  flash.resize(flash.size() + 4096, std::byte{0xff});
  Model model;
  REQUIRE(model.load(flash).ok());
  CHECK(std::string(model.label(1)) == "dog");
  CHECK(model.label(2) == nullptr);
  CHECK(model.load(std::span(flash).subspan(1)).code() == PIPIT_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace pipit::test
