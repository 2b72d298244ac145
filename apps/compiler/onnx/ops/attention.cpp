// Scaled dot-product attention: softmax(scale * Q K^T + bias) V, where the bias has every mask.
// ONNX's function body is not used, since older releases of it give NaN for a query whose keys are
// all masked, and align a causal mask wrongly in a padded cache.
#include <cmath>
#include <limits>

#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

using enum Function;

enum Input { query, key, value, mask, past_key, past_value, key_counts };
/// The axes of Q, K and V once their heads are apart.
enum Axis { batch_axis, head_axis, position_axis, feature_axis, rank };

constexpr double masked = -std::numeric_limits<double>::infinity();

Value real(double number, DataType type = DataType::f32) { return scalar_of(number, type); }

/// An input of three axes is [batch, position, heads * features].
Value heads_of(OnnxNode& node, Input index, std::string_view count_attribute) {
  Value x = node.input(index);
  require(x.rank() == node.input(query).rank() && (x.rank() == 3 || x.rank() == rank),
          "Q, K and V must all have three axes, or all four");
  if (x.rank() == rank) {
    require(node.integer(count_attribute, x.extent(head_axis)) == x.extent(head_axis),
            "{} differs from the input's {} heads", count_attribute, x.extent(head_axis));
    return x;
  }
  const int64_t heads = node.integer(count_attribute);
  require(heads > 0 && x.extent(2) % heads == 0, "{} features do not make {} heads", x.extent(2),
          heads);
  return swap_axes(reshape(x, {x.extent(0), x.extent(1), heads, x.extent(2) / heads}), 1, 2);
}

Value after_past(OnnxNode& node, Input past, const Value& x) {
  return node.has_input(past) ? concat({node.input(past), x}, position_axis) : x;
}

/// Repeats each head of K or V for the group of query heads that share it.
Value repeated_heads(const Value& x, int64_t query_heads) {
  const int64_t heads = x.extent(head_axis);
  require(heads > 0 && query_heads % heads == 0, "{} query heads cannot share {} heads of keys",
          query_heads, heads);
  if (heads == query_heads) return x;
  const Value apart = unsqueeze(x, head_axis + 1);
  return reshape(broadcast(apart, with_extent(apart.shape(), head_axis + 1, query_heads / heads)),
                 with_extent(x.shape(), head_axis, query_heads));
}

Value bias_of(const Value& is_allowed) { return select(is_allowed, real(0), real(masked)); }

/// The sum of the given mask and those for causality, the window and the padding of the cache. Null
/// if there is none.
Value attention_bias(OnnxNode& node, int64_t queries, int64_t keys, DataType type) {
  Value bias;
  const auto include = [&](const Value& term) {
    bias = bias ? bias + cast(term, type) : cast(term, type);
  };
  const auto require_order = [&](const Value& low, const Value& high) {
    include(bias_of(compare(less_equal, low, high)));
  };
  if (const Value given = node.optional_input(mask)) {
    const Value term = given.type() == DataType::boolean ? bias_of(given) : cast(given, type);
    require(term.rank() > 0 && term.extent(-1) <= keys, "its mask is {}, for {} keys", term.shape(),
            keys);
    // From opset 24 on, a short mask hides the keys that it leaves out. Before, it broadcasts.
    const int64_t missing = node.opset() >= 24 ? keys - term.extent(-1) : 0;
    include(pad(term, term.rank() - 1, 0, missing, real(masked, term.type())));
  }

  // The queries are the last positions: those after the past, or those that end the valid keys.
  const Value key_positions = iota(keys);
  Value first_query =
      integers({node.has_input(past_key) ? node.input(past_key).extent(position_axis) : 0});
  if (node.opset() >= 24 && node.has_input(key_counts)) {
    require(!node.has_input(past_key), "nonpad_kv_seqlen cannot be combined with past_key");
    const Value counts = along_axis(node.input(key_counts), batch_axis, rank);
    include(bias_of(compare(less, key_positions, counts)));
    first_query = counts - integers({queries});
  }
  const auto query_positions = [&](int64_t shift) {
    return unsqueeze(iota(queries), 1) + (first_query + integers({shift}));
  };
  const auto window = [&](std::string_view side) {
    const int64_t size = node.opset() >= 25 ? node.integer(side, -1) : -1;
    require(size >= -1, "{} is {}", side, size);
    return std::min(size, max_elements);
  };
  if (node.flag("is_causal")) require_order(key_positions, query_positions(0));
  if (const int64_t size = window("left_window_size"); size >= 0)
    require_order(query_positions(-size), key_positions);
  if (const int64_t size = window("right_window_size"); size >= 0)
    require_order(key_positions, query_positions(size));
  return bias;
}

