// An export is a Header, and then each plan's record and text.
#include "platforms/cuda/plan_store.h"

#include <cstring>

#include "platforms/cpu/heap.h"
#include "schema/file_header.h"

namespace pipit::cuda {
namespace {

constexpr auto as_text = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;

struct Header {
  std::array<char, 8> magic;
  /// Of the rest, seeded with the stamp.
  uint64_t checksum;

  bool operator==(const Header&) const = default;
};

Header header_for(std::span<const std::byte> plans, uint64_t stamp) {
  Header header{.checksum = hash_bytes(plans, stamp)};
  std::memcpy(header.magic.data(), PIPIT_PLANS_MAGIC, header.magic.size());
  return header;
}

}  // namespace

void CudnnPlan::measure_workspace() {
  int64_t bytes = 0;
  if (descriptor.get_all(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                         std::span(&bytes, 1)) != 1)
    descriptor = {};
  workspace_bytes = bytes;
}

const CudnnPlan* PlanStore::find(uint64_t key) const {
  const CudnnPlan* plan = first_;
  while (plan != nullptr && plan->record.key != key) plan = plan->next;
  return plan;
}

const CudnnPlan* PlanStore::add(CudnnPlan plan) {
  plan.next = first_;
  auto* const added = heap_create<CudnnPlan>(std::move(plan));
  if (added != nullptr) first_ = added;
  return added;
}

void PlanStore::clear() {
  while (first_ != nullptr) heap_destroy(std::exchange(first_, first_->next));
}

size_t PlanStore::export_to(std::span<std::byte> buffer, uint64_t stamp) const {
  size_t size = sizeof(Header);
  for (const CudnnPlan* plan = first_; plan != nullptr; plan = plan->next) {
    const int64_t length = plan->descriptor.get_all(as_text, CUDNN_TYPE_CHAR, std::span<char>());
    if (length <= 0) continue;
    CudnnPlan::Record record = plan->record;
    record.text_bytes = length;
    const size_t start = std::exchange(size, size + sizeof record + length);
    if (size > buffer.size()) continue;
    const auto text = buffer.subspan(start + sizeof record, length);
    std::memcpy(&buffer[start], &record, sizeof record);
    // A plan that cannot be read is exported as zeros, which importing passes over.
    if (plan->descriptor.get_all(as_text, CUDNN_TYPE_CHAR, text) < 0)
      std::memset(text.data(), 0, length);
  }
  if (size <= buffer.size()) {
    const Header header = header_for(buffer.first(size).subspan(sizeof header), stamp);
    std::memcpy(buffer.data(), &header, sizeof header);
  }
  return size;
}

void PlanStore::import_from(std::span<const std::byte> bytes, uint64_t stamp, const Cudnn& cudnn,
                            const PlanTarget& target) {
  Header header{};
  if (bytes.size() < sizeof header) return;
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes = bytes.subspan(sizeof header);
  if (header != header_for(bytes, stamp)) return;
  while (bytes.size() >= sizeof(CudnnPlan::Record)) {
    CudnnPlan plan;
    std::memcpy(&plan.record, bytes.data(), sizeof plan.record);
    plan.record.name.back() = '\0';
    bytes = bytes.subspan(sizeof plan.record);
    if (plan.record.text_bytes > bytes.size()) return;
    if (find(plan.record.key) == nullptr) {
      plan.descriptor = Descriptor(cudnn, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.descriptor.set(target.name_in_plan, target.type, target.value)
          .set_all(as_text, CUDNN_TYPE_CHAR, bytes.first(plan.record.text_bytes))
          .finalize();
      plan.measure_workspace();
    }
    bytes = bytes.subspan(plan.record.text_bytes);
    if (plan.descriptor) add(std::move(plan));
  }
}

}  // namespace pipit::cuda
