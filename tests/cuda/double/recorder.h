// A stand-in for NVIDIA's driver, cuDNN and cuBLAS that computes on the CPU. It records every call,
// can make any one fail, and aborts with a message on what the real ones would punish.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace pipit::stand_in {

struct Recorder {
  int driver_version = 99'000;
  bool is_integrated = false;
  /// How many calls that can fail go well before one does; negative for never.
  int64_t calls_until_failure = -1;

  std::vector<std::string> calls;
  /// What has been created and not yet released, by the call that made it.
  std::multimap<const void*, std::string> alive;
  /// The bytes that the device can reach, by their start.
  std::map<const std::byte*, size_t> memory;
  std::vector<const void*> current_contexts;

  /// The work of the graph that is being captured.
  std::vector<std::function<void()>>* capture = nullptr;
  const void* captured_stream = nullptr;
  bool has_unfinished_work = false;

  /// Records a call, and returns whether it succeeds.
  bool enter(const char* call);
  void note_created(const void* object, const char* call) { alive.emplace(object, call); }
  void note_released(const void* object, const char* call, const char* maker);
  void submit(const void* stream, const std::function<void()>& work);

  void expect_no_capture(const char* call) const;
  void expect_finished(const char* call) const;
  void expect_on_device(const void* address, size_t bytes) const;
};

Recorder& recorder();

void expect(bool holds, const std::string& rule);

/// An element of f16 or f32 in device memory.
float load_real(const void* data, bool is_half, int64_t offset);
void store_real(void* data, bool is_half, int64_t offset, float value);

/// Copies the argument of the kernel `name`, and returns its work.
std::function<void()> kernel_work(const std::string& name, const void* argument,
                                  const std::array<unsigned, 3>& grid, unsigned threads);

}  // namespace pipit::stand_in
