/* Pipit's C API.
 *
 *   model     a verified .pipit file; immutable, so any number of threads may share it
 *   context   the threads, streams and handles of one device
 *   instance  a model bound to a context, in a block of the caller's memory
 *
 * An instance keeps its model and its context alive. One thread at a time may use an instance;
 * instances that share a context take turns. A function that can fail returns a status and, if
 * `error` is not null, describes the failure there. Nothing aborts, throws or prints. */
#ifndef PIPIT_PIPIT_H
#define PIPIT_PIPIT_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PIPIT_MAX_RANK 8
/* Of an instance's block. */
#define PIPIT_BLOCK_ALIGNMENT 64
/* Of a model's bytes. */
#define PIPIT_MODEL_ALIGNMENT 16

typedef enum pipit_status {
  PIPIT_OK = 0,
  PIPIT_INVALID_ARGUMENT, /* the call is wrong */
  PIPIT_INVALID_MODEL,    /* the file is damaged, or no .pipit file */
  PIPIT_INVALID_INPUT,    /* an index or length in the input data is out of range */
  PIPIT_UNSUPPORTED,      /* valid, but not for this release, device or set of kernels */
  PIPIT_OUT_OF_MEMORY,
  PIPIT_SYSTEM_ERROR /* the OS, a driver or a library failed */
} pipit_status;

typedef struct pipit_error {
  char message[384];
} pipit_error;

typedef enum pipit_type {
  PIPIT_F32,
  PIPIT_F16,
  PIPIT_BF16,
  PIPIT_F64,
  PIPIT_I8,
  PIPIT_U8,
  PIPIT_I16,
  PIPIT_U16,
  PIPIT_I32,
  PIPIT_U32,
  PIPIT_I64,
  PIPIT_U64,
  PIPIT_BOOL
} pipit_type;

typedef struct pipit_shape {
  int32_t rank;
  int32_t dims[PIPIT_MAX_RANK];
} pipit_shape;

/* An input or output: dense and row-major, with the ONNX graph's shape. The instance owns `data`,
 * and the model owns `name`. */
typedef struct pipit_tensor {
  const char* name;
  pipit_type type;
  pipit_shape shape;
  void* data;
  /* The same tensor as the device reaches it. Only a discrete GPU has a copy of its own. */
  void* device_data;
  size_t bytes;
  /* real = scale * (stored - zero_point). The scale is 0 unless the tensor is quantized. */
  float scale;
  int32_t zero_point;
} pipit_tensor;

/* ---- Models ---- */

/* The caller provides the struct, and only the library reads its fields. */
typedef struct pipit_model {
  const void* bytes;
  size_t size;
  /* Both are null in a model from pipit_model_load. */
  void (*drop_pages)(const void* start, size_t size);
  void (*add_holders)(const void* bytes, int change);
} pipit_model;

/* Verifies `bytes` and uses them in place: they must never change, and must outlive the model and
 * its instances. */
pipit_status pipit_model_load(pipit_model* model, const void* bytes, size_t size,
                              pipit_error* error);

/* Takes a private snapshot of the file and verifies it, so nothing that happens to the file
 * afterwards reaches the model. The snapshot is an unnamed temporary file, whose pages are let go
 * once an instance has packed them. Where no disk takes one, it is kept in memory. */
pipit_status pipit_model_open(pipit_model* model, const char* path, pipit_error* error);

/* Releases the snapshot, at once or with the model's last instance. Harmless on a loaded, failed or
 * closed model. */
void pipit_model_close(pipit_model* model);

/* What `pipit compile --model-version` gave it, or else the ONNX file's own number, or "". */
const char* pipit_model_version(const pipit_model* model);

size_t pipit_model_label_count(const pipit_model* model);

/* Null past the last label. */
const char* pipit_model_label(const pipit_model* model, size_t index);

/* ---- Contexts ---- */

typedef struct pipit_context pipit_context;

/* `threads` counts the calling thread, so 1 creates none. 0 takes as many as the process's affinity
 * mask and cgroup quota allow. Workers sleep between runs. A run flushes denormal numbers to zero,
 * unless the model's constants need them, and then restores the calling thread's mode. A child of
 * fork() inherits the context without its workers, and does their work on the calling thread. */
pipit_status pipit_cpu_context_create(int threads, pipit_context** context, pipit_error* error);

