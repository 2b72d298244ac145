#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TestModel with_numbers(const std::string& nodes) {
  return TestModel(R"((float[3,7] x, float[3,7] z) => (float[] y)
      <float zero = {0}, float half = {0.5}, float one = {1}, float three = {3}, float six = {6},
       float root2 = {1.4142135}, float c1 = {0.044715}, float c2 = {0.79788456}> {)" +
                   nodes + "}");
}

TEST_CASE("activations are recognised however they are spelt") {
  with_numbers("s = Sigmoid(x) y = Mul(s, x)").expect({"elementwise +silu"});
  with_numbers("a = Softplus(x) b = Tanh(a) y = Mul(x, b)").expect({"elementwise +mish"});
  with_numbers("a = Add(x, three) b = Clip(a, zero, six) c = Mul(x, b) y = Div(c, six)")
      .expect({"elementwise +hard_swish"});
  with_numbers("a = Add(x, three) b = Clip(a, zero, six) c = Div(b, six) y = Mul(c, x)")
      .expect({"elementwise +hard_swish"});
  with_numbers("a = Div(x, root2) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)")
      .expect({"elementwise +gelu"});
  with_numbers("a = Div(x, root2) b = Erf(a) c = Add(one, b) d = Mul(half, x) y = Mul(d, c)")
      .expect({"elementwise +gelu"});
  with_numbers(R"(a = Pow(x, three) b = Mul(c1, a) c = Add(x, b) d = Mul(c2, c) e = Tanh(d)
                  f = Add(one, e) g = Mul(half, x) y = Mul(g, f))")
      .expect({"elementwise +gelu_tanh"});
}

TEST_CASE("a guard against NaN becomes a stage") {
  with_numbers("r = Sqrt(x) n = IsNaN(r) y = Where(n, zero, r)")
      .expect({"elementwise +sqrt +nan_to_zero"});
  for (const char* choice : {"one, r", "zero, z"})
    CHECK(with_numbers(std::string("r = Sqrt(x) n = IsNaN(r) y = Where(n, ") + choice + ")")
              .steps()
              .back() == "select");
}

TEST_CASE("what only looks like an activation stays as it is") {
  with_numbers("s = Sigmoid(z) y = Mul(s, x)").expect({"elementwise +sigmoid +multiply"});
  with_numbers("a = Add(x, one) b = Clip(a, zero, six) c = Mul(b, x) y = Div(c, six)")
      .expect({"elementwise +add +clip +multiply +divide"});
}

}  // namespace
}  // namespace pipit::test
