#pragma once

#include "apps/compiler/graph/graph.h"
#include "vision/outputs.h"

namespace pipit::compiler {

/// A port as the library shows it to a program, but with no data.
pipit_tensor tensor_of(const Port& port);

/// A view of a tensor's data, which the caller keeps alive.
Constant view_of(const pipit_tensor& tensor);

/// The numbers that the elements of a tensor stand for, once they are dequantized.
std::vector<double> real_values(const pipit_tensor& tensor);

/// A copy of the outputs of one run.
class Results {
 public:
  /// A tensor whose data is null gives its shape alone.
  explicit Results(std::span<const pipit_tensor> tensors);
  /// With one value for each port, or with none, for the shapes alone.
  Results(std::span<const Port> ports, std::span<const Constant> values);
  Results(Results&&) = default;
  Results& operator=(Results&&) = default;
  ~Results() = default;

  std::span<const pipit_tensor> tensors() const { return tensors_; }
  /// As the decoders read them. The view lasts as long as this object.
  vision::Outputs for_image(const vision::ImageInput& input, int32_t slot = 0) const {
    return {input, tensors_, slot};
  }

 private:
  /// Makes the tensors point to copies of their names and data.
  void keep_copies();

  std::vector<pipit_tensor> tensors_;
  std::vector<std::string> names_;
  std::vector<Constant> values_;
};

}  // namespace pipit::compiler
