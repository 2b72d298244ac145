#include "apps/io/labels.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <map>
#include <regex>
#include <set>

#include "apps/io/files.h"

namespace pipit::io {
namespace {

using Lines = std::vector<std::string_view>;
using Json = nlohmann::json;

constexpr uint64_t max_label_file_bytes = 16 << 20, max_labels = 1'000'000;
constexpr std::string_view advice = "give one name a line, in the order of the classes";

/// read_labels adds the file's name.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::invalid_argument(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Looks at the start of `text` only, since the matcher takes stack for each character.
bool has_match(std::string_view text, const std::regex& pattern) {
  return std::regex_search(std::string(text.substr(0, 200)), pattern);
}

struct Entry {
  uint64_t number = 0;
  std::string name;
};

/// Puts each name at its number.
Labels place(std::vector<Entry> entries) {
  if (entries.empty()) return {};
  std::ranges::stable_sort(entries, {}, &Entry::number);
  if (const auto twice = std::ranges::adjacent_find(entries, {}, &Entry::number);
      twice != entries.end())
    refuse(R"(class {} is named twice, "{}" and "{}")", twice->number, twice->name, twice[1].name);
  const uint64_t lowest = entries.front().number, highest = entries.back().number;
  if (highest >= max_labels)
    refuse("it names class {}, and the limit is {}", highest, max_labels - 1);
  const uint64_t first = lowest == 1 ? 1 : 0;
  Labels labels{.names = std::vector<std::string>(highest + 1 - first)};
  for (Entry& entry : entries) labels.names[entry.number - first] = std::move(entry.name);
  for (size_t index = 0; index < labels.names.size(); ++index) {
    if (labels.names[index].empty()) labels.names[index] = fmt::format("class {}", index);
  }
  if (lowest > 0)
    labels.doubt =
        fmt::format("its numbers start at {}; number the model's classes from 0", lowest);
  return labels;
}

// JSON

bool is_json(const std::string& text, bool is_dictionary) {
  // A plain list may start with a name such as "[background]", and a dictionary with a bracket.
  static const std::regex start(R"(^\s*(\{\s*["'\d}]|\[\s*["'{[\]]))");
  return has_match(text, start) && (!is_dictionary || Json::accept(text));
}

std::string name_in(const Json& value) {
  if (!value.is_string()) refuse("it is JSON with a name that is no string; {}", advice);
  const auto& name = value.get_ref<const std::string&>();
  if (name.find('\0') != std::string::npos) refuse("a name holds a zero byte");
  return name;
}

Entry entry_in(const std::string& key, const Json& value) {
  if (value.is_number_unsigned()) return {value.get<uint64_t>(), name_in(key)};
  uint64_t number = 0;
  if (!absl::SimpleAtoi(key, &number))
    refuse("it is JSON, but no list of names, map of numbers to names or id2label; {}", advice);
  // Keras gives each class a WordNet ID and then its name.
  return {number, name_in(value.is_array() && value.size() == 2 ? value[1] : value)};
}

Labels from_json(const std::string& text, bool is_dictionary) {
  Json file;
  try {
    file = Json::parse(text);
  } catch (const Json::parse_error& problem) {
    refuse("it starts like JSON or a Python literal, but line {} is not valid JSON; {}",
           std::ranges::count(std::string_view(text).substr(0, problem.byte - 1), '\n') + 1,
           advice);
  } catch (const Json::out_of_range&) {
    refuse("it is JSON with a number that is too large");
  }
  const Json* names = &file;
  for (const char* key : {"classes", "labels", "names", "id2label"}) {
    if (file.contains(key) && file[key].is_structured()) names = &file[key];
  }
  if (names->is_array()) {
    Labels labels;
    for (const Json& name : *names) labels.names.push_back(name_in(name));
    return labels;
  }
  if (is_dictionary) refuse("it is a JSON map, and a dictionary has one character a line");
  std::vector<Entry> entries;
  for (const auto& [key, value] : names->items()) entries.push_back(entry_in(key, value));
  return place(std::move(entries));
}

// Forms that are refused

void refuse_other_forms(const Lines& lines) {
  static const std::array<std::pair<const char*, std::regex>, 7> forms{{
      {"a label map in protobuf's text format", std::regex(R"(^\s*(item|entry)\s*:?\s*\{)")},
      {"XML", std::regex(R"(^\s*<(\?xml|(\w+)[^>]*>.*</\2>))")},
      // A key whose value is a block, a list or a map. "0: [background]" is a number and a name.
      {"YAML", std::regex(R"(^\s*[^\s\d#:][^:]*:\s*($|[#&[{]))")},
      {"YAML", std::regex(R"(^\s*\d+:\s*($|\{.*:|\[[^\]]+,))")},
      // An item of a list that is indented, or that is a map.
      {"YAML", std::regex(R"(^(\s+- +\S|- +[^\s:]+:\s))")},
      {"YAML", std::regex(R"(^(%YAML|nc:\s*\d+|\[[^\]]+,))")},
      {"source code or settings", std::regex(R"(^[\w. ]+=\s*[[({])")},
  }};
  constexpr size_t max_lines_before_the_names = 1000;
  for (size_t index = 0; index < std::min(lines.size(), max_lines_before_the_names); ++index) {
    for (const auto& [form, pattern] : forms) {
      if (has_match(lines[index], pattern))
        refuse("it is {}, by line {}; {}, or JSON", form, index + 1, advice);
    }
  }
  const auto items = std::ranges::count_if(lines, [](auto line) { return line.starts_with("- "); });
  if (2 * items > std::ssize(lines)) refuse("it is a YAML list; {}, or JSON", advice);
}

/// Whether a cell of the line is a word that people put above a column of classes.
bool is_header(std::string_view line) {
  static const std::regex word(
      R"re((^|[,;\t])[\s"#]*((class|label|category|display)[ _]?)?)re"
      R"re((id|idx|index|name|label|class|category)(s|es)?[\s"]*($|[,;\t]))re",
      std::regex::icase);
  return has_match(line, word);
}

