#include "apps/io/labels.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>

#include "apps/io/files.h"

namespace pipit::io {

constexpr uint64_t max_label_file_bytes = 16 << 20, max_labels = 1'000'000;

bool is_utf8(std::string_view text) { return utf8::is_valid(text); }

std::vector<std::string> read_labels(const std::filesystem::path& path, bool is_dictionary) {
  const std::string text =
      absl::StrReplaceAll(absl::StripPrefix(read_file(path, max_label_file_bytes), "\xEF\xBB\xBF"),
                          {{"\r\n", "\n"}, {"\r", "\n"}});
  if (!is_utf8(text) || text.find('\0') != std::string::npos) {
    throw std::runtime_error(
        fmt::format("cannot read {}: it is not UTF-8 text; save it as UTF-8", path.string()));
  }
  require_within(path, "the number of its lines", std::ranges::count(text, '\n'), max_labels);
  std::vector<std::string> labels = absl::StrSplit(text, '\n');
  for (std::string& label : labels) {
    if (!is_dictionary || label != " ") absl::StripAsciiWhitespace(&label);
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) throw std::runtime_error(fmt::format("{} holds no labels", path.string()));
  return labels;
}

}  // namespace pipit::io
