#pragma once

#include <onnx/defs/schema.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace pipit::test {

/// Makes one small change to a model, most often one after which it still nearly makes sense.
class ModelMutator {
 public:
  ModelMutator(onnx::ModelProto& model, unsigned seed) : model_(model), numbers_(seed) {
    collect(model);
  }

  void mutate() {
    const size_t kind = below(16);
    if (kind < 2) {
      append_node();
    } else if (kind < 3) {
      fix_input();
    } else if (kind < 4) {
      model_.set_model_version(static_cast<int64_t>(below(8)));
    } else if (kind < 5 && !nodes_.empty()) {
      one_of(nodes_)->set_op_type(any_op());
    } else if (kind < 7 && !nodes_.empty()) {
      set_attribute(*one_of(nodes_));
    } else if (kind < 10 && !tensors_.empty()) {
      change_tensor(*one_of(tensors_));
    } else if (!fields_.empty()) {
      change(one_of(kind < 13 && !integers_.empty() ? integers_ : fields_));
    }
  }

 private:
  using Message = google::protobuf::Message;
  using FieldType = google::protobuf::FieldDescriptor;
  using Field = std::pair<Message*, const FieldType*>;
  using Attribute = onnx::AttributeProto;
  using Tensor = onnx::TensorProto;

  size_t below(size_t count) { return numbers_() % count; }

  template <class List>
  List::value_type one_of(const List& list) {
    return list[below(list.size())];
  }

  int64_t integer() {
    constexpr auto edges =
        std::to_array<int64_t>({255, 256, 32768, 65536, 1 << 24, 1 << 30, INT32_MAX, INT32_MIN,
                                -INT32_MAX, int64_t{1} << 32, INT64_MAX, INT64_MIN});
    if (below(5) == 0) return one_of(edges);
    return below(2) == 0 ? static_cast<int64_t>(below(3)) : static_cast<int64_t>(below(24)) - 6;
  }

  float real() {
    constexpr std::array edges{NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 1e-38F, 1e-9F, 0.5F, 0.6F};
    return below(3) == 0 ? one_of(edges) : static_cast<float>(integer());
  }

  std::string text() {
    constexpr std::array words{"",           "SAME_UPPER",    "SAME_LOWER",
                               "VALID",      "reflect",       "edge",
                               "wrap",       "linear",        "cubic",
                               "nearest",    "align_corners", "tf_crop_and_resize",
                               "not_larger", "bidirectional", "reverse",
                               "add",        "mul",           "max",
                               "mean",       "CRD",           "com.microsoft"};
    return texts_.empty() || below(3) == 0 ? one_of(words) : one_of(texts_);
  }

