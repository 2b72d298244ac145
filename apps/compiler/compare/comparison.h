// How far one run's outputs are from another's. `pipit verify` and calibration both go by this.
#pragma once

#include "apps/compiler/compare/decoded.h"
#include "apps/compiler/compare/parts.h"

namespace pipit::compiler {

/// Sums up RMS(got - expected) / RMS(expected). Equal infinities agree, and so do NaNs; any other
/// value that is not finite makes the error infinite.
class RelativeError {
 public:
  void add(double got, double expected);
  /// Lets the expected values have at least this sum of squares, however small they are.
  void add_to_floor(double squares) { floor_ += squares; }
  double value() const;
  /// Whether one run's values are many times the other's all through, however small both are.
  bool differs_in_magnitude() const;

 private:
  /// Sums of squares.
  double differences_ = 0, sizes_ = 0, got_sizes_ = 0, floor_ = 0;
  /// The elements that are clearly above 0 in either run.
  int64_t positive_count_ = 0;
};

struct PartError : RelativeError {
  bool is_probability = false;
};

/// The errors of one run, or of several together.
struct Errors {
  /// For each output, those of its parts.
  std::vector<std::vector<PartError>> parts;
  /// For a detector.
  std::optional<BoxChanges> boxes;
  int64_t min_box_count = 1;
  /// For any other decoder, what regret_of gives for each image.
  std::vector<double> regrets;

  /// Of the output's worst part.
  double of_output(size_t index) const;
  double worst_part() const;
  /// The larger of the shares of boxes that are lost and gained, or the mean regret.
  double decoded() const;
  double worst() const { return std::max(worst_part(), decoded()); }
};

class Comparison {
 public:
  /// What is too small to count as an error.
  struct Allowance {
    /// A part whose RMS is below this is measured as if it had this one.
    double min_rms;
    /// For add_box_changes.
    float score_slack;
    /// Fewer boxes are measured as if there were this many.
    int64_t min_box_count;
  };
  /// Calibration counts every box that falls below the threshold, so one of a few must not decide.
  static constexpr Allowance for_calibration{.min_rms = 0, .score_slack = 0, .min_box_count = 20};

  /// `graph` is the imported one, which is not fused yet.
  Comparison(const Graph& graph, const std::optional<Decoding>& decoding, Allowance allowance);

  /// Adds a run to `errors`. Both lists have the shapes of the graph's outputs.
  void add(std::span<const pipit_tensor> got, std::span<const pipit_tensor> expected,
           Errors& errors) const;

 private:
  void add_output(const pipit_tensor& got, const pipit_tensor& expected, const Parts& parts,
                  std::vector<PartError>& errors) const;

  std::vector<Parts> parts_;
  std::optional<Decoding> decoding_;
  Allowance allowance_;
};

}  // namespace pipit::compiler
