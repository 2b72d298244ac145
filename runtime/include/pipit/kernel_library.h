/* What a kernel library is made of, for the C that `pipit embed` writes. The kernels' symbols
 * change between releases, so write that C again with the release that you link. */
#ifndef PIPIT_KERNEL_LIBRARY_H
#define PIPIT_KERNEL_LIBRARY_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C */
#include "pipit/pipit.h"

typedef struct pipit_kernel pipit_kernel;

struct pipit_kernel_library {
  const char* name;
  /* In order of preference. */
  const pipit_kernel* const* kernels;
  size_t kernel_count;
  /* The context that they need. With null, they run on a CPU or a oneDNN context. */
  const struct pipit_kernel_device* device;
};
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
