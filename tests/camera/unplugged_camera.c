// Preloaded, it makes /dev/video977 a V4L2 camera that gives a few green frames and is unplugged.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { width = 1280, height = 720, frame_bytes = 2 * width * height, buffers = 8, frames = 4 };

static int camera = -1, frames_given = 0;

static int open_camera(void) {
  const uint8_t green[] = {145, 54, 145, 34};
  camera = memfd_create("camera", 0);
  if (ftruncate(camera, frame_bytes) != 0) return -1;
  uint8_t* const pixels = mmap(NULL, frame_bytes, PROT_WRITE, MAP_SHARED, camera, 0);
  for (int at = 0; at < frame_bytes; ++at) pixels[at] = green[at % 4];
  munmap(pixels, frame_bytes);
  return camera;
}

int open64(const char* path, int flags, ...) {
  if (strcmp(path, "/dev/video977") == 0) return open_camera();
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
  va_end(rest);
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int ioctl(int file, unsigned long request, void* argument) {
  if (file != camera) return (int)syscall(SYS_ioctl, file, request, argument);
  struct v4l2_buffer* const buffer = argument;
  switch ((unsigned)request) {
    case VIDIOC_QUERYCAP:
      ((struct v4l2_capability*)argument)->capabilities =
          V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case VIDIOC_G_INPUT: *(int*)argument = 0; return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
      ((struct v4l2_format*)argument)->fmt.pix = (struct v4l2_pix_format){
          .width = width, .height = height, .pixelformat = V4L2_PIX_FMT_YUYV};
      return 0;
    case VIDIOC_REQBUFS: ((struct v4l2_requestbuffers*)argument)->count = buffers; return 0;
    case VIDIOC_QUERYBUF: buffer->length = frame_bytes; return 0;
    case VIDIOC_DQBUF:
      if (frames_given == frames) {
        errno = ENODEV;
        return -1;
      }
      buffer->index = frames_given++;
      buffer->bytesused = frame_bytes;
      return 0;
    default: return 0;
  }
}
