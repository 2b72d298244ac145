#pragma once

#include <optional>

#include "kernels/onednn/handles.h"
#include "schema/step.h"

namespace pipit::onednn {

/// The order of the axes in a dense tensor. `rows` is row-major, and shown to oneDNN as a matrix:
/// with more axes, its element-wise code gets operands that vary along the last one wrong.
enum class Order { row_major, rows, channels_last };

/// A tensor as oneDNN sees it: the step's own, or a dense stand-in at an offset in scratch.
struct Operand {
  Tensor tensor;
  std::optional<size_t> scratch_offset;
};

/// How one step becomes one primitive, with what has to happen around it. oneDNN is fast on dense
/// operands only, so others are staged through scratch; stages of the epilogue that it cannot take
/// as post-ops are left to a tail.
class Plan {
 public:
  /// How much to ask of oneDNN. When it declines, the next attempt asks for less.
  struct Attempt {
    /// Strided matrices, and a residual that is summed in place.
    bool is_bold = true;
    int most_stages = max_stages;
  };
  struct Argument {
    int slot = 0;
    Layout layout;
    Operand operand;
  };
  struct Staging {
    Tensor source;
    Operand target;
  };
  static constexpr int max_arguments = max_stages + 6;

  static constexpr int zero_point_slot = DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC;

  Plan(const Step& planned, Attempt tried, dnnl_engine_t on)
      : step(planned), attempt(tried), engine(on) {}

  /// These return the layout of the argument that they add.
  const_dnnl_memory_desc_t read(int slot, const Tensor& tensor, Order order);
  const_dnnl_memory_desc_t pass(int slot, const Tensor& tensor);
  /// Takes the first stage as an argument if it adds one value for each index of `axis`.
  const_dnnl_memory_desc_t bias(int axis, bool as_vector);
  /// Reads the operand of the first stage, for a primitive that computes that stage itself.
  const_dnnl_memory_desc_t first_operand(int slot, Order order);
  /// Adds the result, which is `shaped_as` if the primitive wants another shape than the output's,
  /// and turns the stages that nothing has taken into post-ops. Call it last.
  const_dnnl_memory_desc_t write(Order order, const Tensor* shaped_as = nullptr,
                                 int slot = DNNL_ARG_DST);
  /// For a plan that has no `write`.
  bool make_attribute();
  /// Adds an argument in the layout that the finished `description` wants, in scratch: at
  /// `offset`, or else at a new one, which it returns.
  size_t hand_over(int slot, const_dnnl_memory_desc_t layout, std::optional<size_t> offset = {});

  /// The primitive chooses the format of these weights, and a reorder converts them.
  const_dnnl_memory_desc_t pack(const Tensor& tensor);

  /// Completes a plan whose `description` is made. False if oneDNN has only slow code for it.
  bool complete(bool may_be_slow = false);

  bool has_tail() const { return result.scratch_offset || taken_stages < step.epilogue.size(); }
  bool packs_once() const { return weights && weights->storage == Storage::constant; }

  const Step& step;
  const Attempt attempt;
  dnnl_engine_t engine;

  Attribute attribute;
  PrimitiveDescription description;
  InlineList<Argument, max_arguments> arguments;
  InlineList<Staging, max_arguments> stagings;
  Operand result;
  int taken_stages = 0;
  size_t scratch_bytes = 0;

  std::optional<Tensor> weights;
  PrimitiveDescription weights_reorder;
  size_t packed_bytes = 0;
  uint64_t packed_format = 0;

 private:
  size_t reserve(size_t bytes);
  Operand dense(const Tensor& tensor, Order order);
  const_dnnl_memory_desc_t add(int slot, Layout layout, const Operand& operand);
  bool is_post_op(const Stage& stage) const;
  bool add_scales(const PostOps& post_ops);
  bool append_post_op(const PostOps& post_ops, const Stage& stage, Order order);
  bool is_summed_in_place(const Stage& stage) const;
  bool add_weights(const Tensor& plain);

  Layout any_weights_;
};

}  // namespace pipit::onednn