// Lines with numbers

std::string_view trimmed(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

/// Takes off the commas after a name, and the quotes of CSV, YAML or Python around it.
std::string unquoted(std::string_view name) {
  name = trimmed(name, " \t,;");
  if (name.size() < 2 || name.front() != name.back() || (name[0] != '"' && name[0] != '\''))
    return std::string(name);
  const std::string quote(1, name[0]);
  return absl::StrReplaceAll(name.substr(1, name.size() - 2),
                             {{quote + quote, quote}, {"\\" + quote, quote}});
}

struct NumberedLine {
  Entry entry;
  /// Whether no plain name would look so: "7: up" is a number and a name, and "7 up" may not be.
  bool is_unmistakable = false;
  /// Whether the number ends the line after nothing but spaces, as in the name "Boeing 2".
  bool may_end_name = false;
};

constexpr std::string_view digits = "0123456789", separators = " \t,;:=|";

/// Reads "7 name", with any of the separators, and "7. name", "7) name", "7 - name" or "7","name".
std::optional<NumberedLine> number_then_name(std::string_view line) {
  const bool is_quoted = absl::ConsumePrefix(&line, "\"");
  const std::string_view number = line.substr(0, line.find_first_not_of(digits));
  std::string_view rest = line.substr(number.size());
  NumberedLine found;
  if (!absl::SimpleAtoi(number, &found.entry.number) ||
      (is_quoted && !absl::ConsumePrefix(&rest, "\"")))
    return std::nullopt;
  if (rest.starts_with(". ") || rest.starts_with(") ")) rest.remove_prefix(1);
  if (rest.starts_with(" - ")) rest.remove_prefix(2);
  const size_t gap = rest.find_first_not_of(separators);
  if (gap == 0 || gap == std::string_view::npos) return std::nullopt;
  found.entry.name = unquoted(rest.substr(gap));
  found.is_unmistakable = rest.find_first_not_of(' ') < gap && !absl::ascii_isdigit(rest[gap]);
  return found;
}

/// Reads "name 7", with any of the separators.
std::optional<NumberedLine> name_then_number(std::string_view line) {
  const std::string_view rest = line.substr(0, line.find_last_not_of(digits) + 1);
  const std::string_view name = rest.substr(0, rest.find_last_not_of(separators) + 1);
  NumberedLine found{.entry = {.name = unquoted(name)}};
  if (name.empty() || name == rest ||
      !absl::SimpleAtoi(line.substr(rest.size()), &found.entry.number))
    return std::nullopt;
  found.may_end_name = rest.find_first_not_of(' ', name.size()) == std::string_view::npos;
  return found;
}

/// The lines of a file, each read as a number and a name if it can be.
class Numbering {
 public:
  Numbering(const Lines& lines, std::optional<NumberedLine> (*parse)(std::string_view)) {
    for (size_t index = 0; index < lines.size(); ++index) {
      const std::string_view line = absl::StripAsciiWhitespace(lines[index]);
      if (line.empty() || line.starts_with('#')) continue;
      if (std::optional<NumberedLine> found = parse(line)) {
        lowest_ = std::min(lowest_, found->entry.number);
        unmistakable_ += found->is_unmistakable ? 1 : 0;
        may_end_names_ |= found->may_end_name;
        entries_.push_back(std::move(found->entry));
      } else if (entries_.empty() && is_header(line)) {
        header_ = line;
      } else {
        strays_.push_back(index + 1);
      }
    }
  }

  bool covers_all_lines() const { return strays_.empty() && !entries_.empty(); }

  /// Whether the numbers are those of classes, and no part of names such as "7 up" or "50 km/h".
  /// Classes are counted from 0 or 1 with few gaps, and few share a number or a name.
  bool counts_classes() const {
    const size_t count = entries_.size();
    if (count <= strays_.size()) return false;
    if (2 * unmistakable_ > count) return true;
    // A list such as "none", "1 finger", "2 fingers" has one stray line among few.
    if (lowest_ > 1 || (lowest_ == 1 && count < 10 * strays_.size())) return false;
    const auto is_low = [&](const Entry& entry) { return entry.number <= 2 * count; };
    std::set<uint64_t> numbers;
    for (const Entry& entry : entries_) {
      if (is_low(entry)) numbers.insert(entry.number);
    }
    return 4 * numbers.size() > 3 * count && !has_one_unit();
  }

  /// Whether most lines have the same name, as "30 km/h" and "50 km/h" do, or "1 star" and "2
  /// stars".
  bool has_one_unit() const {
    std::map<std::string_view, size_t> counts;
    return std::ranges::any_of(entries_, [&](const Entry& entry) {
      const size_t count = ++counts[absl::StripSuffix(entry.name, "s")];
      return count > 1 && 2 * count > entries_.size();
    });
  }

  Labels labels() const {
    if (!strays_.empty())
      refuse("its lines have a number and a name, but line {} does not", strays_[0]);
    if (may_end_names_ && !std::ranges::is_sorted(entries_, {}, &Entry::number)) {
      refuse(
          "its lines end in numbers that are out of order, and may be classes or parts of the "
          "names; put a comma before each class's number, or give the names as JSON");
    }
    const auto has_tab = [](const Entry& entry) {
      return entry.name.find('\t') != std::string::npos;
    };
    const Lines columns = absl::StrSplit(trimmed(header_, ",;\t"), absl::ByAnyChar(",;\t"));
    if (columns.size() > 2 || std::ranges::any_of(entries_, has_tab))
      refuse("it is a table of more than two columns; keep those of the numbers and the names");
    return place(entries_);
  }

 private:
  std::vector<Entry> entries_;
  /// The numbers of the lines that are neither an entry, a header, a comment nor blank.
  std::vector<size_t> strays_;
  std::string_view header_;
  uint64_t lowest_ = UINT64_MAX;
  size_t unmistakable_ = 0;
  bool may_end_names_ = false;
};

Labels from_plain_lines(const Lines& lines, bool is_dictionary) {
  Labels labels;
  for (const std::string_view line : lines)
    labels.names.emplace_back(is_dictionary && line == " " ? line
                                                           : absl::StripAsciiWhitespace(line));
  while (!labels.names.empty() && labels.names.back().empty()) labels.names.pop_back();
  return labels;
}

Labels from_lines(const Lines& lines, bool is_dictionary) {
  refuse_other_forms(lines);
  const Numbering number_first(lines, number_then_name), number_last(lines, name_then_number);
  for (const Numbering* numbering : {&number_first, &number_last}) {
    if (!numbering->counts_classes()) continue;
    // The file does not tell whether its numbers count the blank and the space.
    if (is_dictionary) refuse("its lines are numbered, and a dictionary has one character a line");
    return numbering->labels();
  }
  Labels labels = from_plain_lines(lines, is_dictionary);
  if (is_dictionary || labels.names.empty()) return labels;
  const std::string& first = labels.names[0];
  if (is_header(first) && first.find_first_of(",;\t") != std::string::npos)
    refuse("it is a table with a header, and no column of class numbers; {}", advice);
  if (is_header(first) || first.starts_with("# "))
    labels.doubt =
        "its first line may be a header; take that out, or give the names as a JSON list";
  if (number_first.covers_all_lines() && !number_first.has_one_unit())
    labels.doubt = "each line starts with a number, which may be its class; give the names as JSON";
  return labels;
}

}  // namespace

