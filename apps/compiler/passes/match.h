// Questions that rules ask about how a value was made. Each takes a null value and then gives null,
// so that a pattern reads as one nested expression.
#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

/// The one stage of the element-wise step that made `value`, or null.
const StageOf<Value>* only_stage(const Value& value);

/// x, if `value` is function(x) with these parameters, or function(x, anything).
Value argument_of(const Value& value, const Activation& activation);

/// x, if `value` is function(x, number).
Value argument_of(const Value& value, Function function, double number);

/// y, if `value` is function(x, y).
Value operand_of(const Value& value, Function function);

/// What `value` is a broadcast of, or else `value`.
Value before_broadcast(const Value& value);

/// Equal as far as a float, printed and parsed by an exporter, can tell.
bool is_close(double a, double b);

/// Absorbs the nodes that lead from `start` to `value`.
void absorb_between(const Value& start, const Value& value);

}  // namespace pipit::compiler