  std::string any_op() {
    static const std::vector<std::string> ops = [] {
      std::vector<std::string> names;
      for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas()) {
        if (schema.domain().empty()) names.push_back(schema.Name());
      }
      std::ranges::sort(names);
      return names;
    }();
    return one_of(ops);
  }

  void collect(Message& message) {
    if (auto* const node = dynamic_cast<onnx::NodeProto*>(&message)) nodes_.push_back(node);
    if (auto* const tensor = dynamic_cast<Tensor*>(&message)) tensors_.push_back(tensor);
    const auto& reflection = *message.GetReflection();
    std::vector<const FieldType*> present;
    reflection.ListFields(message, &present);
    for (const FieldType* field : present) {
      fields_.emplace_back(&message, field);
      if (field->cpp_type() <= FieldType::CPPTYPE_INT64) integers_.emplace_back(&message, field);
      const bool is_list = field->is_repeated();
      for (int index = 0; index < (is_list ? reflection.FieldSize(message, field) : 1); ++index) {
        if (field->cpp_type() == FieldType::CPPTYPE_MESSAGE) {
          collect(is_list ? *reflection.MutableRepeatedMessage(&message, field, index)
                          : *reflection.MutableMessage(&message, field));
        } else if (field->type() == FieldType::TYPE_STRING) {
          texts_.push_back(is_list ? reflection.GetRepeatedString(message, field, index)
                                   : reflection.GetString(message, field));
        }
      }
    }
  }

  void change(const Field& place) {
    const auto [message, field] = place;
    const auto& reflection = *message->GetReflection();
    if (field->is_repeated()) {
      change_list(*message, field);
      return;
    }
    switch (field->cpp_type()) {
      case FieldType::CPPTYPE_INT32:
        reflection.SetInt32(message, field, static_cast<int>(below(17)));
        break;
      case FieldType::CPPTYPE_INT64: reflection.SetInt64(message, field, integer()); break;
      case FieldType::CPPTYPE_FLOAT: reflection.SetFloat(message, field, real()); break;
      case FieldType::CPPTYPE_STRING: reflection.SetString(message, field, text()); break;
      default: reflection.ClearField(message, field);
    }
  }

  /// Drops an item, or adds one, or does both.
  void change_list(Message& message, const FieldType* field) {
    const auto& reflection = *message.GetReflection();
    const int size = reflection.FieldSize(message, field), at = static_cast<int>(below(size));
    const size_t kind = below(5);
    if (kind > 0) {
      if (field->cpp_type() == FieldType::CPPTYPE_INT64)
        reflection.AddInt64(&message, field, integer());
      if (field->cpp_type() == FieldType::CPPTYPE_FLOAT)
        reflection.AddFloat(&message, field, real());
      if (field->cpp_type() == FieldType::CPPTYPE_STRING)
        reflection.AddString(&message, field, text());
      if (field->cpp_type() == FieldType::CPPTYPE_MESSAGE)
        reflection.AddMessage(&message, field)
            ->CopyFrom(
                reflection.GetRepeatedMessage(message, field, static_cast<int>(below(size))));
    }
    reflection.SwapElements(&message, field, at, reflection.FieldSize(message, field) - 1);
    if (kind != 1) reflection.RemoveLast(&message, field);
  }

  /// Gives it the data that its type and shape call for, if that is little.
  void fill(Tensor& tensor) {
    constexpr double most_elements = 128;
    double count = 1;
    for (const int64_t extent : tensor.dims()) count *= static_cast<double>(extent);
    Tensor filled;
    filled.set_name(tensor.name());
    filled.set_data_type(tensor.data_type());
    *filled.mutable_dims() = tensor.dims();
    for (int index = 0; count <= most_elements && index < count; ++index) {
      switch (tensor.data_type()) {
        case Tensor::FLOAT: filled.add_float_data(real()); break;
        case Tensor::DOUBLE: filled.add_double_data(real()); break;
        case Tensor::INT64: filled.add_int64_data(integer()); break;
        case Tensor::UINT32:
        case Tensor::UINT64: filled.add_uint64_data(integer()); break;
        default: filled.add_int32_data(static_cast<int32_t>(integer()));
      }
    }
    tensor = filled;
  }

  void change_tensor(Tensor& tensor) {
    const size_t kind = below(6);
    if (kind == 0) tensor.set_data_type(static_cast<int>(below(17)));
    if (kind == 1) tensor.add_dims(static_cast<int64_t>(below(3)));
    if (kind == 2) tensor.clear_dims();
    if (kind == 3 && tensor.dims_size() > 0)
      tensor.set_dims(static_cast<int>(below(tensor.dims_size())), static_cast<int64_t>(below(5)));
    fill(tensor);
  }

  /// So that its readers fold.
  void fix_input() {
    onnx::GraphProto& graph = *model_.mutable_graph();
    if (graph.input_size() == 0) return;
    const onnx::ValueInfoProto& input = graph.input(static_cast<int>(below(graph.input_size())));
    Tensor& tensor = *graph.add_initializer();
    tensor.set_name(input.name());
    tensor.set_data_type(input.type().tensor_type().elem_type());
    for (const auto& dimension : input.type().tensor_type().shape().dim())
      tensor.add_dims(dimension.dim_value());
    fill(tensor);
  }

  void set_attribute(onnx::NodeProto& node) {
    const onnx::OpSchema* const schema =
        onnx::OpSchemaRegistry::Schema(node.op_type(), 1 + static_cast<int>(below(30)));
    if (schema == nullptr || schema->attributes().empty()) return;
    std::vector<std::string> names;
    for (const auto& [name, unused] : schema->attributes()) names.push_back(name);
    std::ranges::sort(names);
    const std::string name = one_of(names);
    auto& given = *node.mutable_attribute();
    const auto found = std::ranges::find(given, name, &Attribute::name);
    Attribute& attribute = found != given.end() ? *found : *given.Add();
    attribute.Clear();
    attribute.set_name(name);
    attribute.set_type(schema->attributes().at(name).type);
    if (attribute.type() == Attribute::INT) attribute.set_i(integer());
    if (attribute.type() == Attribute::FLOAT) attribute.set_f(real());
    if (attribute.type() == Attribute::STRING) attribute.set_s(text());
    for (size_t left = 1 << below(3); left > 0; --left) {
      if (attribute.type() == Attribute::INTS) attribute.add_ints(integer());
      if (attribute.type() == Attribute::FLOATS) attribute.add_floats(real());
    }
  }

  /// Behind an output, which it replaces.
  void append_node() {
    onnx::GraphProto& graph = *model_.mutable_graph();
    if (graph.output_size() == 0 || nodes_.empty()) return;
    onnx::ValueInfoProto& output =
        *graph.mutable_output(static_cast<int>(below(graph.output_size())));
    onnx::NodeProto node = *one_of(nodes_);
    if (below(3) > 0 || node.input_size() == 0) {
      node.Clear();
      node.set_op_type(any_op());
      node.add_input();
      const int count = onnx::OpSchemaRegistry::Schema(node.op_type())->min_input();
      while (node.input_size() < count) node.add_input(below(2) == 0 ? output.name() : text());
    }
    node.set_input(0, output.name());
    output.clear_type();
    output.set_name(std::to_string(below(1000)));
    node.clear_output();
    node.add_output(output.name());
    *graph.add_node() = node;
  }

  onnx::ModelProto& model_;
  std::mt19937 numbers_;
  std::vector<Field> fields_, integers_;
  std::vector<onnx::NodeProto*> nodes_;
  std::vector<Tensor*> tensors_;
  std::vector<std::string> texts_;
};

}  // namespace pipit::test