/// Whether each query has all of its keys masked. Null if none can have.
Value fully_masked_rows(const Value& bias) {
  // The maximum of the bias would not do, since oneDNN's is never below the lowest finite number.
  const Value is_masked = cast(compare(equal, bias, real(masked, bias.type())), DataType::f32);
  Value rows = compare(equal, reduce(is_masked, {bias.rank() - 1}, Reduction::minimum), real(1));
  if (rows.constant() == nullptr) return rows;
  return std::ranges::count(rows.constant()->values<int64_t>(), 1) > 0 ? rows : Value{};
}

/// Softmax is computed in f32, so scores in f64 need a node that asks for no more than that.
Value softmax_of(OnnxNode& node, const Value& scores) {
  constexpr int64_t onnx_double = 11;
  const bool may_narrow = node.integer("softmax_precision", onnx_double) != onnx_double;
  const Value input = may_narrow ? cast(scores, DataType::f32) : scores;
  return cast(real_layer(Op::softmax, {input}, scores.shape(), {.axis = rank - 1}), scores.type());
}

Values import_attention(OnnxNode& node) {
  require(node.has_input(past_key) == node.has_input(past_value),
          "past_key and past_value come together");
  const Value q = heads_of(node, query, "q_num_heads"),
              k = after_past(node, past_key, heads_of(node, key, "kv_num_heads")),
              v = after_past(node, past_value, heads_of(node, value, "kv_num_heads"));
  const int64_t heads = q.extent(head_axis);
  const double scale =
      node.has("scale") ? node.real("scale") : 1 / std::sqrt(q.extent(feature_axis));

  const Value products =
      matmul(q * scale, swap_axes(repeated_heads(k, heads), position_axis, feature_axis));
  const float cap = node.real("softcap", 0);
  const Value scores = cap != 0 ? apply(tanh, products / cap) * cap : products;
  const Value bias =
      attention_bias(node, q.extent(position_axis), k.extent(position_axis), q.type());
  const auto biased = [&](const Value& addend) {
    return addend ? scores + broadcast(addend, scores.shape()) : scores;
  };

  // A query with no key gives zeros. Its bias is cleared too, so that no NaN arises on the way.
  const Value has_no_key = bias ? fully_masked_rows(bias) : Value{};
  const auto cleared = [&](const Value& x) {
    return has_no_key ? select(has_no_key, real(0, x.type()), x) : x;
  };
  const Value probabilities = softmax_of(node, biased(cleared(bias)));
  Value y = cleared(matmul(probabilities, repeated_heads(v, heads)));
  if (node.input(query).rank() == 3) {
    y = reshape(swap_axes(y, 1, 2),
                {y.extent(batch_axis), y.extent(position_axis), heads * y.extent(feature_axis)});
  }

  const int64_t mode = node.integer("qk_matmul_output_mode", 0);
  require(mode >= 0 && mode <= 3, "qk_matmul_output_mode {} is not supported", mode);
  if (!node.has_output(3)) return {y, k, v};
  return {y, k, v, Values{products, scores, biased(bias), cleared(probabilities)}[mode]};
}

}  // namespace

void add_attention_ops(OpTable& table) { table.add("Attention", import_attention); }

}  // namespace pipit::compiler
