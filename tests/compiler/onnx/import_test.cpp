#include "apps/cli/session.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

using doctest::Contains;

TEST_CASE("shape arithmetic folds away") {
  TestModel(
      R"((float[2,3,4] x) => (float[] y) <int64 first = {0}, int64[1] axes = {0}, int64[1] rest = {-1}> {
      shape = Shape(x)
      batch = Gather(shape, first)
      list = Unsqueeze(batch, axes)
      target = Concat<axis = 0>(list, rest)
      flat = Reshape(x, target)
      y = Softmax(flat)
    })")
      .expect({"softmax"});
}

TEST_CASE("every problem is reported at once, grouped, with a remedy") {
  CHECK(
      refusal_of(
          R"((float[batch,3,height,width] images, float[1,9,4] x, float[1,2,9] z) => (float[] y, int64[] a, int64[] b, int64[] kept) {
      y = Relu(images)
      [head] a = NonZero(x)
      b = NonZero(z)
      boxes = Relu(x)
      scores = Relu(z)
      [nms] kept = NonMaxSuppression(boxes, scores)
    })") == R"(  input "images" has free dimensions [batch, 3, height, width]
    fix them, for example: --shape images=1x3x224x224
  NonZero gives a shape that depends on data (node "head" and 1 more)
    cut the graph before it: --output x
  NonMaxSuppression gives a shape that depends on data (node "nms")
    cut the graph before it: --output boxes --output scores)");
}

TEST_CASE("a cut leaves out what cannot compile") {
  TestModel("(float[4] x) => (int64[] y) { a = Relu(x) y = NonZero(a) }",
            {.import = {.outputs = {"a"}}})
      .expect({"elementwise +relu"});
}

TEST_CASE("what is not understood is refused, never passed over") {
  const auto refusal = [](const std::string& node) {
    return doctest::String(
        refusal_of("(float[4] x, int64[1] s) => (float[] y) { " + node + " }").c_str());
  };
  CHECK(refusal("y = Relu<slope = 0.1>(x)") == Contains("Relu: attribute slope is not supported"));
  CHECK(refusal("y = Relu(x, x)") == Contains("Relu: input 1 is not supported"));
  CHECK(refusal("y = Softmax<axis = 1.0>(x)") == Contains("attribute axis has the wrong type"));
  CHECK(refusal("y = Relu(nothing)") == Contains("no tensor \"nothing\""));
  CHECK(refusal("a = Relu(y) y = Relu(a)") == Contains("cycle"));
  CHECK(refusal("t = Abs(s) y = Reshape(x, t)") == Contains("--constant s=VALUE"));
  CHECK(refusal_of("(float[4] x) => (float[] y) { y = Relu(x) }", {}, 99) ==
        "opset 99 is not supported; export the model with opset 29 or lower");
}

TEST_CASE("nodes need not be sorted") {
  TestModel("(float[4] x) => (float[] y) { y = Sin(a) a = Cos(x) }")
      .expect({"elementwise +cos +sin"});
}

TEST_CASE("If takes the branch that a fixed input chooses") {
  const char* graph = R"((float[4] x, int64 rate) => (float[] y) <int64 usual = {16000}> {
      a = Abs(x)
      is_usual = Equal(rate, usual)
      y = If(is_usual) <then_branch = yes () => (float[] s) { s = Sin(a) }, else_branch = no () => (float[] c) { c = Cos(x) }>
    })";
  TestModel(graph, {.import = {.constants = {{"rate", "16000"}}}})
      .expect({"elementwise +abs +sin"});
  TestModel(graph, {.import = {.constants = {{"rate", "8000"}}}}).expect({"elementwise +cos"});
  CHECK(refusal_of(graph).ends_with("--constant rate=VALUE"));
  CHECK(refusal_of(graph, {.import = {.constants = {{"rate", "1.5"}}}})
            .ends_with("\"1.5\" is no whole number"));
}

TEST_CASE(
    "local functions are inlined, with their arguments and defaults, and cannot recurse for ever") {
  const TestModel model(
      R"((float[4] x) => (float[] y) { a = local.Leak<slope = 0.25>(x) y = local.Leak(a) }
    <domain: "local", opset_import: ["": 20]>
    Leak <slope: float = 0.5> (v) => (r) { r = LeakyRelu<alpha: float = @slope>(v) })");
  model.expect({"elementwise +leaky_relu +leaky_relu"});
  const auto& stages = *model.program().steps()->Get(0)->epilogue();
  CHECK(stages.Get(0)->activation()->alpha() == 0.25F);
  CHECK(stages.Get(1)->activation()->alpha() == 0.5F);

  CHECK(refusal_of(R"((float[4] x) => (float[] y) { y = local.Again(x) }
    <domain: "local", opset_import: ["": 20, "local": 1]>
    Again (v) => (r) { a = local.Again(v) r = local.Again(v) b = Add(a, r) })")
            .find("branches is 65, and the limit is 64") != std::string::npos);
}

TEST_CASE("folding is limited by the constants that are alive at once, and by all of its work") {
  std::string terms = "c";
  for (int term = 1; term < 10; ++term) terms += ", c";
  const std::string graph = R"((float[1] x) => (float[] y) <int64[1] shape = {100000}> {
      c = ConstantOfShape<value = float[1] {2}>(shape)
      total = Sum()" + terms +
                            R"()
      y = Add(x, total)
    })";
  TestModel(graph, {.folding = {.bytes = 1'000'000}}).expect({"elementwise +add"});
  CHECK(refusal_of(graph, {.folding = {.bytes = 500'000}}).starts_with("  the size of the folded"));
  CHECK(
      refusal_of(graph, {.folding = {.work = 500'000}}).starts_with("  the number of operations"));
}

TEST_CASE("a named batch is shared between inputs") {
  const TestModel model("(float[n,4] x, float[2,n,4] h) => (float[] y) { y = Add(x, h) }",
                        {.shape_sets = {{{"x", {3, 4}}}}});
  CHECK(decode_tensor(model.program(), model.program().outputs()->Get(0)->tensor()).shape ==
        Dims{2, 3, 4});
}

TEST_CASE("a name that one input has twice is shared too") {
  TestModel("(float[n,n] x, float[n,2] k) => (float[] y) { y = MatMul(x, k) }",
            {.shape_sets = {{{"x", {3, 3}}}}})
      .expect({"matmul"});
}

TEST_CASE("views keep a quantized tensor's scale") {
  const TestModel model(
      R"((float[2,1,3] x) => (int8[] y) <float scale = {0.25}, int8 zero = {-3}, int64[1] axes = {0}, int64[2] shape = {3, 2}> {
      q = QuantizeLinear(x, scale, zero)
      a = Squeeze(q)
      b = Unsqueeze(a, axes)
      c = Flatten(b)
      y = Reshape(c, shape)
    })");
  const cli::Session session(model.load(), {});
  CHECK(session.outputs()[0].scale == 0.25F);
  CHECK(session.outputs()[0].zero_point == -3);
}

}  // namespace
}  // namespace pipit::test
