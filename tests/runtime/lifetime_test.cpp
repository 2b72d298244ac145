// Models whose files change, and owners that end in any order.
#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "apps/cli/backend.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

namespace fs = std::filesystem;

constexpr std::array libraries{&pipit_simd_kernels, &pipit_reference_kernels};
constexpr std::array unpacked{&pipit_reference_kernels};

/// Has weights that are packed and then let go of, and a bias that is read where it lies.
TestModel dense_layer(int width) {
  return TestModel(fmt::format("(float[4,{0}] x, float[{0},{0}] w1, float[{0}] w2) => (float[] y) "
                               "{{ y = Gemm(x, w1, w2) }}",
                               width),
                   {.labels = {"cat"}, .devices = {Device::cpu}});
}

/// A compiled model in a file of its own.
struct ModelFile {
  explicit ModelFile(int width = 256) : compiled(dense_layer(width)) {
    write(compiled.file());
    Context cpu;
    Instance instance;
    REQUIRE(cpu.create_cpu(1).ok());
    REQUIRE(instance.create(compiled.load(), {cpu, libraries}).ok());
    expected = run_on(instance, 1);
  }
  ModelFile(const ModelFile&) = delete;
  ModelFile& operator=(const ModelFile&) = delete;
  ~ModelFile() { fs::remove(path); }

  /// Writes into the same inode, as `cp` does.
  void write(std::span<const std::byte> bytes, std::ios::openmode mode = std::ios::trunc) const {
    std::ofstream(path, std::ios::binary | mode)
        .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  }

  TestModel compiled;
  fs::path path = fs::temp_directory_path() / fmt::format("pipit-lifetime-{}.pipit", getpid());
  std::vector<float> expected;
};

/// A field of /proc/self/status.
int64_t process_status(std::string_view field) {
  std::ifstream status("/proc/self/status");
  int64_t number = 0;
  for (std::string word; status >> word && word != field;) {
  }
  status >> number;
  return number;
}

/// How many descriptors are open, and how many unnamed files are mapped.
std::array<int64_t, 2> files_in_use() {
  int64_t mapped = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) mapped += line.ends_with("(deleted)") ? 1 : 0;
  return {std::distance(fs::directory_iterator("/proc/self/fd"), {}), mapped};
}

/// A joined thread can stay in the count for a moment.
bool has_at_most_threads(int64_t count) {
  for (int wait = 0; wait < 5000 && process_status("Threads:") > count; ++wait) usleep(1000);
  return process_status("Threads:") <= count;
}

void expect_unaffected_by_changes(const ModelFile& file, const std::function<void(Model&)>& open) {
  const std::vector<std::byte> junk(file.compiled.file().size(), std::byte{0x3f});
  const std::array<std::function<void()>, 3> changes{[&] { file.write(junk, std::ios::in); },
                                                     [&] { file.write({}); },
                                                     [&] { file.write(dense_layer(24).file()); }};
  for (const auto& change : changes) {
    file.write(file.compiled.file());
    Model model;
    Context cpu;
    Instance earlier, plain, later;
    open(model);
    REQUIRE(cpu.create_cpu(1).ok());
    REQUIRE(earlier.create(model, {cpu, libraries}).ok());
    REQUIRE(plain.create(model, {cpu, unpacked}).ok());
    const std::vector<float> plain_result = run_on(plain, 1);
    change();
    CHECK(run_on(earlier, 1) == file.expected);
    REQUIRE(later.create(model, {cpu, libraries}).ok());
    CHECK(run_on(later, 1) == file.expected);
    CHECK(run_on(plain, 1) == plain_result);
    CHECK(std::string(model.label(0)) == "cat");
  }
}

TEST_CASE("no change to the file reaches an open model") {
  for (const int width : {16, 256}) {
    const ModelFile file(width);
    expect_unaffected_by_changes(
        file, [&](Model& model) { REQUIRE(model.open(file.path.c_str()).ok()); });
  }
}

