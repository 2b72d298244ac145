#include "runtime/chain.h"

#include <cstring>

namespace pipit {
namespace {

/// What a band's strips should fit in: a share of L2 that leaves room for weights and streams.
constexpr int64_t strip_bytes = 256 << 10;
/// Kernels take up to this many lines together.
constexpr int fewest_lines = 2;
/// What it costs for threads to meet, and to store an element and fetch it back, as work.
constexpr int64_t meeting_work = 100'000, element_work = 3;

}  // namespace

void Chain::append(const Step& step, const Kernel& kernel, const Banding& banding) {
  links_.push_back({.banding = banding,
                    .run_band = kernel.run_band,
                    .element_bytes = static_cast<int64_t>(element_bytes(step.output().type))});
}

bool Chain::are_linked() const {
  const Banding* before = nullptr;
  for (const Link& link : links_) {
    const Banding& banding = link.banding;
    if (link.run_band == nullptr || banding.height == 0) return false;
    const int64_t read = banding.images * banding.input_height * banding.input_line;
    if (before != nullptr && (read == 0 || read != before->lines() * before->line)) return false;
    before = &banding;
  }
  return true;
}

template <class Visit>
void Chain::walk(int task, const Visit& visit) const {
  const Range share = share_of(last().pieces(), task, tasks_);
  std::array<int64_t, max_group_steps> done{};
  for (int64_t first = share.first; first < share.end; first += band_) {
    std::array<Advance, max_group_steps> advances{};
    int index = links_.size() - 1;
    advances[index].fresh = last().lines_of({first, std::min(first + band_, share.end)});
    for (; index > 0 && advances[index].fresh.size() > 0; --index) {
      const Banding &reader = links_[index].banding, &writer = links_[index - 1].banding;
      const Range read = reader.lines_under(advances[index].fresh);
      if (read.size() == 0) break;
      const Range needed =
          writer.lines_of(writer.pieces_of({read.first * reader.input_line / writer.line,
                                            divide_up(read.end * reader.input_line, writer.line)}));
      const int64_t start = std::max(needed.first, done[index - 1]);
      advances[index - 1] = {{needed.first, start}, {start, std::max(start, needed.end)}};
      done[index - 1] = advances[index - 1].fresh.end;
    }
    for (; index < links_.size(); ++index) {
      if (advances[index].fresh.size() > 0) visit(index, advances[index]);
    }
  }
}

bool Chain::plan(int threads) {
  if (!are_linked()) return false;
  // In doubles: the sums of a damaged file could overflow.
  double work = 0, stored = 0, stored_bytes = 0;
  for (const Link& link : links_) {
    const Banding& banding = link.banding;
    work += static_cast<double>(banding.work);
    task_bytes_ = std::max(task_bytes_, align_up(banding.scratch_bytes));
    if (&banding == &last()) break;
    stored += static_cast<double>(banding.lines() * banding.line);
    stored_bytes += static_cast<double>(banding.lines() * banding.line * link.element_bytes);
  }
  const auto rough_work = static_cast<int64_t>(std::min(work, 1e15));
  tasks_ = tasks_for(threads, last().pieces(), rough_work);
  const int64_t share = divide_up(last().pieces(), tasks_),
                fitting = std::max<int64_t>(
                    last().pieces() * strip_bytes / static_cast<int64_t>(stored_bytes), 1);
  band_ = align_up(divide_up(share, divide_up(share, fitting)),
                   divide_up(fewest_lines, last().lines_at_once));

  std::array<int64_t, max_group_steps> most_lines{};
  double slowest = 0;
  for (int task = 0; task < tasks_; ++task) {
    double own = 0;
    walk(task, [&](int index, const Advance& advance) {
      const Banding& banding = links_[index].banding;
      most_lines[index] = std::max(most_lines[index], advance.fresh.end - advance.kept.first);
      own += static_cast<double>(banding.work) * static_cast<double>(advance.fresh.size()) /
             static_cast<double>(banding.lines());
    });
    slowest = std::max(slowest, own);
  }
  for (int index = 0; index < links_.size() - 1; ++index) {
    Link& link = links_[index];
    link.strip_offset = task_bytes_;
    task_bytes_ += align_up(most_lines[index] * link.banding.line * link.element_bytes);
  }
  const int sharers = tasks_for(threads, threads, rough_work);
  return slowest <= (work + element_work * stored) / sharers +
                        (sharers > 1 ? meeting_work * (links_.size() - 1) : 0);
}

void Chain::run_task(int task, std::byte* scratch) const {
  // One for each step's input, and one for the last output. Both ends are tensors.
  std::array<Strip, max_group_steps + 1> strips{};
  for (int index = 0; index < links_.size() - 1; ++index)
    strips[index + 1].data = scratch + links_[index].strip_offset;
  walk(task, [&](int index, const Advance& advance) {
    const Link& link = links_[index];
    Strip& output = strips[index + 1];
    const int64_t first = advance.kept.first * link.banding.line;
    if (advance.kept.size() > 0) {
      std::memmove(output.data, output.data + (first - output.first) * link.element_bytes,
                   advance.kept.size() * link.banding.line * link.element_bytes);
    }
    output.first = first;
    link.run_band(link.state, {advance.fresh, strips[index], output, scratch});
  });
}

void Chain::run(std::byte* scratch, DeviceContext& context) const {
  context.parallel_for(tasks_, [&](int task) { run_task(task, scratch + task * task_bytes_); });
}

}  // namespace pipit
