#include "runtime/context.h"

#include "runtime/error.h"

int pipit_context_threads(const pipit_context* context) {
  return context == nullptr ? 0 : context->threads();
}

pipit_status pipit_context_destroy(pipit_context* context, pipit_error* error) {
  if (context == nullptr) return PIPIT_OK;
  if (const int users = context->holders - 1; users > 0) {
    return pipit::fail(error, PIPIT_INVALID_ARGUMENT, "the context is still used by ", users,
                       " instances or contexts; destroy them first");
  }
  context->destroy();
  return PIPIT_OK;
}

void pipit_context_release(pipit_context* context) {
  if (context != nullptr && --context->holders == 0) context->destroy();
}
