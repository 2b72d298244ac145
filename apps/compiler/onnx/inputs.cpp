#include "apps/compiler/onnx/inputs.h"

#include <onnx/onnx_pb.h>

#include <charconv>
#include <ranges>

#include "apps/compiler/graph/views.h"

namespace pipit::compiler {
namespace {

using Input = onnx::ValueInfoProto;
using Dimension = onnx::TensorShapeProto::Dimension;

const auto& dimensions_of(const Input& input) { return input.type().tensor_type().shape().dim(); }

bool is_fixed(const Dimension& dimension) {
  return dimension.has_dim_value() && dimension.dim_value() >= 0;
}

/// The name that ties a dimension to others, if it has one. Some exporters give every free
/// dimension the same placeholder, which ties nothing.
std::string symbol_of(const Dimension& dimension) {
  const std::string& name = dimension.dim_param();
  return name != "?" && name != "None" && name != "-1" ? name : "";
}

std::string describe_shape(const Input& input) {
  std::vector<std::string> words;
  for (const Dimension& dimension : dimensions_of(input)) {
    const std::string name = dimension.dim_param().empty() ? "?" : dimension.dim_param();
    words.push_back(is_fixed(dimension) ? std::to_string(dimension.dim_value()) : name);
  }
  return fmt::format("[{}]", fmt::join(words, ", "));
}

template <class T>
Constant parse_numbers(const std::string& text) {
  std::vector<T> numbers;
  for (const auto part : std::views::split(text, ',')) {
    std::string_view word(part.begin(), part.end());
    if (word == "true" || word == "false") word = word == "true" ? "1" : "0";
    const auto [end, failure] =
        std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
    require(failure == std::errc{} && end == word.data() + word.size(),
            "--constant: \"{}\" is no {}", word, std::is_integral_v<T> ? "whole number" : "number");
  }
  return Constant::of(numbers, {std::ssize(numbers)});
}

class InputImporter {
 public:
  InputImporter(const ImportOptions& options, std::vector<std::string>& notes)
      : options_(options), notes_(notes) {}

  /// Named dimensions take their extents from --shape, and a leading one that is left over is 1.
  void learn_symbols(const std::vector<const Input*>& inputs) {
    for (const Input* input : inputs) {
      const auto given = options_.shapes.find(input->name());
      if (given == options_.shapes.end() ||
          std::ssize(given->second) != dimensions_of(*input).size())
        continue;
      for (int axis = 0; const Dimension& dimension : dimensions_of(*input)) {
        symbols_.emplace(symbol_of(dimension), given->second[axis++]);
      }
    }
    for (const Input* input : inputs) {
      if (dimensions_of(*input).empty()) continue;
      // The side of a square is no batch.
      const std::string symbol = symbol_of(dimensions_of(*input)[0]);
      if (std::ranges::count(dimensions_of(*input), symbol, symbol_of) == 1)
        batch_symbols_.insert(symbol);
    }
    symbols_.erase("");
    batch_symbols_.erase("");
  }

  Shape shape_of(const Input& input) {
    if (const auto given = options_.shapes.find(input.name()); given != options_.shapes.end()) {
      return checked(input, given->second);
    }
    const std::string flag = "--shape " + shell_word(input.name()) + "=";
    if (!input.type().tensor_type().has_shape()) {
      throw Refusal(fmt::format("input \"{}\" has no shape", input.name()),
                    "give it one: " + flag + "1x3x224x224");
    }
    Shape shape;
    bool assumes_batch = false;
    for (const Dimension& dimension : dimensions_of(input)) {
      const std::string symbol = symbol_of(dimension);
      if (is_fixed(dimension) || symbols_.contains(symbol)) {
        shape.push_back(is_fixed(dimension) ? dimension.dim_value() : symbols_[symbol]);
      } else {
        const bool is_batch = shape.empty() || batch_symbols_.contains(symbol);
        assumes_batch |= is_batch;
        shape.push_back(is_batch ? 1 : -1);
      }
    }
    if (std::ranges::count(shape, -1) > 0) {
      std::ranges::replace(shape, -1, 224);
      throw Refusal(
          fmt::format("input \"{}\" has free dimensions {}", input.name(), describe_shape(input)),
          fmt::format("fix them, for example: {}{}", flag, fmt::join(shape, "x")));
    }
    if (assumes_batch) {
      notes_.push_back(
          fmt::format("input \"{}\" {} has a free batch, taken as 1; --shape sets another",
                      input.name(), describe_shape(input)));
    }
    return shape;
  }

