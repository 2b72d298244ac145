#include "apps/cli/baseline.h"

#include <cmath>
#include <unordered_map>

#include "apps/cli/describe.h"
#include "apps/compiler/graph/refusal.h"

namespace pipit::cli {
namespace {

using namespace compiler;

// Equal infinities agree, and so do NaNs.
double error_of(const Constant& got, const Constant& expected) {
  if (got.layout.shape != expected.layout.shape) return INFINITY;
  const std::vector<double> a = got.values<double>(), b = expected.values<double>();
  double difference = 0, size = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::isfinite(b[i])) size += b[i] * b[i];
    if (a[i] != b[i] && !(std::isnan(a[i]) && std::isnan(b[i])))
      difference += (a[i] - b[i]) * (a[i] - b[i]);
  }
  if (std::isnan(difference)) return INFINITY;
  return difference == 0
             ? 0
             : std::sqrt(difference / std::max(size, 1e-4 * static_cast<double>(a.size())));
}

Constant constant_of(const pipit_tensor& tensor) {
  const io::Array array = array_of(tensor);
  return Constant::from_bytes(array.type, array.shape, array.bytes);
}

/// The options that fix every input of the ONNX graph to what the session's next run will read.
ImportOptions as_constants(const Session& session) {
  const pipit_model& file = *session.model().get();
  const fb::Model& model = description_of(file);
  const fb::Program& first = *model.programs()->Get(0);
  ImportOptions options;
  for (const pipit_tensor& input : session.inputs())
    options.constants[input.name] = constant_of(input);
  for (const pipit_tensor& output : session.outputs()) options.outputs.emplace_back(output.name);
  for (int index = 0; index < size_of(model.fixed_inputs()); ++index) {
    const fb::Port& port = *model.fixed_inputs()->Get(index);

    options.constants[port.name()->str()] =
        Constant::borrow(decode_tensor(first, port.tensor(), constant_regions(file)));
  }
  for (int index = 0; index < size_of(model.state_inputs()); ++index) {
    const fb::Port& port = *model.state_inputs()->Get(index);
    options.constants[port.name()->str()] = std::string("0");
    options.shapes[port.name()->str()] = shape_of(decode_tensor(first, port.tensor()));
  }
  return options;
}

}  // namespace

Baseline::Baseline(const OnnxModel& source, const Session& session) {
  Graph graph;
  tensors_ = import_model(source, as_constants(session), graph).tensors;
  if (!graph.inputs.empty()) refuse("the compiled model has no input \"{}\"", graph.inputs[0].name);
  for (const Port& output : graph.outputs) outputs_.push_back(*output.value.constant());
}

std::vector<double> Baseline::output_errors(const Session& session) const {
  std::vector<double> errors;
  for (const pipit_tensor& output : session.outputs())
    errors.push_back(error_of(constant_of(output), outputs_[errors.size()]));
  return errors;
}

std::string Baseline::find_first_difference(Session& session, double tolerance) const {
  std::unordered_map<std::string_view, size_t> places;
  for (size_t place = 0; place < tensors_.size(); ++place)
    places.emplace(tensors_[place].name, place);
  size_t first = tensors_.size();
  std::string finding;
  check(session.instance().reset_state());
  session.run_observed([&](size_t index) {
    const fb::Step& step = *session.program().steps()->Get(index);
    const auto place = step.result_name() != nullptr
                           ? places.find(step.result_name()->string_view())
                           : places.end();
    if (place == places.end() || place->second >= first || session.joins_next(index)) return;
    const NamedTensor& expected = tensors_[place->second];
    if (const double error = error_of(session.read(step.result()), *expected.value.constant());
        error > tolerance) {
      first = place->second;
      finding = fmt::format(
          "\n  the first node that differs is \"{}\": its tensor \"{}\" has an error of {:.1e}\n  "
          "that is step {} on {}, which runs {}",
          expected.node, expected.name, error, index, session.kernel_of(index), nodes_of(step));
    }
  });
  return finding;
}

}  // namespace pipit::cli