bool is_utf8(std::string_view text) { return utf8::is_valid(text); }

Labels read_labels(const std::filesystem::path& path, bool is_dictionary) try {
  const std::string text =
      absl::StrReplaceAll(absl::StripPrefix(read_file(path, max_label_file_bytes), "\xEF\xBB\xBF"),
                          {{"\r\n", "\n"}, {"\r", "\n"}});
  if (!is_utf8(text) || text.find('\0') != std::string::npos)
    refuse("it is not UTF-8 text; save it as UTF-8");
  require_within(path, "the number of its lines", std::ranges::count(text, '\n'), max_labels);
  // Each list or object of JSON takes far more memory than its text.
  require_within(path, "the number of its brackets",
                 std::ranges::count(text, '[') + std::ranges::count(text, '{'), max_labels);
  Labels labels = is_json(text, is_dictionary)
                      ? from_json(text, is_dictionary)
                      : from_lines(absl::StrSplit(text, '\n'), is_dictionary);
  if (labels.names.empty()) refuse("it holds no labels");
  require_within(path, "the number of its labels", labels.names.size(), max_labels);
  return labels;
} catch (const std::invalid_argument& problem) {
  throw std::runtime_error(fmt::format("cannot read {}: {}", path.string(), problem.what()));
}

}  // namespace pipit::io