  Constant constant_of(const Input& input, DataType type, const FixedValue& fixed) {
    if (const auto* tensor = std::get_if<Constant>(&fixed)) {
      require(tensor->type == type, "--constant: input \"{}\" is {}, not {}", input.name(),
              fb::EnumNameDataType(type), fb::EnumNameDataType(tensor->type));
      checked(input, tensor->layout.shape);
      FoldingBudget::add_source("--constant " + input.name(), tensor->bytes().size());
      return *tensor;
    }
    const auto& text = std::get<std::string>(fixed);
    const Constant numbers =
        is_floating(type) ? parse_numbers<double>(text) : parse_numbers<int64_t>(text);
    const Value list(numbers.converted(type));
    require(is_floating(type) || list.constant()->values<int64_t>() == numbers.values<int64_t>(),
            "--constant: {} does not fit input \"{}\", which is {}", text, input.name(),
            fb::EnumNameDataType(type));
    if (dimensions_of(input).size() == 1 && !is_fixed(dimensions_of(input)[0]) &&
        !options_.shapes.contains(input.name())) {
      return *list.constant();
    }
    const Shape shape = shape_of(input);
    require(list.elements() == 1 || list.elements() == element_count(shape),
            "--constant: input \"{}\" {} takes one number or {}", input.name(), shape,
            element_count(shape));
    return *(list.elements() == 1 ? broadcast(reshape(list, {}), shape) : reshape(list, shape))
                .constant();
  }

 private:
  static Shape checked(const Input& input, const Shape& shape) {
    const auto agrees = [](const Dimension& dimension, int64_t extent) {
      return !is_fixed(dimension) || dimension.dim_value() == extent;
    };
    require(!input.type().tensor_type().has_shape() ||
                std::ranges::equal(dimensions_of(input), shape, agrees),
            "input \"{}\" is {} in the model, so it cannot be {}", input.name(),
            describe_shape(input), shape);
    return shape;
  }

  const ImportOptions& options_;
  std::vector<std::string>& notes_;
  std::map<std::string, int64_t> symbols_;
  std::set<std::string> batch_symbols_;
};

void check_names(const std::vector<const Input*>& inputs, const ImportOptions& options,
                 ProblemList& problems) {
  std::vector<std::string> known;
  std::ranges::transform(inputs, std::back_inserter(known), &Input::name);
  const auto check = [&](std::string_view flag, const std::string& name) {
    if (std::ranges::count(known, name) > 0) return;
    problems.add(Refusal(fmt::format("{} names \"{}\", which is no input", flag, name),
                         fmt::format("the inputs are {}", known)));
  };
  for (const auto& [name, shape] : options.shapes) check("--shape", name);
  for (const auto& [name, value] : options.constants) check("--constant", name);
  for (const StateLink& link : options.states) {
    check("--state", link.input);
    if (options.constants.contains(link.input) ||
        std::ranges::count(options.states, link.input, &StateLink::input) > 1) {
      problems.add(Refusal(fmt::format("input \"{}\" is given a value twice", link.input)));
    }
  }
}

}  // namespace

void import_inputs(const OnnxModel& model, const ImportOptions& options, Graph& graph, Scope& scope,
                   ProblemList& problems, std::vector<std::string>& notes) {
  std::vector<const Input*> inputs;
  for (const Input& input : model.proto().graph().input()) {
    // An initializer that is also listed as an input is a constant, unless the user replaces it.
    if (!scope.initializers.contains(input.name()) || options.constants.contains(input.name()))
      inputs.push_back(&input);
  }
  check_names(inputs, options, problems);
  InputImporter importer(options, notes);
  importer.learn_symbols(inputs);

  for (const Input* input : inputs) {
    const std::string& name = input->name();
    const auto [place, is_new] = scope.entries.try_emplace(name);
    Entry& entry = place->second;
    try {
      require(is_new, "two inputs are named \"{}\"", name);
      const int rank = dimensions_of(*input).size();
      require(rank <= max_rank, "the rank of input \"{}\" is {}, and the limit is {}", name, rank,
              max_rank);
      require(input->type().has_tensor_type(), "input \"{}\" is no tensor, which is not supported",
              name);
      const DataType type = from_onnx_type(input->type().tensor_type().elem_type());
      Value value;
      if (const auto fixed = options.constants.find(name); fixed != options.constants.end()) {
        value = Value(importer.constant_of(*input, type, fixed->second));
        graph.fixed_inputs.push_back({name, value});
      } else if (std::ranges::count(options.states, name, &StateLink::input) > 0) {
        value = graph.make_input(type, importer.shape_of(*input));
        graph.states.push_back({{name, value}});
      } else {
        value = graph.make_input(type, importer.shape_of(*input));
        graph.inputs.push_back({name, value});
      }
      value->name = name;
      entry = Entry::of(value);
    } catch (const Refusal& refusal) {
      problems.add(refusal);
    }
  }
}

}  // namespace pipit::compiler
