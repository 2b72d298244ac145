// The baseline is the importer's own folding, with every input as a constant: each op runs by
// itself on the reference kernels, and no pass, layout or arena plan is involved.
#include <cmath>
#include <unordered_map>

#include "apps/cli/describe.h"
#include "apps/cli/session.h"
#include "apps/compiler/onnx/import.h"
#include "apps/compiler/onnx/problems.h"

namespace pipit::cli {
namespace {

using namespace compiler;

/// RMS(got - expected) / max(RMS(expected), 0.01). Equal infinities and NaNs agree.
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

/// Borrows the tensor's memory.
Constant view_of(const Tensor& tensor) {
  const Layout layout{shape_of(tensor),
                      {tensor.strides.begin(), tensor.strides.begin() + tensor.rank}};
  return {tensor.type, layout, {std::shared_ptr<void>(), tensor.data}};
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
    const Regions regions{nullptr, const_cast<std::byte*>(constants_of(file).data())};
    options.constants[port.name()->str()] = view_of(decode_tensor(first, port.tensor(), regions));
  }
  for (int index = 0; index < size_of(model.state_inputs()); ++index) {
    const fb::Port& port = *model.state_inputs()->Get(index);
    options.constants[port.name()->str()] = std::string("0");
    options.shapes[port.name()->str()] = shape_of(decode_tensor(first, port.tensor()));
  }
  return options;
}

/// Runs again, step by step, to find the earliest ONNX tensor that is off.
std::string find_first_difference(Session& session, const Imported& baseline, double tolerance) {
  std::unordered_map<std::string_view, size_t> places;
  for (size_t place = 0; place < baseline.tensors.size(); ++place)
    places.emplace(baseline.tensors[place].name, place);
  size_t first = baseline.tensors.size();
  std::string finding;
  check(session.instance().reset_state());
  session.run_observed([&](size_t index, const std::byte* arena) {
    const fb::Step& step = *session.program().steps()->Get(index);
    const auto place = step.result_name() != nullptr
                           ? places.find(step.result_name()->string_view())
                           : places.end();
    if (place == places.end() || place->second >= first) return;
    const Tensor result =
        decode_tensor(session.program(), step.result(), {const_cast<std::byte*>(arena)});
    if (result.storage != Storage::arena) return;
    const NamedTensor& expected = baseline.tensors[place->second];
    if (const double error = error_of(view_of(result), *expected.value.constant());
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

void verify_selected(Session& session, const OnnxModel& source, const VerifyArguments& arguments) {
  Graph graph;
  const Imported baseline = import_model(source, as_constants(session), graph);
  if (!graph.inputs.empty()) refuse("it has no input \"{}\"", graph.inputs[0].name);
  check(session.instance().reset_state());
  session.run();
  bool matches = true;
  for (size_t index = 0; const pipit_tensor& output : session.outputs()) {
    const Value& expected = graph.outputs[index++].value;
    const double error = error_of(constant_of(output), *expected.constant());
    // Two right answers in f32 can round to neighbouring 16-bit values.
    const double rounding = expected.type() == DataType::f16
                                ? 0x1p-11
                                : (expected.type() == DataType::bf16 ? 0x1p-8 : 0);
    const bool is_close = error <= arguments.tolerance + rounding;
    fmt::println("{} {} {}: error {:.1e}", is_close ? "ok  " : "FAIL", output.name,
                 expected.shape(), error);
    matches &= is_close;
  }
  if (!matches)
    fail("{} differs from {}{}", arguments.model, arguments.source,
         find_first_difference(session, baseline, arguments.tolerance));
}

}  // namespace

void verify(const VerifyArguments& arguments) try {
  const OnnxModel source = OnnxModel::open(arguments.source);
  Session session(open_model(arguments.model), arguments.settings);
  if (!arguments.inputs.empty()) {
    std::vector<io::Array> arrays;
    for (const std::string& file : arguments.inputs) arrays.push_back(io::read_npy(file));
    session.set_inputs(arrays, arguments.inputs);
    return verify_selected(session, source, arguments);
  }
  for (const fb::Program* program : session.programs()) {
    session.select(*program);
    session.set_random_inputs();
    verify_selected(session, source, arguments);
  }
} catch (const Problems& problems) {
  fail("cannot compare {} with {}\n{}", arguments.model, arguments.source, problems.what());
} catch (const Refusal& refusal) {
  fail("cannot compare {} with {}: {}", arguments.model, arguments.source, refusal.what());
}

}  // namespace pipit::cli
