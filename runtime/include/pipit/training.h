/* Fine-tuning on the CPU, for a classifier that was compiled with --train. The comments of pipit.h
 * apply here too. A program that calls none of this links none of it. */
#ifndef PIPIT_TRAINING_H
#define PIPIT_TRAINING_H

#include "pipit/pipit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The kernels that only training needs. List them after the others, in this order. The first needs
 * a oneDNN context, and can be left out. */
extern const pipit_kernel_library pipit_onednn_training_kernels;
extern const pipit_kernel_library pipit_reference_training_kernels;

/* As pipit_instance_measure and pipit_instance_create, for an instance that holds its own copy of
 * the weights that learn. Its input 0 is a batch of pictures: fill it, or use pipit_set_frame on
 * each slot. pipit_instance_destroy ends it. */
pipit_status pipit_training_measure(const pipit_model* model, const pipit_instance_options* options,
                                    pipit_memory* memory, pipit_error* error);
pipit_status pipit_training_create(const pipit_model* model, const pipit_instance_options* options,
                                   void* block, size_t block_bytes, pipit_instance** instance,
                                   pipit_error* error);

/* One step of SGD with a momentum of 0.9. `classes` has the right one for each picture of the
 * batch. `loss`, unless it is null, gets their mean cross-entropy before the step. If that is not
 * finite, the call fails with PIPIT_INVALID_INPUT, and the instance's weights are of no more use.
 */
pipit_status pipit_training_step(pipit_instance* instance, const int32_t* classes, size_t count,
                                 float learning_rate, float* loss, pipit_error* error);

/* Writes an inference model with the present weights to `buffer`, which is aligned as a model and
 * holds at least `model->size` bytes, and its size to `size`. `model` is the instance's. It refuses
 * weights that are not finite, and then writes nothing. */
pipit_status pipit_training_save(const pipit_instance* instance, const pipit_model* model,
                                 void* buffer, size_t capacity, size_t* size, pipit_error* error);

#ifdef __cplusplus
}
#endif

#endif
