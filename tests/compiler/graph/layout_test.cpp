#include <map>
#include <random>

#include "tests/support/test_model.h"

namespace pipit::test {
namespace {

using namespace compiler;

/// The address of each element, in row-major order.
std::vector<int64_t> addresses(const Layout& layout) {
  std::vector<int64_t> result;
  for (int64_t position = 0; position < element_count(layout.shape); ++position) {
    int64_t address = layout.offset, rest = position;
    for (int axis = layout.rank() - 1; axis >= 0; --axis) {
      address += rest % layout.shape[axis] * layout.strides[axis];
      rest /= layout.shape[axis];
    }
    result.push_back(address);
  }
  return result;
}

struct RandomLayouts {
  std::mt19937 random{11};

  int below(int64_t bound) { return static_cast<int>(random() % bound); }

  Shape shape_with(int64_t elements) {
    Shape shape(1 + below(4), 1);
    for (int64_t factor = 2; elements > 1;) {
      if (elements % factor != 0) {
        ++factor;
      } else {
        shape[below(std::ssize(shape))] *= factor;
        elements /= factor;
      }
    }
    return shape;
  }

  Layout dense(const Shape& shape) {
    Axes order = axis_range(0, static_cast<int>(shape.size()));
    std::ranges::shuffle(order, random);
    return Layout::dense(shape, order);
  }

  Layout part_of(const Layout& whole) {
    const int axis = below(whole.rank()), start = below(whole.shape[axis]),
              step = below(3) == 0 ? -1 : 1 + below(2);
    return whole.sliced(axis, start,
                        1 + (step < 0 ? start : (whole.shape[axis] - 1 - start) / step), step);
  }
};

TEST_CASE_FIXTURE(RandomLayouts, "a reshape that is a view visits the same addresses") {
  int views = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const Layout layout = part_of(dense(shape_with(72)));
    if (const auto view = layout.reshaped(shape_with(element_count(layout.shape)))) {
      REQUIRE(addresses(*view) == addresses(layout));
      ++views;
    }
    REQUIRE(Layout::row_major(layout.shape).reshaped(shape_with(element_count(layout.shape))));
  }
  CHECK(views > 1000);
}

TEST_CASE_FIXTURE(RandomLayouts,
                  "a view of a moved buffer finds its elements where the move put them") {
  int moves = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const Layout to = part_of(dense(shape_with(144))), from = dense(to.shape);
    const Layout view = part_of(dense(shape_with(element_count(from.shape))));
    const auto moved = view.moved(from, to);
    if (!moved) continue;
    std::map<int64_t, int64_t> new_address;
    const auto targets = addresses(to);
    for (size_t index = 0; const int64_t address : addresses(from))
      new_address[address] = targets[index++];
    std::vector<int64_t> expected = addresses(view);
    for (int64_t& address : expected) address = new_address.at(address);
    REQUIRE(addresses(*moved) == expected);
    ++moves;
  }
  CHECK(moves > 1000);
}

}  // namespace
}  // namespace pipit::test
