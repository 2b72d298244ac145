#include "platforms/baremetal/serial_context.h"

#include <new>

#include "runtime/error.h"

using namespace pipit;

pipit_status pipit_baremetal_context_create(pipit_context_memory* memory, pipit_context** context,
                                            pipit_error* error) {
  static_assert(sizeof(SerialContext) <= sizeof *memory &&
                alignof(SerialContext) <= alignof(pipit_context_memory));
  if (context != nullptr) *context = nullptr;
  if (memory == nullptr || context == nullptr)
    return fail(error, PIPIT_INVALID_ARGUMENT, "the memory or the context is null");
  *context = new (memory) SerialContext;
  return PIPIT_OK;
}
