#include "apps/compiler/onnx/model_file.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>

#include "apps/compiler/graph/refusal.h"
#include "apps/compiler/onnx/limits.h"
#include "apps/io/files.h"

namespace pipit::compiler {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

/// A branch is a graph in an attribute of a node. The innermost may hold a type of several levels.
constexpr int max_message_depth = 3 * max_nesting + 16;

/// Counts what a file holds, and keeps none of it.
struct Census {
  int64_t nodes = 0, fields = 0;

  /// Whether the message is well formed.
  bool count(CodedInputStream& stream, const Descriptor& type, int graphs_around) {
    nodes += &type == onnx::NodeProto::descriptor() ? 1 : 0;
    if (&type == onnx::GraphProto::descriptor())
      require_within("the nesting of branches", graphs_around++, max_nesting);
    while (const uint32_t tag = stream.ReadTag()) {
      const auto* const field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
      const bool has_length =
          WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
      fields += has_length || field == nullptr ? 1 : 0;
      const Descriptor* const inner =
          has_length && field != nullptr ? field->message_type() : nullptr;
      if (inner != nullptr ? !count_inner(stream, *inner, graphs_around)
                           : !WireFormatLite::SkipField(&stream, tag))
        return false;
    }
    return stream.ConsumedEntireMessage();
  }

  bool count_inner(CodedInputStream& stream, const Descriptor& type, int graphs_around) {
    int length = 0;
    if (!stream.ReadVarintSizeAsInt(&length)) return false;
    const auto [limit, depth_left] = stream.IncrementRecursionDepthAndPushLimit(length);
    return depth_left >= 0 && count(stream, type, graphs_around) &&
           stream.DecrementRecursionDepthAndPopLimit(limit);
  }
};

template <class Read>
void read_messages(const std::filesystem::path& path, const Read& read) {
  std::ifstream file = io::open_for_reading(path);
  google::protobuf::io::IstreamInputStream bytes(&file);
  CodedInputStream stream(&bytes);
  stream.SetRecursionLimit(max_message_depth);
  require(read(stream), "it is no ONNX model, or it is truncated");
}

}  // namespace

void parse_model_file(const std::filesystem::path& path, onnx::ModelProto& model) {
  if (const auto size = io::size_of_regular_file(path)) {
    require_within("its size in bytes", *size, max_onnx_bytes);
    Census census;
    read_messages(path, [&](CodedInputStream& stream) {
      return census.count(stream, *onnx::ModelProto::descriptor(), 0);
    });
    require_within("the number of nodes", census.nodes, max_nodes);
    require_within("the number of its fields", census.fields, max_fields);
  }
  read_messages(path, [&](CodedInputStream& stream) {
    return model.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage() &&
           model.has_graph() && model.opset_import_size() > 0;
  });
}

}  // namespace pipit::compiler
