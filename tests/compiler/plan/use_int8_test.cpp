#include "schema/decode.h"
#include "schema/file_header.h"
#include "tests/support/qdq.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

std::string product_with(const std::string& weights) {
  return "(float[4,64] x, float[64,5] w) => (float[] y) {" + rounding("a", "x", 0.01, 100) +
         weights + "y = MatMul(a, b) }";
}

DataType weights_of(const TestModel& model, int program_index) {
  const fb::Program& program = *fb::GetModel(model.file().data())->programs()->Get(program_index);
  return decode_step(program, **program.steps()->rbegin()).inputs[1].type;
}

uint32_t version_of(const TestModel& model) {
  return reinterpret_cast<const FileHeader*>(model.file().data())->version;
}

TEST_CASE("weights on a grid are i8 on the CPU and f16 on a GPU") {
  const TestModel model(product_with(rounded_weights("b", "w")));
  model.expect({"elementwise", "matmul"});
  CHECK(weights_of(model, 0) == DataType::i8);
  CHECK(weights_of(model, 1) == DataType::f16);
  CHECK(version_of(model) == 2);
}

TEST_CASE("other weights are never rounded") {
  for (const std::string& weights :
       {std::string("b = Identity(w)"), rounding("b", "w", 0.002, 20)}) {
    const TestModel model(product_with(weights));
    model.expect({"elementwise +quantize", "matmul"});
    CHECK(weights_of(model, 0) == DataType::f32);
  }
}

TEST_CASE("a float model keeps the first format") {
  CHECK(version_of(TestModel("(float[2] x) => (float[] y) { y = Relu(x) }")) == 1);
}

}  // namespace
}  // namespace pipit::test
