#include "runtime/model.h"

#include "runtime/error.h"
#include "runtime/verify.h"
#include "schema/file_header.h"

// Tables can share one list, and FlatBuffers limits only how many tables it visits. Counting each
// string as a table keeps the time of a load in proportion to the file's size.
template <>
// NOLINTNEXTLINE(readability-identifier-naming): FlatBuffers' name for it
bool flatbuffers::Verifier::VerifyVectorOfStrings(const Vector<Offset<String>>* const vec) const {
  auto& counter = const_cast<Verifier&>(*this);
  for (int index = 0; index < pipit::size_of(vec); ++index) {
    if (!counter.VerifyComplexity() || !VerifyString(vec->Get(index))) return false;
    counter.EndTable();
  }
  return true;
}

namespace pipit {
namespace {

pipit_status verify_envelope(std::span<const std::byte> file, pipit_error* error) {
  if (file.size() < offsetof(FileHeader, version) || !fb::ModelBufferHasIdentifier(file.data())) {
    return fail(error, PIPIT_INVALID_MODEL, "not a .pipit file; make one with `pipit compile`");
  }
  if (file.size() < sizeof(FileHeader)) {
    return fail(error, PIPIT_INVALID_MODEL, "the file is truncated inside its header");
  }
  const FileHeader header = header_of(file.data());
  if (header.version > format_version) {
    return fail(error, PIPIT_UNSUPPORTED, "the file has format version ", header.version,
                ", and this release reads up to version ", format_version);
  }
  if (header.file_bytes > file.size()) {
    return fail(error, PIPIT_INVALID_MODEL, "the file is truncated: it has ", file.size(), " of ",
                header.file_bytes, " bytes");
  }
  // A flash partition may be longer than the file in it.
  if (header.constants_offset < sizeof header || header.constants_offset > header.file_bytes ||
      header.constants_offset % memory_alignment != 0 ||
      header.constants_offset >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      header.checksum != file_checksum(file.first(header.file_bytes))) {
    return fail(error, PIPIT_INVALID_MODEL, "the file is damaged: its checksum does not match");
  }
  flatbuffers::Verifier::Options limits;
  limits.max_tables = static_cast<flatbuffers::uoffset_t>(header.constants_offset / 4);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()),
                                 header.constants_offset, limits);
  if (!fb::VerifyModelBuffer(verifier)) {
    return fail(error, PIPIT_INVALID_MODEL, "the file is damaged: its description is malformed");
  }
  return PIPIT_OK;
}

}  // namespace

const fb::Model& description_of(const pipit_model& model) { return *fb::GetModel(model.bytes); }

std::span<const std::byte> constants_of(const pipit_model& model) {
  const FileHeader header = header_of(model.bytes);
  return std::span(static_cast<const std::byte*>(model.bytes), header.file_bytes)
      .subspan(header.constants_offset);
}

Regions constant_regions(const pipit_model& model) {
  Regions regions;
  // The rule that no step writes a constant was checked at load.
  regions[Storage::constant] = const_cast<std::byte*>(constants_of(model).data());
  return regions;
}

const char* name_of(const fb::Step& step) {
  return size_of(step.nodes()) > 0 ? step.nodes()->Get(0)->c_str() : fb::EnumNameOp(step.op());
}

}  // namespace pipit

using namespace pipit;

pipit_status pipit_model_load(pipit_model* model, const void* bytes, size_t size,
                              pipit_error* error) {
  if (model == nullptr) return fail(error, PIPIT_INVALID_ARGUMENT, "the model is null");
  *model = {};
  if ((bytes == nullptr && size > 0) ||
      reinterpret_cast<uintptr_t>(bytes) % PIPIT_MODEL_ALIGNMENT != 0) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "a model's bytes must be aligned to ",
                PIPIT_MODEL_ALIGNMENT, " and not null");
  }
  PIPIT_TRY(verify_envelope({static_cast<const std::byte*>(bytes), size}, error));
  const pipit_model loaded{bytes, size};
  PIPIT_TRY(verify_description(description_of(loaded), constants_of(loaded).size(), error));
  *model = loaded;
  return PIPIT_OK;
}

void pipit_model_close(pipit_model* model) {
  if (model == nullptr) return;
  if (model->add_holders != nullptr) model->add_holders(model->bytes, -1);
  *model = {};
}

const char* pipit_model_version(const pipit_model* model) {
  if (model == nullptr || model->bytes == nullptr) return "";
  return flatbuffers::GetCstring(description_of(*model).version());
}

size_t pipit_model_label_count(const pipit_model* model) {
  if (model == nullptr || model->bytes == nullptr) return 0;
  return size_of(description_of(*model).labels());
}

const char* pipit_model_label(const pipit_model* model, size_t index) {
  if (index >= pipit_model_label_count(model)) return nullptr;
  return description_of(*model).labels()->Get(static_cast<uint32_t>(index))->c_str();
}
