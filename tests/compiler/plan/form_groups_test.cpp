#include <fmt/format.h>

#include "schema/decode.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

/// The steps of each group, for a pointwise convolution into `a` and then `nodes`.
std::vector<int> groups_of(int side, const std::string& nodes,
                           const std::string& outputs = "float[] y") {
  const TestModel model(
      fmt::format("(float[1,{0},{0},8] x, float[32,8,1,1] w1, float[32,1,3,3] w2, float[8,32,1,1] "
                  "w3) => ({1}) {{"
                  " t = Transpose<perm = [0, 3, 1, 2]>(x) a = Conv(t, w1) {2} y = Transpose<perm = "
                  "[0, 2, 3, 1]>(z) }}",
                  side, outputs, nodes));
  std::vector<int> counts;
  const auto* const groups = model.program().groups();
  for (int index = 0; index < size_of(groups); ++index)
    counts.push_back(groups->Get(index)->step_count());
  return counts;
}

TEST_CASE("steps that hand a large tensor on form a group") {
  CHECK(groups_of(64, "b = Conv<group = 32>(a, w2) z = Conv(b, w3)") == std::vector{3});
}

TEST_CASE("a window on a small tensor starts a group of its own") {
  CHECK(groups_of(14, "b = Conv<group = 32>(a, w2) z = Conv(b, w3)") == std::vector{2});
}

TEST_CASE("a tensor that is needed whole ends a group") {
  CHECK(groups_of(64, "b = Conv<group = 32, pads = [1, 1, 1, 1]>(a, w2) z = Add(a, b)").empty());
  CHECK(groups_of(64, "z = Conv(a, w3)", "float[] y, float[] a").empty());
  CHECK(groups_of(64, "z = Softmax<axis = 2>(a)").empty());
}

}  // namespace
}  // namespace pipit::test
