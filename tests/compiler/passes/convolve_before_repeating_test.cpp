#include <fmt/format.h>

#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

/// A small image, enlarged to 6x8 and joined to another, as a detector's neck has it.
TestModel neck(int batch, const std::string& small, const std::string& mode,
               const std::string& parts, int size = 1) {
  return TestModel(fmt::format(
      "(float[{4},{0},16] x, float[{4},6,8,5] z, float[7,21,{3},{3}] w1, float[7] w2) => "
      "(float[] y) <int64[4] sizes = {{{4}, 16, 6, 8}}> {{"
      " a = Transpose<perm = [0, 3, 1, 2]>(x) b = Transpose<perm = [0, 3, 1, 2]>(z) u "
      "= Resize<mode = \"{1}\">(a, , , sizes)"
      " j = Concat<axis = 1>({2}) c = Conv(j, w1, w2) r = Relu(c) y = Transpose<perm = "
      "[0, 2, 3, 1]>(r) }}",
      small, mode, parts, size, batch));
}

TEST_CASE("repeated pixels go through a pointwise convolution once") {
  for (const char* parts : {"u, b", "b, u"})
    neck(2, "3,4", "nearest", parts).expect({"convolution", "copy", "convolution +add +add +relu"});
}

TEST_CASE("a single pixel that is enlarged in any way becomes a bias") {
  neck(1, "1,1", "linear", "u, b").expect({"convolution", "convolution +add +add +relu"});
}

TEST_CASE("a wider window needs the repeated pixels") {
  neck(2, "3,4", "nearest", "u, b", 3).expect({"copy", "copy", "convolution +add +relu"});
}

}  // namespace
}  // namespace pipit::test
