#include "apps/cli/session.h"

#include <random>

#include "runtime/instance.h"

namespace pipit::cli {
namespace {

/// Why the arrays are not this program's inputs, or nothing.
std::string mismatch(const fb::Program& program, const std::vector<io::Array>& arrays,
                     const Strings& origins) {
  for (size_t index = 0; const fb::Port* port : *program.inputs()) {
    const Tensor wanted = decode_tensor(program, port->tensor());
    const io::Array& given = arrays[index];
    if (given.type != wanted.type || given.shape != shape_of(wanted)) {
      return fmt::format("{} is {} {}, but input \"{}\" is {} {}",
                         index < origins.size() ? origins[index] : "the data",
                         io::type_name(given.type), given.shape, port->name()->string_view(),
                         io::type_name(wanted.type), shape_of(wanted));
    }
    ++index;
  }
  return {};
}

}  // namespace

Session::Session(Model model, const RunSettings& settings, std::shared_ptr<const Backend> backend)
    : model_(std::make_shared<Model>(std::move(model))),
      backend_(backend ? std::move(backend) : std::make_shared<Backend>(settings)) {
  create(settings, nullptr);
}

Session::Session(const Session& first, const RunSettings& settings)
    : model_(first.model_), backend_(std::make_shared<Backend>(settings)) {
  create(settings, first.instance_.get());
}

void Session::create(const RunSettings& settings, const pipit_instance* weights_of) {
  const Libraries libraries = choose_libraries(backend_->device(), settings.kernels);
  Strings nodes(settings.pins.size());
  std::vector<pipit_pin> pins;
  for (size_t index = 0; index < nodes.size(); ++index) {
    const auto [node, library] = split_assignment("--pin", settings.pins[index]);
    nodes[index] = node;
    pins.push_back({nodes[index].c_str(), find_library(backend_->device(), library)});
  }

  check(instance_.create(*model_,
                         {backend_->context(), libraries, pins, weights_of, settings.step_by_step},
                         &memory_));
  backend_->save_plans();
  program_ = programs().front();
}

std::vector<const fb::Program*> Session::programs() const {
  std::vector<const fb::Program*> result;
  for (const fb::Program* program : *description_of(*model_->get()).programs()) {
    if (program->device() == backend_->device()) result.push_back(program);
  }
  return result;
}

void Session::select(const fb::Program& program) {
  std::vector<pipit_shape> shapes;
  for (const fb::Port* port : *program.inputs()) {
    const Tensor tensor = decode_tensor(program, port->tensor());
    std::ranges::copy(tensor.shape, shapes.emplace_back(tensor.rank).dims);
  }
  check(instance_.select_shapes(shapes));
  program_ = &program;
}

std::vector<pipit_tensor> Session::inputs() const {
  std::vector<pipit_tensor> tensors(instance_.input_count());
  for (size_t index = 0; index < tensors.size(); ++index)
    check(instance_.input(index, tensors[index]));
  return tensors;
}

std::vector<pipit_tensor> Session::outputs() const {
  std::vector<pipit_tensor> tensors(instance_.output_count());
  for (size_t index = 0; index < tensors.size(); ++index)
    check(instance_.output(index, tensors[index]));
  return tensors;
}

void Session::set_inputs(const std::vector<io::Array>& arrays, const Strings& origins) {
  if (arrays.size() != instance_.input_count()) {
    Strings names;
    for (const pipit_tensor& input : inputs()) names.emplace_back(input.name);
    fail("the model takes {} inputs {}, and was given {}", names.size(), names, arrays.size());
  }
  Strings reasons;
  for (const fb::Program* candidate : programs()) {
    if (!reasons.emplace_back(mismatch(*candidate, arrays, origins)).empty()) continue;
    select(*candidate);
    for (size_t index = 0; const pipit_tensor& input : inputs()) {
      std::ranges::copy(arrays[index++].bytes, static_cast<std::byte*>(input.data));
    }
    return;
  }
  fail("{}{}", reasons[0],
       reasons.size() > 1 ? ", and no other compiled set of shapes matches" : "");
}

// NOLINTNEXTLINE(readability-make-member-function-const): it writes the instance's inputs
void Session::set_random_inputs() {
  std::mt19937 random(1);
  for (const pipit_tensor& input : inputs()) {
    const auto type = static_cast<DataType>(input.type);
    // In pieces, which add nothing to the peak of memory that `pipit bench` reports.
    auto* next = static_cast<std::byte*>(input.data);
    for (size_t left = input.bytes / element_bytes(type); left > 0;) {
      std::vector<float> numbers(std::min<size_t>(left, 16384), 1);
      if (is_floating(type))
        std::ranges::generate(numbers,
                              [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
      const auto converted = compiler::Constant::of(numbers, {std::ssize(numbers)}).converted(type);
      next = std::ranges::copy(converted.bytes(), next).out;
      left -= numbers.size();
    }
  }
}

std::vector<io::Array> Session::read_outputs() const {
  std::vector<io::Array> arrays;
  std::ranges::transform(outputs(), std::back_inserter(arrays), array_of);
  return arrays;
}

void Session::run(unsigned flags) {
  check(instance_.start(flags));
  check(instance_.wait());
}

void Session::run_observed(const std::function<void(size_t)>& observer) {
  auto callable = observer;
  const pipit_observer forward = [](void* user, size_t step, const void* /*arena*/) {
    (*static_cast<decltype(callable)*>(user))(step);
  };
  check(Status::of(pipit_run_observed, instance_.get(), forward, &callable));
}

compiler::Constant Session::read(int tensor) const {
  const pipit_instance& instance = *instance_.get();
  const Tensor found = decode_tensor(program(), tensor, instance.regions);
  if (instance.executor == nullptr) return compiler::Constant::borrow(found);
  const uint64_t bytes = region_sizes(*instance.model, program())[found.storage];
  const auto region = std::make_shared<std::vector<std::byte>>(bytes);
  pipit_error error{};
  if (instance.executor->read(instance.regions[found.storage], *region, &error) != PIPIT_OK)
    fail("{}", error.message);
  compiler::Constant view = compiler::Constant::borrow(found);
  view.buffer = {region, region->data() + found.offset};
  return view;
}

pipit_step Session::describe_step(size_t step) const {
  pipit_step description{};
  check(Status::of(pipit_describe_step, instance_.get(), step, &description));
  return description;
}

std::string Session::kernel_of(size_t step) const {
  const pipit_step description = describe_step(step);
  return fmt::format("{}:{}", description.library, description.kernel);
}

std::vector<int64_t> shape_of(const Tensor& tensor) {
  return {tensor.shape.begin(), tensor.shape.begin() + tensor.rank};
}

io::Array array_of(const pipit_tensor& tensor) {
  const auto* const bytes = static_cast<const std::byte*>(tensor.data);
  return {static_cast<DataType>(tensor.type),
          {tensor.shape.dims, tensor.shape.dims + tensor.shape.rank},
          {bytes, bytes + tensor.bytes}};
}

}  // namespace pipit::cli
