#include "apps/compiler/onnx/scope.h"

#include "apps/compiler/graph/arithmetic.h"

namespace pipit::compiler {

Entry Entry::of(const Value& value) {
  return {is_floating(value.type()) ? widened(value) : value, value.type()};
}

}  // namespace pipit::compiler