TEST_CASE("nor does it in a process that may write no file") {
  const ModelFile file;
  expect_unaffected_by_changes(file, [&](Model& model) {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit none{0, limit.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
    const Status status = model.open(file.path.c_str());
    setrlimit(RLIMIT_FSIZE, &limit);
    REQUIRE(status.ok());
  });
}

/// Every kind of owner, with `third` reading the weights that `second` reads from `first`.
struct Network {
  Model model;
  Context cpu, other_cpu;
  Instance first, second, third;

  explicit Network(const ModelFile& file) {
    REQUIRE(model.open(file.path.c_str()).ok());
    REQUIRE(cpu.create_cpu(2).ok());
    REQUIRE(other_cpu.create_cpu(2).ok());
    REQUIRE(first.create(model, {other_cpu, libraries}).ok());
    REQUIRE(
        second.create(model, {.context = cpu, .libraries = libraries, .weights_of = first.get()})
            .ok());
    REQUIRE(third
                .create(model,
                        {.context = other_cpu, .libraries = libraries, .weights_of = second.get()})
                .ok());
  }

  void expect_results(const ModelFile& file) {
    for (Instance* instance : {&first, &second, &third}) {
      if (instance->get() != nullptr) REQUIRE(run_on(*instance, 1) == file.expected);
    }
  }
};

/// Overwrites the heap's blocks as they are freed, so that a stale read shows.
struct PoisonedHeap {
  PoisonedHeap() { mallopt(M_PERTURB, 0x3f); }
  PoisonedHeap(const PoisonedHeap&) = delete;
  PoisonedHeap& operator=(const PoisonedHeap&) = delete;
  ~PoisonedHeap() { mallopt(M_PERTURB, 0); }
};

TEST_CASE_FIXTURE(PoisonedHeap, "owners end in any order, and leave nothing behind") {
  const ModelFile file(136);
  Network(file).expect_results(file);
  const int64_t threads = process_status("Threads:");
  const auto files = files_in_use();
  const size_t heap_bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
  std::array<size_t, 6> order{};
  std::iota(order.begin(), order.end(), 0);
  do {
    Network network(file);
    const std::array<std::function<void()>, 6> endings{
        [&] { network.model = {}; }, [&] { network.cpu = {}; },    [&] { network.other_cpu = {}; },
        [&] { network.first = {}; }, [&] { network.second = {}; }, [&] { network.third = {}; }};
    for (const size_t owner : order) {
      endings[owner]();
      network.expect_results(file);
    }
  } while (std::ranges::next_permutation(order).found);
  CHECK(has_at_most_threads(threads));
  CHECK(files_in_use() == files);
  CHECK(mallinfo2().uordblks + mallinfo2().hblkhd < heap_bytes + file.compiled.file().size());
}

TEST_CASE_FIXTURE(PoisonedHeap, "a struct of owners can be assigned, swapped and moved") {
  const ModelFile file;
  Network network(file), other(file);
  const int64_t threads = process_status("Threads:");
  const auto files = files_in_use();
  for (int round = 0; round < 5; ++round) {
    network = Network(file);
    std::swap(network, other);
    Network moved = std::move(other);
    other = std::move(moved);
    network.expect_results(file);
    other.expect_results(file);
  }
  CHECK(has_at_most_threads(threads));
  CHECK(files_in_use() == files);
}

TEST_CASE_FIXTURE(PoisonedHeap, "an owner that is in use can be opened or created again") {
  const ModelFile file;
  Network network(file);
  const InstanceOptions own_weights{
      .context = network.cpu, .libraries = libraries, .weights_of = network.third.get()};
  REQUIRE(network.third.create(network.model, own_weights).ok());
  REQUIRE(network.first.create(network.model, {network.cpu, libraries}).ok());
  REQUIRE(network.model.open(file.path.c_str()).ok());
  REQUIRE(network.second.create(network.model, {network.other_cpu, libraries}).ok());
  network.expect_results(file);
}

TEST_CASE_FIXTURE(PoisonedHeap, "streams that are rebuilt from each other do not pile up") {
  const ModelFile file;
  const Model model = file.compiled.load();
  struct Stream {
    Context cpu;
    Instance instance;
  };
  std::array<Stream, 2> streams;
  const auto rebuild = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      Stream fresh;
      REQUIRE(fresh.cpu.create_cpu(2).ok());
      const InstanceOptions options{.context = fresh.cpu,
                                    .libraries = libraries,
                                    .weights_of = streams[1 - round % 2].instance.get()};
      REQUIRE(fresh.instance.create(model, options).ok());
      streams[round % 2] = std::move(fresh);
      CHECK(run_on(streams[round % 2].instance, 1) == file.expected);
    }
  };
  rebuild(4);
  const int64_t threads = process_status("Threads:");
  const size_t heap_bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
  rebuild(40);
  CHECK(has_at_most_threads(threads));
  CHECK(mallinfo2().uordblks + mallinfo2().hblkhd < heap_bytes + file.compiled.file().size() / 4);
}

TEST_CASE_FIXTURE(PoisonedHeap, "the context of an instance that lent its weights ends with it") {
  const ModelFile file;
  const Model model = file.compiled.load();
  pipit_context_memory memory{};
  Context cpu, lenders_cpu;
  Instance lender, borrower;
  REQUIRE(cpu.create_cpu(1).ok());
  for (const bool is_bare_metal : {false, true}) {
    REQUIRE(
        (is_bare_metal ? lenders_cpu.create_baremetal(memory) : lenders_cpu.create_cpu(1)).ok());
    REQUIRE(lender.create(model, {lenders_cpu, libraries}).ok());
    const InstanceOptions options{
        .context = cpu, .libraries = libraries, .weights_of = lender.get()};
    REQUIRE(borrower.create(model, options).ok());
    lender = {};
    REQUIRE(lenders_cpu.create_cpu(1).ok());
    std::ranges::fill(std::as_writable_bytes(std::span(&memory, 1)), std::byte{0x3f});
    CHECK(run_on(borrower, 1) == file.expected);
    borrower = {};
  }
}

TEST_CASE_FIXTURE(PoisonedHeap, "a block that is the caller's is not touched after its instance") {
  const ModelFile file;
  Network network(file);
  InstanceOptions options{
      .context = network.cpu, .libraries = libraries, .weights_of = network.first.get()};
  pipit_memory memory{};
  REQUIRE(Instance::measure(network.model, options, memory).ok());
  const std::unique_ptr<void, decltype(&std::free)> owner(pipit_allocate_block(memory.block_bytes),
                                                          std::free);
  const std::span block(static_cast<std::byte*>(owner.get()), memory.block_bytes);
  REQUIRE(network.second.create(network.model, options, block).ok());
  options.weights_of = network.second.get();
  REQUIRE(network.third.create(network.model, options).ok());
  CHECK(network.second.create(network.model, options, block).code() == PIPIT_INVALID_ARGUMENT);
  network.first = {};
  network.second = {};
  std::ranges::fill(block, std::byte{0x3f});
  network.expect_results(file);
}

}  // namespace
}  // namespace pipit::test
