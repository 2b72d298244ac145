// Preloaded, it makes the program's decoder take a tenth of a second over each packet.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

int avcodec_send_packet(void* decoder, const void* packet) {
  int (*const send)(void*, const void*) = dlsym(RTLD_NEXT, "avcodec_send_packet");
  // FFmpeg decodes some packets itself, to learn about a stream. Those are not slowed.
  Dl_info caller;
  dladdr(__builtin_return_address(0), &caller);
  if (strstr(caller.dli_fname, "libavformat") == NULL) usleep(100000);
  return send(decoder, packet);
}
