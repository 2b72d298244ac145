#pragma once

#include "apps/cli/session.h"
#include "apps/compiler/compare/comparison.h"
#include "apps/compiler/onnx/import.h"
#include "apps/compiler/results.h"

namespace pipit::cli {

/// Values that are smaller than this all through are compared as if they had this RMS.
inline constexpr double min_rms = 0.01;

/// Of a tensor as a whole: RMS(got - expected) / max(RMS(expected), min_rms).
double tensor_error(const compiler::Constant& got, const compiler::Constant& expected);

/// What a session's next run should give, from the importer's own folding with every input as a
/// constant: each op runs by itself on the reference kernels, with no pass, layout or arena plan.
class Baseline {
 public:
  /// Takes the session's inputs as they are, and its state as zero.
  Baseline(const compiler::OnnxModel& source, const Session& session);

  std::span<const pipit_tensor> outputs() const { return outputs_.tensors(); }

  /// Runs step by step, and describes the earliest ONNX tensor that is off, if it finds one.
  std::string find_first_difference(Session& session, double tolerance) const;

 private:
  compiler::Results outputs_{{}, {}};
  std::vector<compiler::NamedTensor> tensors_;
};

/// Compares by the parts that the source's outputs have for the session's shapes, and with the
/// decoder of the session's model.
compiler::Comparison comparison_for(const compiler::OnnxModel& source, const Session& session,
                                    double tolerance);

}  // namespace pipit::cli
