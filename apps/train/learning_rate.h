// No one learning rate serves every model. A pretrained network loses what it knows at the rate
// that a new one needs, and raw pixels need a rate a hundred times below that of pixels from 0
// to 1.
#pragma once

#include "apps/train/training_run.h"

namespace pipit::train {

/// Five, or as many as make 60 steps.
int64_t default_epochs(const TrainingSetup& setup);

/// First trains at a rate that is safe for a pretrained network. If that leaves much to learn, it
/// measures which rate suits this model and data, and trains again from the start, with
/// augmentation. Gives the result that gets more of the kept-back photos right.
TrainedModel train_with_automatic_rate(const TrainingSetup& setup, std::optional<int64_t> epochs);

}  // namespace pipit::train