typedef struct pipit_context_memory {
  void* words[8];
} pipit_context_memory;

/* A CPU context that needs no heap or OS: it lives in `memory`, and runs on the calling thread. It
 * has no lock, so give each thread that runs models a context of its own. It keeps denormal
 * numbers. */
pipit_status pipit_baremetal_context_create(pipit_context_memory* memory, pipit_context** context,
                                            pipit_error* error);

/* Keeps each worker on one core. The calling thread is yours to pin, so `count` is threads - 1. */
pipit_status pipit_cpu_context_pin(pipit_context* context, const int* cores, size_t count,
                                   pipit_error* error);

/* A oneDNN engine and stream on the threads of `cpu`, which it keeps alive. It runs every CPU
 * kernel library. */
pipit_status pipit_onednn_context_create(pipit_context* cpu, pipit_context** context,
                                         pipit_error* error);

typedef struct pipit_cuda_options {
  int device;
  /* A cudaStream_t to borrow, or null for a stream of the context's own. It must outlive the
   * context, cannot be a default stream, and must take no other work while an instance is
   * being created. */
  void* stream;
} pipit_cuda_options;

/* Opens the driver, cuDNN and cuBLAS, and names the one that is missing. Every call on the context
 * leaves the thread's current device as it found it. */
pipit_status pipit_cuda_context_create(const pipit_cuda_options* options, pipit_context** context,
                                       pipit_error* error);

/* What exported plans start with. */
#define PIPIT_PLANS_MAGIC "PIPTPLAN"

/* cuDNN compiles some of its plans, which takes seconds for a model. This writes the context's
 * plans to `buffer` and their size to `size`; with a null buffer it gives the size alone. */
pipit_status pipit_cuda_export_plans(pipit_context* context, void* buffer, size_t capacity,
                                     size_t* size, pipit_error* error);

/* Offers exported plans to later instances. Plans that are damaged, or for another GPU or cuDNN,
 * are passed over and built again. They hold GPU code, so trust them as you would a library. */
pipit_status pipit_cuda_import_plans(pipit_context* context, const void* bytes, size_t size,
                                     pipit_error* error);

int pipit_context_threads(const pipit_context* context);

/* Fails, and destroys nothing, while an instance or another context still uses `context`. */
pipit_status pipit_context_destroy(pipit_context* context, pipit_error* error);

/* In place of pipit_context_destroy: gives up the caller's handle, and destroys the context as soon
 * as no instance or other context uses it. Null is harmless. */
void pipit_context_release(pipit_context* context);

/* ---- Kernel libraries ---- */

/* A program links only the libraries that it names. */
typedef struct pipit_kernel_library pipit_kernel_library;

/* Runs every step on any CPU context, slowly. List it last. */
extern const pipit_kernel_library pipit_reference_kernels;
/* Our own vector code, for any CPU context. List it first: it leaves to oneDNN the steps that
 * oneDNN does faster. */
extern const pipit_kernel_library pipit_simd_kernels;
/* Needs a oneDNN context. */
extern const pipit_kernel_library pipit_onednn_kernels;
/* These need a CUDA context; list them in this order. Our own, for the small steps of a batch of
 * one: */
extern const pipit_kernel_library pipit_cuda_tiled_kernels;
/* Through cuDNN and cuBLAS: */
extern const pipit_kernel_library pipit_cudnn_kernels;
/* Every op, plainly: */
extern const pipit_kernel_library pipit_cuda_plain_kernels;

const char* pipit_kernel_library_name(const pipit_kernel_library* library);

/* Sends the steps that do the work of one ONNX node to one library. */
typedef struct pipit_pin {
  const char* node;
  const pipit_kernel_library* library;
} pipit_pin;

/* ---- Instances ---- */

typedef struct pipit_instance pipit_instance;

/* Zero the struct, then set what you need. The arrays are read only during the call. */
typedef struct pipit_instance_options {
  pipit_context* context;
  /* In order of preference. */
  const pipit_kernel_library* const* libraries;
  size_t library_count;
  const pipit_pin* pins;
  size_t pin_count;
  /* Null, or an instance of the same model whose packed weights the new one reads in place of its
   * own, wherever both chose the same kernel. They can run at once. The weights lie in its block:
   * unless it has adopted that, leave the block as it is while the new instance may run. */
  const pipit_instance* weights_of;
  /* Not 0 to run no group band by band. That is slower, but lets an observer see every step. */
  int step_by_step;
} pipit_instance_options;

