#include "schema/decode.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

/// Each step of the CUDA program, with the types of its first input and its output.
Strings half_steps(const std::string& graph) {
  const TestModel model(graph, {.devices = {Device::cuda}, .precision = compiler::Precision::f16});
  Strings steps;
  for (const fb::Step* entry : *model.program().steps()) {
    const Step step = decode_step(model.program(), *entry);
    steps.push_back(std::string(fb::EnumNameOp(step.op)) + " " +
                    fb::EnumNameDataType(step.inputs[0].type) + ">" +
                    fb::EnumNameDataType(step.output().type));
  }
  return steps;
}

TEST_CASE("images are f16 from the first convolution to the last, and what follows stays f32") {
  CHECK(half_steps(R"((float[1,3,8,8] x, float[4,3,3,3] w1, float[1,4,1,1] w2) => (float[] y) {
      a = Conv(x, w1)
      b = MaxPool<kernel_shape = [2, 2]>(a)
      c = Conv(b, w2)
      d = Exp(c)
      y = Mul(c, d)
    })") == Strings{"copy f32>f16", "convolution f16>f16", "pool f16>f16", "convolution f16>f32",
                    "elementwise f32>f32"});
}

TEST_CASE("softmax and normalisation read f32") {
  CHECK(half_steps(R"((float[4,8] x, float[8,8] w1, float[8] w2) => (float[] y) {
      a = LayerNormalization(x, w2)
      b = MatMul(a, w1)
      c = Softmax(b)
      y = MatMul(c, w1)
    })") == Strings{"normalize f32>f16", "matmul f16>f32", "softmax f32>f16", "matmul f16>f32"});
}

TEST_CASE("weights that f16 cannot hold keep their step in f32") {
  CHECK(half_steps(
            "(float[1,1] x) => (float[] y) <float[1,1] big = {70000}> { y = MatMul(x, big) }") ==
        Strings{"matmul f32>f32"});
}

}  // namespace
}  // namespace pipit::test
