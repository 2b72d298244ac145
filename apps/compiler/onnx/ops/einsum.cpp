#include "apps/compiler/onnx/ops/einsum.h"

#include <absl/strings/ascii.h>

#include <ranges>

#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

/// A tensor with one letter for each axis. Digits stand for the axes of an ellipsis.
struct Term {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int axis_of(char label) const { return static_cast<int>(labels.find(label)); }

  Shape shape_of(std::string_view some) const {
    Shape shape;
    for (const char label : some) shape.push_back(value.extent(axis_of(label)));
    return shape;
  }

  Value in_order(std::string_view order) const {
    Axes axes;
    for (const char label : order) axes.push_back(axis_of(label));
    return transpose(value, axes);
  }

  void drop(int axis) {
    value = squeeze(value, axis);
    labels.erase(axis, 1);
  }
};

// Counted from the right, so that ellipses of different ranks broadcast.
std::string with_digits(std::string labels, int ellipsis_rank) {
  if (const size_t at = labels.find("..."); at != std::string::npos) {
    require(ellipsis_rank >= 0 && ellipsis_rank <= max_rank,
            "the equation does not fit its operands");
    labels.replace(at, 3, std::string("76543210").substr(max_rank - ellipsis_rank));
  }
  return labels;
}

void take_diagonals(Term& term) {
  for (int last = term.value.rank() - 1; last > 0; --last) {
    const int first = term.axis_of(term.labels[last]);
    if (first == last) continue;
    require(term.value.extent(first) == term.value.extent(last),
            "a repeated label has two extents");
    term.value = gather(term.value, {last},
                        {along_axis(iota(term.value.extent(first)), first, term.value.rank())});
    term.drop(last);
  }
}

void sum_unless_needed(Term& term, const std::string& needed) {
  for (int axis = term.value.rank() - 1; axis >= 0; --axis) {
    if (needed.find(term.labels[axis]) != std::string::npos) continue;
    term.value = reduce(term.value, {axis}, Reduction::sum);
    term.drop(axis);
  }
}

Term contract(Term a, Term b, const std::string& needed) {
  sum_unless_needed(a, b.labels + needed);
  sum_unless_needed(b, a.labels + needed);
  std::string batch, rows, inner, columns;
  for (const char label : a.labels) {
    const bool is_needed = needed.find(label) != std::string::npos;
    (b.has(label) ? (is_needed ? batch : inner) : rows) += label;
  }
  std::ranges::copy_if(b.labels, std::back_inserter(columns),
                       [&](char label) { return !a.has(label); });

  const Shape inner_shape = broadcast_shapes(a.shape_of(inner), b.shape_of(inner));
  const auto matrices = [&](const Term& term, const std::string& outer) {
    Shape full = term.shape_of(batch + outer), shape = term.shape_of(batch);
    full.insert(full.end(), inner_shape.begin(), inner_shape.end());
    shape.insert(shape.end(), {element_count(term.shape_of(outer)), element_count(inner_shape)});
    return reshape(broadcast(term.in_order(batch + outer + inner), full), shape);
  };
  const Value right = matrices(b, columns);
  const Value product =
      matmul(matrices(a, rows), swap_axes(right, right.rank() - 2, right.rank() - 1));
  Shape shape(product.shape().begin(), product.shape().end() - 2);
  std::ranges::copy(a.shape_of(rows), std::back_inserter(shape));
  std::ranges::copy(b.shape_of(columns), std::back_inserter(shape));
  return {reshape(product, shape), batch + rows + columns};
}

/// An ellipsis, then the letters that appear once, in alphabetical order.
std::string implicit_result(const std::string& inputs) {
  std::string result;
  std::ranges::copy_if(inputs, std::back_inserter(result), [&](char label) {
    return std::isalpha(static_cast<unsigned char>(label)) != 0 &&
           std::ranges::count(inputs, label) == 1;
  });
  std::ranges::sort(result);
  return "..." + result;
}

}  // namespace

Value einsum(std::string equation, const Values& operands) {
  std::erase(equation, ' ');
  require(std::ranges::none_of(equation, absl::ascii_isdigit), "an equation's labels are letters");
  // As NumPy has it. The time grows with the square of their number.
  constexpr size_t most_terms = 64;
  require(operands.size() <= most_terms, "it has {} operands, and the limit is {}", operands.size(),
          most_terms);
  const size_t arrow = equation.find("->");
  const std::string inputs = equation.substr(0, arrow) + ",";
  require(std::ranges::count(inputs, ',') == std::ssize(operands),
          "the equation does not fit its operands");
  std::vector<Term> terms;
  int ellipsis_rank = 0;
  for (size_t start = 0; const Value& operand : operands) {
    const std::string written = inputs.substr(start, inputs.find(',', start) - start);
    start += written.size() + 1;
    const int unnamed = operand.rank() - static_cast<int>(written.size()) + 3;
    if (written.find("...") != std::string::npos) ellipsis_rank = std::max(ellipsis_rank, unnamed);
    Term& term = terms.emplace_back(operand, with_digits(written, unnamed));
    require(std::ssize(term.labels) == operand.rank(), "\"{}\" does not fit {}", written,
            operand.shape());
    take_diagonals(term);
  }
  const std::string result =
      with_digits(arrow == std::string::npos ? implicit_result(inputs) : equation.substr(arrow + 2),
                  ellipsis_rank);

  Term total = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = result;
    for (const Term& later : terms | std::views::drop(next + 1)) needed += later.labels;
    total = contract(total, terms[next], needed);
  }
  sum_unless_needed(total, result);
  require(std::ranges::is_permutation(total.labels, result),
          "the result has a label that no operand has");
  return total.in_order(result);
}

}  // namespace pipit::compiler
