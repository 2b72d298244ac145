#include "tests/cuda/double/recorder.h"

#include "kernels/scalar/convert.h"

namespace pipit::stand_in {

Recorder& recorder() {
  static Recorder state;
  return state;
}

void expect(bool holds, const std::string& rule) {
  if (holds) return;
  std::fprintf(stderr, "the CUDA double expected that %s\n", rule.c_str());
  std::abort();
}

bool Recorder::enter(const char* call) {
  calls.emplace_back(call);
  return calls_until_failure-- != 0;
}

void Recorder::note_released(const void* object, const char* call, const char* maker) {
  calls.emplace_back(call);
  const auto found = alive.find(object);
  expect(found != alive.end() && found->second == maker,
         std::string(call) + " gets a live object from " + maker);
  alive.erase(found);
}

void Recorder::submit(const void* stream, const std::function<void()>& work) {
  expect(alive.contains(stream), "work goes to a live stream");
  if (capture != nullptr) {
    expect(stream == captured_stream, "work goes to the stream that is being captured");
    capture->push_back(work);
    return;
  }
  has_unfinished_work = true;
  work();
}

void Recorder::expect_no_capture(const char* call) const {
  expect(capture == nullptr, std::string(call) + " is not called inside a capture");
}

void Recorder::expect_finished(const char* call) const {
  expect_no_capture(call);
  expect(!has_unfinished_work, std::string(call) + " comes after a wait");
}

void Recorder::expect_on_device(const void* address, size_t bytes) const {
  const auto* const start = static_cast<const std::byte*>(address);
  const auto after = memory.upper_bound(start);
  const bool is_inside = after != memory.begin() &&
                         start + bytes <= std::prev(after)->first + std::prev(after)->second;
  if (!is_inside) expect(false, "every pointer lies inside reserved memory");
}

float load_real(const void* data, bool is_half, int64_t offset) {
  const size_t size = is_half ? 2 : 4;
  const auto* const address =
      static_cast<const std::byte*>(data) + offset * static_cast<int64_t>(size);
  recorder().expect_on_device(address, size);
  return is_half ? scalar::widen(*reinterpret_cast<const scalar::Half*>(address))
                 : *reinterpret_cast<const float*>(address);
}

void store_real(void* data, bool is_half, int64_t offset, float value) {
  load_real(data, is_half, offset);
  if (is_half) {
    static_cast<scalar::Half*>(data)[offset] = scalar::to_half(value);
  } else {
    static_cast<float*>(data)[offset] = value;
  }
}

}  // namespace pipit::stand_in
