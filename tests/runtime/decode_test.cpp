#include <doctest/doctest.h>

#include "apps/cli/session.h"
#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

TEST_CASE("a frame without boxes leaves room for those of the next") {
  // The one box's score is the picture's brightness.
  const TestModel model(
      R"((float[1,1,8,8] x) => (float[] y)
         <float[1,1,6] box = {1, 1, 7, 7, 0, 0}, float[6] score = {0, 0, 0, 0, 1, 0}> {
           brightness = ReduceMean<keepdims = 0>(x)
           scores = Mul(score, brightness)
           y = Add(box, scores) })",
      {.vision = compiler::VisionOptions{.std = {255}, .decoder = fb::Decoder::rows}});
  cli::Session session(model.load(), {.threads = 1});
  std::array<pipit_detection, 4> room{};
  std::span<pipit_detection> boxes;
  for (const uint8_t grey : {0, 255, 0, 255}) {
    pipit_frame_map map{};
    cli::check(session.instance().set_frame({PIPIT_GREY, 1, 1, {&grey}}, map));
    session.run();
    cli::check(session.instance().decode_boxes(map, room, boxes));
    CHECK(boxes.size() == (grey == 0 ? 0 : 1));
  }
}

}  // namespace
}  // namespace pipit::test