typedef struct pipit_memory {
  size_t block_bytes; /* what pipit_instance_create needs: the sum of the next four */
  size_t arena_bytes; /* inputs, outputs and activations */
  size_t scratch_bytes;
  size_t packed_bytes; /* weights in their kernels' formats */
  size_t state_bytes;  /* bound steps, and tensors carried between runs */
  size_t device_bytes; /* what a CUDA context reserves; its arena and scratch count here alone */
} pipit_memory;

pipit_status pipit_instance_measure(const pipit_model* model, const pipit_instance_options* options,
                                    pipit_memory* memory, pipit_error* error);

/* A block from the heap, in huge pages where the OS has them, which makes creation and runs faster.
 * Null if there is no room. Release it with free(). */
void* pipit_allocate_block(size_t block_bytes);

/* Chooses kernels and packs weights. The instance lives in `block` until it is destroyed. */
pipit_status pipit_instance_create(const pipit_model* model, const pipit_instance_options* options,
                                   void* block, size_t block_bytes, pipit_instance** instance,
                                   pipit_error* error);

/* Hands a new instance its block, which came from pipit_allocate_block. The library then frees it,
 * once this instance and all that read its packed weights are destroyed. Null is harmless. */
void pipit_instance_adopt_block(pipit_instance* instance);

/* A block that was not adopted is the caller's again afterwards. Null is harmless. */
void pipit_instance_destroy(pipit_instance* instance);

size_t pipit_input_count(const pipit_instance* instance);
size_t pipit_output_count(const pipit_instance* instance);

/* Tensors keep their address until other shapes are selected. A run never changes an input, and an
 * output is valid from the end of one run to the start of the next. */
pipit_status pipit_input(const pipit_instance* instance, size_t index, pipit_tensor* tensor,
                         pipit_error* error);
pipit_status pipit_output(const pipit_instance* instance, size_t index, pipit_tensor* tensor,
                          pipit_error* error);
pipit_status pipit_find_input(const pipit_instance* instance, const char* name,
                              pipit_tensor* tensor, pipit_error* error);
pipit_status pipit_find_output(const pipit_instance* instance, const char* name,
                               pipit_tensor* tensor, pipit_error* error);

/* Switches to the smallest compiled set of shapes that holds `shapes`, one for each input. Fetch
 * the tensors again, and pad your data to their shapes. A new instance has the first set. */
pipit_status pipit_select_shapes(pipit_instance* instance, const pipit_shape* shapes, size_t count,
                                 pipit_error* error);

/* Zeroes the tensors that a streaming model carries between runs, as at creation. */
pipit_status pipit_reset_state(pipit_instance* instance, pipit_error* error);

/* Reads the inputs' `data`, and returns when the outputs' `data` is ready. */
pipit_status pipit_run(pipit_instance* instance, pipit_error* error);

/* Flags that make a run use `device_data` in place of `data`, and copy nothing. */
#define PIPIT_INPUTS_ON_DEVICE 1U
#define PIPIT_OUTPUTS_ON_DEVICE 2U

/* Queues a run on the context's stream; a CPU context runs it at once. Until pipit_wait returns,
 * touch the tensors only from work on that stream. */
pipit_status pipit_start(pipit_instance* instance, unsigned flags, pipit_error* error);

/* Waits for the context's stream, and reports a failure of this instance's runs. */
pipit_status pipit_wait(pipit_instance* instance, pipit_error* error);

/* ---- Looking inside a run ---- */

typedef struct pipit_step {
  const char* library;
  const char* kernel;
  /* Not 0 if it runs band by band with the next step. Its result is then never whole, and an
   * observer sees its work under the last step of the group. */
  int joins_next;
} pipit_step;

size_t pipit_step_count(const pipit_instance* instance);

/* The strings last as long as the instance. */
pipit_status pipit_describe_step(const pipit_instance* instance, size_t index, pipit_step* step,
                                 pipit_error* error);

/* Called on the running thread when a step has finished. `arena` is where the device has the
 * activations, at the offsets that the file gives. It must not use the instance's context. */
typedef void (*pipit_observer)(void* user, size_t step, const void* arena);

/* pipit_run for profilers and debuggers. */
pipit_status pipit_run_observed(pipit_instance* instance, pipit_observer observer, void* user,
                                pipit_error* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
