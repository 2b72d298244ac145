// Steps and sizes in words and numbers, for people to read.
#pragma once

#include <string>

#include "schema/decode.h"

namespace pipit::cli {

/// Such as "convolution 3x3/2 +add +relu -> [1, 64, 56, 56]".
std::string describe(const Step& step);

/// The step's ONNX nodes, separated by commas.
std::string nodes_of(const fb::Step& step);

/// Two for each multiply-add of a convolution or matrix product; 0 for other ops.
double operations_of(const Step& step);

std::string describe_bytes(uint64_t bytes);

}  // namespace pipit::cli
