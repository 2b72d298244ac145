#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TestModel spelt_out(const std::string& variance_axes) {
  return TestModel(
      R"((float[2,5,12] x, float[12] w) => (float[] y) <float two = {2}, float epsilon = {0.001}> {
      mean = ReduceMean<axes = [-1]>(x)
      d = Sub(x, mean)
      squares = Pow(d, two)
      variance = ReduceMean<axes = )" +
          variance_axes + R"(>(squares)
      shifted = Add(variance, epsilon)
      deviation = Sqrt(shifted)
      normal = Div(d, deviation)
      y = Mul(normal, w)
    })",
      {}, 13);
}

TEST_CASE("spelt-out layer normalisation becomes one step") {
  spelt_out("[-1]").expect({"normalize +multiply"});
}

TEST_CASE("a mean and a variance over different axes are no layer normalisation") {
  spelt_out("[1]").expect(
      {"reduce", "elementwise +subtract", "copy", "rms_normalize +multiply", "copy"});
}

}  // namespace
}  // namespace pipit::test
