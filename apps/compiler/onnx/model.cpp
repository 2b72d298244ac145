#include "apps/compiler/onnx/model.h"

#include <onnx/defs/parser.h>
#include <onnx/onnx_pb.h>

#include <charconv>
#include <fstream>

#include "apps/compiler/graph/budget.h"
#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/onnx/limits.h"
#include "apps/compiler/onnx/model_file.h"
#include "apps/io/files.h"

namespace pipit::compiler {
namespace {

using Proto = onnx::TensorProto;

/// Indexed by DataType.
constexpr std::array onnx_types{Proto::FLOAT, Proto::FLOAT16, Proto::BFLOAT16, Proto::DOUBLE,
                                Proto::INT8,  Proto::UINT8,   Proto::INT16,    Proto::UINT16,
                                Proto::INT32, Proto::UINT32,  Proto::INT64,    Proto::UINT64,
                                Proto::BOOL};

/// ONNX keeps narrow types in the low bytes of a wider field.
template <class Field>
Constant from_field(const Field& field, DataType type, const Shape& shape) {
  std::vector<std::byte> bytes;
  for (auto number : field) {
    if (type == DataType::boolean) number = number != 0 ? 1 : 0;
    const auto low = std::as_bytes(std::span(&number, 1)).first(element_bytes(type));
    bytes.insert(bytes.end(), low.begin(), low.end());
  }
  return Constant::from_bytes(type, shape, bytes);
}

uint64_t parse_size(const std::string& text) {
  uint64_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(failure == std::errc{} && end == text.data() + text.size(),
          "external data has \"{}\" for a size", text);
  return number;
}

/// Protects every file that holds a tensor of `message` or of a message within it. That includes
/// those of tensors which this compilation never reads, since they are part of the model.
void protect_external_data(const google::protobuf::Message& message,
                           const std::filesystem::path& folder) {
  if (message.GetDescriptor() == Proto::descriptor()) {
    for (const auto& entry : static_cast<const Proto&>(message).external_data()) {
      if (entry.key() == "location") io::protect_input(folder / entry.value());
    }
    return;
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      protect_external_data(reflection.GetMessage(message, field), folder);
      continue;
    }
    for (int index = 0; index < reflection.FieldSize(message, field); ++index)
      protect_external_data(reflection.GetRepeatedMessage(message, field, index), folder);
  }
}

}  // namespace

DataType from_onnx_type(int64_t onnx_type) {
  const auto* const found = std::ranges::find(onnx_types, onnx_type);
  if (found != onnx_types.end()) return static_cast<DataType>(found - onnx_types.begin());
  const std::string name(onnx::TensorProto_DataType_Name(static_cast<int>(onnx_type)));
  refuse("element type {} is not supported", name.empty() ? std::to_string(onnx_type) : name);
}

int to_onnx_type(DataType type) { return onnx_types.at(static_cast<size_t>(type)); }

OnnxModel OnnxModel::open(const std::filesystem::path& path) {
  OnnxModel model;
  model.proto_ = std::make_shared<onnx::ModelProto>();
  model.folder_ = std::filesystem::absolute(path).parent_path();
  parse_model_file(path, *model.proto_);
  protect_external_data(*model.proto_, model.folder_);
  return model;
}

OnnxModel OnnxModel::parse_text(const std::string& text) {
  OnnxModel model;
  model.proto_ = std::make_shared<onnx::ModelProto>();
  const auto status = onnx::OnnxParser::Parse(*model.proto_, text.c_str());
  require(status.IsOK(), "{}", status.ErrorMessage());
  return model;
}

