#include "apps/compiler/onnx/problems.h"

#include <algorithm>

namespace pipit::compiler {

void ProblemList::add(const Refusal& refusal, const std::string& node) {
  auto problem = std::ranges::find(problems_, std::string_view(refusal.what()), &Problem::what);
  if (problem == problems_.end())
    problem = problems_.insert(problem, {refusal.what(), refusal.remedy(), node});
  ++problem->nodes;
  constexpr int most_reported = 1000;
  if (++added_ < most_reported) return;
  problems_.push_back({fmt::format("the search for problems ends after {}", most_reported)});
  raise();
}

void ProblemList::raise() const {
  if (problems_.empty()) return;
  std::vector<std::string> lines;
  for (const auto& [what, remedy, first_node, nodes] : problems_) {
    const std::string others = nodes > 1 ? fmt::format(" and {} more", nodes - 1) : "";
    lines.push_back(
        "  " + what +
        (first_node.empty() ? "" : fmt::format(" (node \"{}\"{})", first_node, others)));
    if (!remedy.empty()) lines.push_back("    " + remedy);
  }
  throw Problems(fmt::format("{}", fmt::join(lines, "\n")), problems_.size());
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-./:").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace pipit::compiler
