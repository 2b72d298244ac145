#include "apps/compiler/compare/comparison.h"

#include <cmath>
#include <numeric>

#include "apps/compiler/results.h"

namespace pipit::compiler {
namespace {

/// Scores that are all near 0 find nothing, so they are measured as if their RMS were 0.01. In a
/// large part that would hide a detection, so their sum of squares is never taken for more than 1,
/// which is that of a single sure one.
double floor_for_probabilities(double count) { return std::min(1e-4 * count, 1.0); }

}  // namespace

void RelativeError::add(double got, double expected) {
  if (std::isfinite(expected)) sizes_ += expected * expected;
  if (std::isfinite(got)) got_sizes_ += got * got;
  if (std::max(got, expected) > 1e-9) ++positive_count_;
  if (got != expected && !(std::isnan(got) && std::isnan(expected)))
    differences_ += (got - expected) * (got - expected);
}

double RelativeError::value() const {
  if (std::isnan(differences_)) return INFINITY;
  return differences_ == 0 ? 0 : std::sqrt(differences_ / std::max(sizes_, floor_));
}

bool RelativeError::differs_in_magnitude() const {
  // A few values may just have been rounded down to 0.
  constexpr double factor = 30;
  const auto [smaller, larger] = std::minmax(sizes_, got_sizes_);
  return positive_count_ >= 16 && larger > factor * factor * smaller;
}

double Errors::of_output(size_t index) const {
  double error = 0;
  for (const PartError& part : parts[index]) {
    // On input with nothing to find, the floor would hide that a detector's scores have died.
    const bool has_died = part.is_probability && part.differs_in_magnitude();
    error = std::max({error, part.value(), has_died ? 1.0 : 0.0});
  }
  return error;
}

double Errors::worst_part() const {
  double error = 0;
  for (size_t index = 0; index < parts.size(); ++index) error = std::max(error, of_output(index));
  return error;
}

double Errors::decoded() const {
  if (!boxes)
    return std::reduce(regrets.begin(), regrets.end()) /
           std::max(static_cast<double>(regrets.size()), 1.0);
  const auto share = [&](int64_t some, int64_t all) {
    return static_cast<double>(some) / static_cast<double>(std::max(all, min_box_count));
  };
  return std::max(share(boxes->lost, boxes->expected), share(boxes->gained, boxes->got));
}

Comparison::Comparison(const Graph& graph, const std::optional<Decoding>& decoding,
                       Allowance allowance)
    : parts_(parts_of(graph)), decoding_(decoding), allowance_(allowance) {}

void Comparison::add_output(const pipit_tensor& got, const pipit_tensor& expected,
                            const Parts& parts, std::vector<PartError>& errors) const {
  errors.resize(parts.is_probability.size());
  std::vector<double> counts(errors.size());
  const std::vector<double> ours = real_values(got), theirs = real_values(expected);
  for (size_t at = 0; const uint32_t part : parts.of_element) {
    errors[part].add(ours[at], theirs[at]);
    ++counts[part];
    ++at;
  }
  for (size_t part = 0; part < errors.size(); ++part) {
    errors[part].is_probability = parts.is_probability[part];
    errors[part].add_to_floor(parts.is_probability[part]
                                  ? floor_for_probabilities(counts[part])
                                  : counts[part] * allowance_.min_rms * allowance_.min_rms);
  }
}

void Comparison::add(std::span<const pipit_tensor> got, std::span<const pipit_tensor> expected,
                     Errors& errors) const {
  errors.parts.resize(parts_.size());
  errors.min_box_count = allowance_.min_box_count;
  for (size_t index = 0; index < parts_.size(); ++index)
    add_output(got[index], expected[index], parts_[index], errors.parts[index]);
  if (!decoding_) return;

  const auto& [input, meaning] = *decoding_;
  for (int32_t slot = 0; slot < input.batch; ++slot) {
    const vision::Outputs ours(input, got, slot), theirs(input, expected, slot);
    if (meaning.task() == PIPIT_TASK_BOXES) {
      add_box_changes(ours, theirs, meaning, allowance_.score_slack,
                      errors.boxes ? *errors.boxes : errors.boxes.emplace());
    } else {
      errors.regrets.push_back(regret_of(ours, theirs, meaning));
    }
  }
}

}  // namespace pipit::compiler
