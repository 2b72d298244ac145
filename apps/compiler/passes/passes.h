// Each pass keeps the graph's meaning, and leaves it valid and pruned.
#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

/// Moves transposes and reshapes below element-wise steps, where they cancel or stop hiding a
/// fusion.
void sink_views(Graph& graph);
/// Recognises SiLU, hard swish, GELU, Mish and a guard against NaN, as exporters spell them.
void fuse_activations(Graph& graph);
/// Recognises layer normalisation in its spelt-out form.
void fuse_normalizations(Graph& graph);
/// Turns zeros around a convolution's input into its padding.
void fold_padding(Graph& graph);
/// Folds constant scales and shifts of each channel, BatchNorm among them, into weights and a bias.
void fold_scales(Graph& graph);
/// Lets a pointwise convolution take the upsampled part of a concat before it is upsampled.
void convolve_before_repeating(Graph& graph);
/// Appends element-wise steps to the epilogue of the step before them.
void fuse_epilogues(Graph& graph);

/// Turns a transposed convolution whose windows do not overlap into a pointwise one and a copy.
void split_upsampling(Graph& graph);

/// Drops a rounding to the grid that a value is on, and moves others above concats, views and max
/// pools.
void hoist_rounding(Graph& graph);
/// Turns element-wise arithmetic from one grid to another into a table of 256 values. For the CPU.
void tabulate(Graph& graph);

inline void optimize(Graph& graph) {
  for (const auto pass :
       {fuse_activations, fuse_normalizations, sink_views, fold_padding, fold_scales,
        convolve_before_repeating, fuse_epilogues, split_upsampling}) {
    pass(graph);
  }
}

}  // namespace pipit::compiler
