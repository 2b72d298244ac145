#pragma once

// Each plain kernel: its op, the struct of kernels/scalar that computes it, and its Memory. The
// host's table and the device's code are both made from this list.
// clang-format off
#define PIPIT_PLAIN_KERNELS(X) \
  X(copy, Copy, Real) X(copy, Copy, Integer) \
  X(select, Select, Real) X(select, Select, Integer) \
  X(gather, Gather, Real) X(gather, Gather, Integer) \
  X(cast, Cast, Any) \
  X(elementwise, Elementwise, Real) X(elementwise, Elementwise, Integer) \
  X(elementwise, Elementwise, Double) \
  X(matmul, Matmul, Real) X(matmul, Matmul, Integer) \
  X(reduce, Reduce, Real) X(reduce, Reduce, Integer) \
  X(cumulative_sum, CumulativeSum, Real) X(cumulative_sum, CumulativeSum, Integer) \
  X(top_k, TopK, Real) X(top_k, TopK, Integer) \
  X(scatter, Scatter, Real) X(scatter, Scatter, Integer) \
  X(convolution, Convolution<false>, Real) X(transposed_convolution, Convolution<true>, Real) \
  X(pool, Pool, Real) X(resample, Resample, Real) X(grid_sample, GridSample, Real) \
  X(softmax, Softmax, Real) X(log_softmax, Softmax, Real) \
  X(normalize, Normalize, Real) X(rms_normalize, Normalize, Real) \
  X(rnn, RecurrentCell, Real) X(gru, RecurrentCell, Real) X(lstm, RecurrentCell, Real)
// clang-format on

#include "kernels/scalar/convert.h"
#include "kernels/scalar/grid_sample.h"
#include "kernels/scalar/indexing.h"
#include "kernels/scalar/recurrent.h"
#include "kernels/scalar/top_k.h"
