#pragma once

#include "apps/cli/session.h"
#include "apps/compiler/onnx/import.h"

namespace pipit::cli {

/// What a session's next run should give, from the importer's own folding with every input as a
/// constant: each op runs by itself on the reference kernels, with no pass, layout or arena plan.
/// An error is RMS(got - expected) / max(RMS(expected), 0.01).
class Baseline {
 public:
  /// Takes the session's inputs as they are, and its state as zero.
  Baseline(const compiler::OnnxModel& source, const Session& session);

  std::vector<double> output_errors(const Session& session) const;

  /// Runs step by step, and describes the earliest ONNX tensor that is off, if it finds one.
  std::string find_first_difference(Session& session, double tolerance) const;

 private:
  std::vector<compiler::Constant> outputs_;
  std::vector<compiler::NamedTensor> tensors_;
};

}  // namespace pipit::cli
