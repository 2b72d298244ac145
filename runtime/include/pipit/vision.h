/* From a camera's frame to a model's input, and from its outputs to classes, boxes, masks or text.
 * The model file says how, so compile it with --preset, or with the flags of docs/camera.md.
 * Nothing here allocates, and the rules of pipit.h for threads and errors hold. */
#ifndef PIPIT_VISION_H
#define PIPIT_VISION_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C */
#include "pipit/pipit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Frames ---- */

#define PIPIT_MAX_FRAME_SIDE 32768

/* A sample has 8 bits, except in PIPIT_GREY16. Chroma covers an odd size by rounding up. */
typedef enum pipit_pixel_format {
  PIPIT_NV12, /* planes: Y, and UV at half the width and height */
  PIPIT_I420, /* planes: Y, U and V */
  PIPIT_YUYV,
  PIPIT_UYVY,
  PIPIT_RGB,
  PIPIT_BGR,
  PIPIT_RGBA, /* alpha is ignored */
  PIPIT_GREY,
  /* Two bytes a sample, the low one first. A sample counts as value / 257, with the fraction kept,
   * so the model's mean and std stay on the scale of 0 to 255. */
  PIPIT_GREY16
} pipit_pixel_format;

/* Zero the struct, then set what you need. */
typedef struct pipit_frame {
  pipit_pixel_format format;
  int32_t width, height;
  const uint8_t* planes[3];
  /* Bytes from one line to the next. 0 means that nothing lies between them. */
  ptrdiff_t strides[3];
  /* For YUV. With neither, it is BT.601 in the limited range. */
  int is_bt709, is_full_range;
  /* The planes are where the GPU of a CUDA instance can read them. */
  int is_on_device;
} pipit_frame;

typedef struct pipit_region {
  int32_t x, y, width, height;
} pipit_region;

/* Zeroed, it takes the whole frame to the first image of the batch. */
typedef struct pipit_frame_options {
  /* Inside the frame. */
  pipit_region region;
  int32_t slot;
  /* PIPIT_INPUTS_ON_DEVICE writes a frame that is on the device to the input's `device_data`, for a
   * run with the same flag. */
  unsigned flags;
} pipit_frame_options;

/* frame x = input x * scale_x + offset_x, where pixel n reaches from n to n + 1. */
typedef struct pipit_frame_map {
  float scale_x, scale_y, offset_x, offset_y;
  pipit_region region;
  int32_t slot;
} pipit_frame_map;

/* Converts, fits and normalises a frame into input 0, in one pass on the context's threads. For a
 * frame on the device it queues one kernel, so keep the frame until pipit_wait returns. `options`
 * and `map` may be null. */
pipit_status pipit_set_frame(pipit_instance* instance, const pipit_frame* frame,
                             const pipit_frame_options* options, pipit_frame_map* map,
                             pipit_error* error);

/* ---- Decoders ----
 * Each reads the outputs' `data` after a run, for the slot that `map` names. The compiler has
 * settled what those mean. A value that cannot be right, such as a NaN or a probability outside 0
 * to 1, gives PIPIT_INVALID_INPUT. */

typedef enum pipit_task {
  PIPIT_TASK_UNKNOWN, /* the file names no decoder */
  PIPIT_TASK_CLASSES,
  PIPIT_TASK_BOXES,
  PIPIT_TASK_MASK,
  PIPIT_TASK_TEXT
} pipit_task;

pipit_task pipit_model_task(const pipit_model* model);

typedef struct pipit_class {
  /* For pipit_model_label. */
  int32_t index;
  float score;
} pipit_class;

/* The most likely classes, best first. Logits go through a softmax, and a lone one through a
 * sigmoid. */
pipit_status pipit_decode_classes(const pipit_instance* instance, const pipit_frame_map* map,
                                  pipit_class* classes, size_t capacity, size_t* count,
                                  pipit_error* error);

#define PIPIT_MAX_LANDMARKS 5

/* In frame coordinates. The box is cut to the region. */
typedef struct pipit_detection {
  pipit_class best;
  float left, top, right, bottom;
  int32_t landmark_count;
  float landmarks[PIPIT_MAX_LANDMARKS][2];
} pipit_detection;

/* A 0 takes the model file's own. */
typedef struct pipit_thresholds {
  float score;
  /* Of two boxes of one class whose intersection over union is above this, the better one stays.
   * For YOLOX, their classes may differ. */
  float overlap;
} pipit_thresholds;

/* The best `capacity` detections, best first. `thresholds` may be null. */
pipit_status pipit_decode_boxes(const pipit_instance* instance, const pipit_frame_map* map,
                                const pipit_thresholds* thresholds, pipit_detection* detections,
                                size_t capacity, size_t* count, pipit_error* error);

typedef struct pipit_mask {
  int32_t width, height;
  /* From the mask's pixels to the frame's. */
  pipit_frame_map map;
} pipit_mask;

/* Writes each pixel's best class, line by line. With null `classes` it gives the size alone. An
 * output with one channel gives class 1 where its probability passes the score threshold. */
pipit_status pipit_decode_mask(const pipit_instance* instance, const pipit_frame_map* map,
                               uint8_t* classes, size_t capacity, pipit_mask* mask,
                               pipit_error* error);

/* Greedy CTC, as UTF-8 that ends in a zero. Class 0 is the blank, the labels follow, and a class
 * after those is the space. */
pipit_status pipit_decode_text(const pipit_instance* instance, const pipit_frame_map* map,
                               char* text, size_t capacity, pipit_error* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
