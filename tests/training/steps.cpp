// pipit_train_steps MODEL PICTURES.npy CLASSES.npy RATE KERNELS THREADS OUT.pipit
// Takes a step through the C API for each batch of the two stacks, and prints its loss and
// milliseconds.
#include <chrono>

#include "apps/cli/session.h"
#include "apps/io/files.h"
#include "apps/train/trainer.h"

int main(int count, char** words) try {
  using namespace pipit;
  if (count != 8) return 2;
  const Model model = cli::open_model(words[1]);
  const io::Array pictures = io::read_npy(words[2]), classes = io::read_npy(words[3]);
  const cli::Backend backend({.threads = std::stoi(words[6])});
  train::Trainer trainer(model, backend,
                         *words[5] != '\0' ? cli::Strings{words[5]} : cli::Strings{});
  const pipit_tensor input = trainer.input();
  const size_t batch = input.shape.dims[0];
  for (size_t step = 0; step < pictures.bytes.size() / input.bytes; ++step) {
    const auto start = std::chrono::steady_clock::now();
    std::copy_n(&pictures.bytes[step * input.bytes], input.bytes,
                static_cast<std::byte*>(input.data));
    const float loss =
        trainer.step({reinterpret_cast<const int32_t*>(classes.bytes.data()) + step * batch, batch},
                     std::stof(words[4]));
    fmt::println("{} {}", loss,
                 std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                     .count());
  }
  io::PendingFiles files;
  files.add(words[7], trainer.saved());
  files.commit();
} catch (const std::exception& failure) {
  std::fputs(failure.what(), stderr);
  return 1;
}
