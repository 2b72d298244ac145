#include <numeric>
#include <set>

#include "apps/compiler/plan/schedule.h"

namespace pipit::compiler {
namespace {

constexpr uint64_t unplaced = UINT64_MAX;
/// Bounds the pairs of blocks that the search for a small plan looks at.
constexpr size_t work_allowed = 4'000'000;

struct Block {
  int buffer;
  uint64_t bytes;
  Lifetime lifetime;
  /// The blocks that are alive at some same step.
  std::vector<int> rivals;
};

struct Placement {
  std::vector<uint64_t> offsets;
  uint64_t bytes = 0;
};

uint64_t aligned_bytes(const Schedule& schedule, const Buffer& buffer) {
  // What a GPU's widest loads and its libraries want.
  return align_up(buffer.bytes(), schedule.device == Device::cuda ? 256 : memory_alignment);
}

/// In the order of their first steps.
std::vector<Block> blocks_of(const Schedule& schedule) {
  const std::vector<Lifetime> lifetimes = schedule.lifetimes();
  std::vector<Block> blocks;
  for (int index = 0; index < std::ssize(schedule.buffers); ++index) {
    const Buffer& buffer = schedule.buffers[index];
    if (schedule.storage_of(buffer) == Storage::arena && lifetimes[index].last >= 0 &&
        buffer.elements > 0) {
      blocks.push_back({index, aligned_bytes(schedule, buffer), lifetimes[index]});
    }
  }
  std::ranges::stable_sort(blocks, {}, [](const Block& block) { return block.lifetime.first; });
  return blocks;
}

/// Calls `begin` on each block in turn, after `end` on those that died before it.
template <class Begin, class End>
void sweep(const std::vector<Block>& blocks, Begin begin, End end) {
  std::set<std::pair<int, int>> alive;  // last step, block
  for (int index = 0; index < std::ssize(blocks); ++index) {
    while (!alive.empty() && alive.begin()->first < blocks[index].lifetime.first) {
      end(alive.extract(alive.begin()).value().second);
    }
    begin(index, alive);
    alive.emplace(blocks[index].lifetime.last, index);
  }
}

uint64_t peak_live_bytes(const std::vector<Block>& blocks) {
  uint64_t live = 0, peak = 0;
  sweep(
      blocks, [&](int index, const auto&) { peak = std::max(peak, live += blocks[index].bytes); },
      [&](int index) { live -= blocks[index].bytes; });
  return peak;
}

/// Reuses whole slots in one sweep: rarely the smallest plan, but quick however wide the graph is.
Placement place_in_slots(const std::vector<Block>& blocks) {
  Placement placement{std::vector<uint64_t>(blocks.size())};
  std::set<std::pair<uint64_t, uint64_t>> free_slots;  // bytes, offset
  std::vector<uint64_t> slot_bytes(blocks.size());
  const auto begin = [&](int index, const auto&) {
    const auto slot = free_slots.lower_bound({blocks[index].bytes, 0});
    std::tie(slot_bytes[index], placement.offsets[index]) =
        slot != free_slots.end() ? free_slots.extract(slot).value()
                                 : std::pair(blocks[index].bytes, placement.bytes);
    placement.bytes = std::max(placement.bytes, placement.offsets[index] + slot_bytes[index]);
  };
  sweep(blocks, begin,
        [&](int index) { free_slots.emplace(slot_bytes[index], placement.offsets[index]); });
  return placement;
}

/// Lists each block's rivals, and returns how many pairs there are; or nothing, if over `most`.
std::optional<size_t> find_rivals(std::vector<Block>& blocks, size_t most) {
  size_t pairs = 0;
  const auto begin = [&](int index, const auto& alive) {
    pairs += alive.size();
    if (pairs > most) return;
    for (const auto& [last, other] : alive) {
      blocks[index].rivals.push_back(other);
      blocks[other].rivals.push_back(index);
    }
  };
  sweep(blocks, begin, [](int) {});
  return pairs <= most ? std::optional(pairs) : std::nullopt;
}

/// Puts each block of `order` at the lowest offset that its placed rivals leave free.
Placement place_lowest(const std::vector<Block>& blocks, const std::vector<int>& order,
                       Placement placement = {}) {
  placement.offsets.resize(blocks.size(), unplaced);
  std::vector<std::pair<uint64_t, uint64_t>> taken;
  for (const int index : order) {
    taken.clear();
    for (const int rival : blocks[index].rivals) {
      const uint64_t start = placement.offsets[rival];
      if (start != unplaced) taken.emplace_back(start, start + blocks[rival].bytes);
    }
    std::ranges::sort(taken);
    uint64_t offset = 0;
    for (const auto& [start, end] : taken) {
      if (offset + blocks[index].bytes <= start) break;
      offset = std::max(offset, end);
    }
    placement.offsets[index] = offset;
    placement.bytes = std::max(placement.bytes, offset + blocks[index].bytes);
  }
  return placement;
}

/// Places the largest blocks first. Then, again and again, the blocks that ended above `goal` move
/// toward the front of the order.
void improve(std::vector<Block> blocks, uint64_t goal, Placement& best) {
  constexpr size_t most_rounds = 400;
  const auto pairs = find_rivals(blocks, work_allowed);
  if (!pairs) return;
  std::vector<int> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> urgency;
  for (const Block& block : blocks) urgency.push_back(static_cast<double>(block.bytes));
  const size_t rounds = std::min(work_allowed / (*pairs + blocks.size()) + 1, most_rounds);
  for (size_t round = 0; round < rounds && best.bytes > goal; ++round) {
    std::ranges::stable_sort(order, std::greater{}, [&](int index) { return urgency[index]; });
    const Placement tried = place_lowest(blocks, order);
    for (size_t index = 0; index < blocks.size(); ++index) {
      if (tried.offsets[index] + blocks[index].bytes > goal) urgency[index] *= 1.5;
    }
    if (tried.bytes < best.bytes) best = tried;
  }
}

Placement place(const std::vector<Block>& blocks) {
  const uint64_t goal = peak_live_bytes(blocks);
  Placement placement = place_in_slots(blocks);
  if (placement.bytes > goal) improve(blocks, goal, placement);
  return placement;
}

/// Plans the other blocks as if groups had no private ones, which then fill the gaps or lie above.
/// An instance that runs groups by bands needs only the lower part.
Placement place_private_last(std::vector<Block> blocks, const std::vector<bool>& is_private) {
  const auto is_last = [&](const Block& block) { return is_private[block.buffer]; };
  std::vector<Block> shared;
  std::ranges::remove_copy_if(blocks, std::back_inserter(shared), is_last);
  if (shared.size() == blocks.size() || !find_rivals(blocks, work_allowed)) return place(blocks);
  const Placement lower = place(shared);
  Placement placement{.bytes = lower.bytes};
  std::vector<int> order;
  for (int index = 0, next = 0; index < std::ssize(blocks); ++index) {
    placement.offsets.push_back(is_last(blocks[index]) ? unplaced : lower.offsets[next++]);
    if (is_last(blocks[index])) order.push_back(index);
  }
  std::ranges::stable_sort(order, std::greater{}, [&](int index) { return blocks[index].bytes; });
  return place_lowest(blocks, order, placement);
}

}  // namespace

void plan_arena(Schedule& schedule) {
  const std::vector<Block> blocks = blocks_of(schedule);
  schedule.live_bytes = peak_live_bytes(blocks);
  Placement placement = place_private_last(blocks, schedule.private_buffers());
  // An instance that runs step by step needs all of it.
  if (placement.bytes * 10 > schedule.live_bytes * 11)
    placement = std::min(placement, place(blocks),
                         [](const Placement& a, const Placement& b) { return a.bytes < b.bytes; });
  for (size_t index = 0; index < blocks.size(); ++index) {
    schedule.buffers[blocks[index].buffer].offset = placement.offsets[index];
  }
  schedule.arena_bytes = placement.bytes;

  for (const Role role : {Role::state, Role::input, Role::output}) {
    uint64_t& end = role == Role::state ? schedule.state_bytes : schedule.port_bytes;
    for (Buffer& buffer : schedule.buffers) {
      if (buffer.role != role || buffer.tensors.empty() ||
          schedule.storage_of(buffer) == Storage::arena)
        continue;
      buffer.offset = std::exchange(end, end + aligned_bytes(schedule, buffer));
    }
  }
}

}  // namespace pipit::compiler
