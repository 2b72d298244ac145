#include "apps/compiler/onnx/metadata.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <onnx/onnx_pb.h>
#include <utf8.h>

#include <regex>

#include "apps/compiler/graph/refusal.h"

namespace pipit::compiler {

std::string metadata_of(const OnnxModel& model, std::string_view key) {
  for (const auto& entry : model.proto().metadata_props()) {
    if (entry.key() == key) return entry.value();
  }
  return {};
}

std::vector<std::string> class_names_of(const OnnxModel& model) {
  // Bounded, since the matcher takes stack for each character.
  static const std::regex item(
      R"(\s{0,64}[,\[{]\s{0,64}(?:["']?(\d{1,9})["']?: ?)?(["'])((?:\\.|(?!\2)[^\\]){0,400})\2)");
  const std::string text = metadata_of(model, "names");
  std::vector<std::string> names;
  bool is_readable = true;
  auto rest = text.begin();
  for (std::smatch match;
       std::regex_search(rest, text.end(), match, item, std::regex_constants::match_continuous);
       rest = match[0].second) {
    is_readable &= !match[1].matched || match.str(1) == std::to_string(names.size());
    // Python's \x is a character of two digits, and C's a byte of any number.
    const std::string escaped =
        absl::StrReplaceAll(match.str(3), {{R"(\\)", R"(\\)"}, {R"(\x)", R"(\u00)"}});
    is_readable &= absl::CUnescape(escaped, &names.emplace_back()) &&
                   utf8::is_valid(names.back()) && names.back().find('\0') == std::string::npos;
  }
  require(
      is_readable &&
          std::string(rest, text.end()).find_first_not_of("[]{}, \r\n") == std::string::npos,
      "the class names in its metadata are no list of texts from 0 on; give them with --labels");
  return names;
}

}  // namespace pipit::compiler
