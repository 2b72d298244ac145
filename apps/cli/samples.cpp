#include "apps/cli/samples.h"

#include "apps/cli/progress.h"
#include "apps/cli/run_photo.h"
#include "apps/io/files.h"
#include "apps/io/video.h"

namespace pipit::cli {
namespace {

namespace fs = std::filesystem;
using compiler::Constant;
using compiler::Sample;

/// More add little to the ranges. Large inputs get fewer, to stay within a gigabyte.
size_t most_samples(const Session& session) {
  size_t bytes = 1;
  for (const pipit_tensor& input : session.inputs()) bytes += input.bytes;
  return std::clamp<size_t>((size_t{1} << 30) / bytes, 8, 128);
}

/// Calls `visit` with up to `most` of the indices below `count`, evenly spaced.
template <class Visit>
void for_some(size_t count, size_t most, const Visit& visit) {
  const size_t taken = std::min(count, most);
  for (size_t index = 0; index < taken; ++index) {
    visit(index * count / taken);
    show_progress("reading", static_cast<int>(index + 1), static_cast<int>(taken));
  }
}

std::vector<Sample> read_stacks(const Strings& paths, const Session& session) {
  const std::vector<pipit_tensor> inputs = session.inputs();
  if (paths.size() != inputs.size())
    fail("--calibrate needs a .npy file for each of the {} inputs", inputs.size());
  std::vector<Sample> samples;
  for (size_t index = 0; index < paths.size(); ++index) {
    const io::Array stack = io::read_npy(paths[index]), one = array_of(inputs[index]);
    const auto inner = std::span(one.shape).subspan(one.shape.empty() ? 0 : 1);
    const bool fits = stack.type == one.type && !one.bytes.empty() &&
                      stack.shape.size() > inner.size() &&
                      std::ranges::equal(inner, std::span(stack.shape).last(inner.size())) &&
                      stack.bytes.size() % one.bytes.size() == 0;
    if (!fits)
      fail("{} is {} {}, which is no stack of input \"{}\", {} {}", paths[index],
           io::type_name(stack.type), stack.shape, inputs[index].name, io::type_name(one.type),
           one.shape);
    const size_t count = stack.bytes.size() / one.bytes.size();
    if (index == 0) samples.resize(count);
    if (count != samples.size())
      fail("{} and {} stack different numbers of tensors", paths[0], paths[index]);
    for_some(count, most_samples(session), [&](size_t at) {
      samples[at].push_back(Constant::from_bytes(
          one.type, one.shape,
          std::span(stack.bytes).subspan(at * one.bytes.size(), one.bytes.size())));
    });
  }
  std::erase_if(samples, [](const Sample& sample) { return sample.empty(); });
  return samples;
}

/// Visits up to `most` photos, evenly spaced. The next one stands in for one that cannot be read.
void read_folder(const std::string& folder, size_t most,
                 const std::function<void(const io::Photo&)>& visit) {
  const std::vector<fs::path> photos = io::photos_in(folder);
  if (photos.empty()) fail("the folder {} has no photos", folder);
  size_t next = 0;
  bool has_read_any = false;
  for_some(photos.size(), most, [&](size_t index) {
    std::optional<io::Photo> photo;
    for (next = std::max(next, index); !photo && next < photos.size(); ++next)
      photo = read_or_pass_over(photos[next]);
    if (photo) visit(*photo);
    has_read_any |= photo.has_value();
  });
  if (!has_read_any) fail("the folder {} has no photo that can be read", folder);
}

}  // namespace

std::optional<io::Photo> read_or_pass_over(const fs::path& photo) {
  try {
    return io::read_photo(photo);
  } catch (const std::runtime_error& problem) {
    clear_progress();
    fmt::println("note: passing over a photo: {}", problem.what());
    return std::nullopt;
  }
}

void protect_samples(const Strings& paths) {
  for (const std::string& path : paths) {
    io::protect_input(path);
    if (!fs::is_directory(path)) continue;
    for (const fs::path& photo : io::photos_in(path)) io::protect_input(photo);
  }
}

std::vector<Sample> read_samples(const Strings& paths, Session& session) {
  if (paths[0].ends_with(".npy")) return read_stacks(paths, session);
  std::vector<Sample> samples;
  const auto add = [&](const io::Photo& photo) {
    set_photo(session, photo);
    const pipit_tensor input = session.inputs()[0];
    for (int slot = 1; input.shape.rank == 4 && slot < input.shape.dims[0]; ++slot)
      set_photo(session, photo, slot);
    const io::Array array = array_of(input);
    samples.push_back({Constant::from_bytes(array.type, array.shape, array.bytes)});
  };
  const size_t share = std::max<size_t>(most_samples(session) / paths.size(), 1);
  for (const std::string& path : paths) {
    if (fs::is_directory(path)) {
      read_folder(path, share, add);
    } else if (io::names_a_photo(path)) {
      io::open_for_reading(path);  // A mistyped name is a failure, and no photo to pass over.
      if (const auto photo = read_or_pass_over(path)) add(*photo);
    } else {
      io::read_video(path, static_cast<int>(share), add);
    }
  }
  return samples;
}

}  // namespace pipit::cli