std::string OnnxModel::version() const {
  // ONNX packs a semantic version into 16, 16 and 32 bits.
  const auto number = static_cast<uint64_t>(proto_->model_version());
  if (number >> 32 == 0) return number == 0 ? "" : std::to_string(number);
  return fmt::format("{}.{}.{}", number >> 48, number >> 32 & 0xffff, number & 0xffff'ffff);
}

Constant OnnxModel::read(const Proto& tensor) const {
  Constant stored = read_stored(tensor);
  if (stored.type != DataType::boolean) return stored;
  // Any byte but 0 is true, and kernels know only 1.
  return Constant{DataType::u8, stored.layout, stored.buffer}.converted(DataType::boolean);
}

Constant OnnxModel::read(const onnx::SparseTensorProto& tensor) const {
  const Constant values = read(tensor.values()), indices = read(tensor.indices());
  const Layout layout = Layout::row_major({tensor.dims().begin(), tensor.dims().end()});
  const int64_t count = element_count(values.layout.shape), elements = element_count(layout.shape);
  // An index counts through all elements, or is a row of coordinates.
  const Layout indexed = indices.layout.rank() == 1 ? Layout::row_major({elements}) : layout;
  require(!is_floating(indices.type) && (indices.layout.shape == Shape{count} ||
                                         indices.layout.shape == Shape{count, layout.rank()}),
          "a sparse tensor {} has {} values, and indices {}", layout.shape, count,
          indices.layout.shape);
  Constant dense = Constant::allocate(values.type, layout);
  FoldingBudget::spend(static_cast<double>(elements));
  std::ranges::fill(dense.bytes(), std::byte{0});
  const Shape coordinates = indices.values<int64_t>();
  const size_t size = element_bytes(values.type);
  auto next = coordinates.begin();
  for (int64_t index = 0; index < count; ++index) {
    int64_t offset = 0;
    for (int axis = 0; axis < indexed.rank(); ++axis, ++next) {
      require(*next >= 0 && *next < indexed.shape[axis], "index {} is outside a sparse tensor {}",
              *next, layout.shape);
      offset += *next * indexed.strides[axis];
    }
    std::memcpy(dense.buffer.get() + offset * size, values.buffer.get() + index * size, size);
  }
  return dense;
}

Constant OnnxModel::read_stored(const Proto& tensor) const {
  const DataType type = from_onnx_type(tensor.data_type());
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (tensor.data_location() == Proto::EXTERNAL) return read_external(tensor, type, shape);
  if (tensor.has_raw_data()) {
    const auto bytes = std::as_bytes(std::span(tensor.raw_data()));
    // Small tensors are copied: they may belong to a function body, which the model does not own.
    constexpr size_t smallest_shared = 4096;
    if (bytes.size() < smallest_shared ||
        bytes.size() != element_count(shape) * element_bytes(type)) {
      return Constant::from_bytes(type, shape, bytes);
    }
    return {type, Layout::row_major(shape), {proto_, const_cast<std::byte*>(bytes.data())}};
  }
  switch (type) {
    case DataType::f32: return from_field(tensor.float_data(), type, shape);
    case DataType::f64: return from_field(tensor.double_data(), type, shape);
    case DataType::i64: return from_field(tensor.int64_data(), type, shape);
    case DataType::u32:
    case DataType::u64: return from_field(tensor.uint64_data(), type, shape);
    default: return from_field(tensor.int32_data(), type, shape);
  }
}

std::filesystem::path OnnxModel::find_external(const std::string& location) const {
  // The OS would read the name up to there only.
  require(location.find('\0') == std::string::npos, "the name of external data holds a zero byte");
  // Links are resolved first, so that none can lead out of the folder.
  std::error_code failure;
  auto path = std::filesystem::weakly_canonical(folder_ / location, failure);
  require(!failure, "cannot read external data \"{}\": {}", location, failure.message());
  const auto inside = path.lexically_relative(std::filesystem::weakly_canonical(folder_));
  if (inside.empty() || *inside.begin() == "..") {
    throw Refusal(fmt::format("external data \"{}\" lies outside the model's folder", location),
                  "copy the model and its data into one folder, as files and not as links");
  }
  // A missing folder before ".." hides the links behind it from weakly_canonical.
  require(io::size_of_regular_file(folder_ / location).has_value(),
          "external data \"{}\" is missing from the model's folder", location);
  return path;
}

Constant OnnxModel::read_external(const Proto& tensor, DataType type, const Shape& shape) const {
  const uint64_t bytes = element_count(shape) * element_bytes(type);
  std::string location;
  uint64_t offset = 0, length = bytes;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_size(entry.value());
    if (entry.key() == "length") length = parse_size(entry.value());
  }
  const std::filesystem::path path = find_external(location);
  const uint64_t size = io::size_of_regular_file(path).value_or(0);
  if (external_files_.insert(path).second) external_bytes_ += size;
  require_within("the size of the external data in bytes", external_bytes_, max_external_bytes);
  FoldingBudget::add_source(path, size);
  require(length == bytes && offset <= size && bytes <= size - offset,
          "external data \"{}\" is truncated, or belongs to another model", location);
  Constant constant = Constant::allocate(type, Layout::row_major(shape));
  FoldingBudget::spend(static_cast<double>(bytes));
  std::ifstream file = io::open_for_reading(path);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(constant.buffer.get()), static_cast<std::streamsize>(bytes));
  require(file.good(), "cannot read external data \"{}\"", location);
  return constant;
}

}  // namespace pipit::compiler
