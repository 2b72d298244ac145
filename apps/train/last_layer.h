// Gives a compiled classifier new classes. Its training program keeps its shapes, so the new
// classes take the first places of the last layer and the other places are shut off.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace pipit::train {

/// A model with a training program: its last layer starts again, and its inference programs give
/// one score for each of `names`, which become its labels.
std::vector<std::byte> with_new_classes(std::vector<std::byte> file,
                                        const std::vector<std::string>& names);

}  // namespace pipit::train
