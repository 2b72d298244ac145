#include "apps/cli/baseline.h"

#include <cmath>
#include <unordered_map>

#include "apps/cli/describe.h"
#include "apps/compiler/graph/refusal.h"

namespace pipit::cli {
namespace {

using namespace compiler;

Constant constant_of(const pipit_tensor& tensor) {
  const io::Array array = array_of(tensor);
  return Constant::from_bytes(array.type, array.shape, array.bytes);
}

/// The options that give the ONNX graph the session's shapes and outputs, and zero for its state.
ImportOptions as_compiled(const Session& session) {
  const pipit_model& file = *session.model().get();
  const fb::Model& model = description_of(file);
  const fb::Program& first = *model.programs()->Get(0);
  ImportOptions options;
  for (const pipit_tensor& input : session.inputs())
    options.shapes[input.name] = view_of(input).layout.shape;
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

std::optional<Decoding> decoding_of(const Session& session) {
  if (session.model().task() == PIPIT_TASK_UNKNOWN) return std::nullopt;
  Decoding decoding;
  check(Status::of(vision::as_image_input, session.inputs().at(0), std::ref(decoding.input)));
  const std::vector<pipit_tensor> outputs = session.outputs();
  decoding.meaning =
      vision::meaning_of(description_of(*session.model().get()), {decoding.input, outputs});
  return decoding;
}

}  // namespace

double tensor_error(const Constant& got, const Constant& expected) {
  if (got.layout.shape != expected.layout.shape) return INFINITY;
  const std::vector<double> ours = got.values<double>(), theirs = expected.values<double>();
  RelativeError error;
  for (size_t at = 0; at < ours.size(); ++at) error.add(ours[at], theirs[at]);
  error.add_to_floor(static_cast<double>(ours.size()) * min_rms * min_rms);
  return error.value();
}

Baseline::Baseline(const OnnxModel& source, const Session& session) {
  ImportOptions options = as_compiled(session);
  for (const pipit_tensor& input : session.inputs()) {
    options.shapes.erase(input.name);
    options.constants[input.name] = constant_of(input);
  }
  Graph graph;
  tensors_ = import_model(source, options, graph).tensors;
  if (!graph.inputs.empty()) refuse("the compiled model has no input \"{}\"", graph.inputs[0].name);
  std::vector<Constant> values;
  for (const Port& output : graph.outputs) values.push_back(*output.value.constant());
  outputs_ = Results(graph.outputs, values);
}

Comparison comparison_for(const OnnxModel& source, const Session& session, double tolerance) {
  Graph graph;
  import_model(source, as_compiled(session), graph);
  graph.prune();
  return {graph,
          decoding_of(session),
          {.min_rms = min_rms, .score_slack = static_cast<float>(tolerance), .min_box_count = 1}};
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
    if (const double error = tensor_error(session.read(step.result()), *expected.value.constant());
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
