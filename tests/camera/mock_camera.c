// Preloaded, it makes /dev/video977 a V4L2 camera that gives a few frames and is unplugged.
//
// CAMERA_MODES lists its formats with their frames a second, as in "YUYV:10 MJPG:30 Y16_:9". A YUYV
// frame is green, a Y16 frame is grey of level 30001, and an MJPG frame is the file named MJPG.
// If CAMERA_NEEDS names a file, the camera is missing until that file exists.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { width = 1280, height = 720, buffer_bytes = 2 * width * height, buffers = 8, frames = 4 };

static int camera = -1, frames_given = 0;
static uint32_t chosen_format = 0, frame_bytes = 0;

struct Mode {
  uint32_t format, rate;
};

/// Its format is 0 past the end of the list.
static struct Mode mode_at(uint32_t index) {
  const char* text = getenv("CAMERA_MODES");
  for (; index > 0 && text != NULL; --index) {
    text = strchr(text, ' ');
    if (text != NULL) ++text;
  }
  if (text == NULL) return (struct Mode){0, 0};
  return (struct Mode){v4l2_fourcc(text[0], text[1], text[2], text[3] == '_' ? ' ' : text[3]),
                       (uint32_t)strtol(text + 5, NULL, 10)};
}

/// As a driver does, it gives its first mode in place of one that it lacks.
static struct Mode nearest_mode(uint32_t format) {
  for (uint32_t index = 0; mode_at(index).format != 0; ++index) {
    if (mode_at(index).format == format) return mode_at(index);
  }
  return mode_at(0);
}

static void fill_buffer(void) {
  const uint8_t green[] = {145, 54, 145, 34}, grey[] = {0x31, 0x75, 0x31, 0x75};
  uint8_t* const pixels = mmap(NULL, buffer_bytes, PROT_WRITE, MAP_SHARED, camera, 0);
  frame_bytes = chosen_format == V4L2_PIX_FMT_GREY ? buffer_bytes / 2 : buffer_bytes;
  for (int at = 0; at < buffer_bytes; ++at)
    pixels[at] = (chosen_format == V4L2_PIX_FMT_YUYV ? green : grey)[at % 4];
  if (chosen_format == V4L2_PIX_FMT_MJPEG) {
    const int file = open("MJPG", O_RDONLY);
    frame_bytes = (uint32_t)read(file, pixels, buffer_bytes);
    close(file);
  }
  munmap(pixels, buffer_bytes);
}

static int refuse(int cause) {
  errno = cause;
  return -1;
}

static int open_camera(void) {
  const char* const needed = getenv("CAMERA_NEEDS");
  if (needed != NULL && access(needed, F_OK) != 0) return refuse(ENOENT);
  camera = memfd_create("camera", 0);
  return ftruncate(camera, buffer_bytes) == 0 ? camera : -1;
}

int open64(const char* path, int flags, ...) {
  if (strcmp(path, "/dev/video977") == 0) return open_camera();
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
  va_end(rest);
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

static int list_interval(struct v4l2_frmivalenum* entry) {
  const struct Mode mode = nearest_mode(entry->pixel_format);
  if (mode.format != entry->pixel_format || entry->width != width || entry->height != height ||
      entry->index > 1)
    return refuse(EINVAL);
  // One frame a second comes first in the list, and then the mode's own rate.
  entry->type = V4L2_FRMIVAL_TYPE_DISCRETE;
  entry->discrete = (struct v4l2_fract){1, entry->index == 0 ? 1 : mode.rate};
  return 0;
}

int ioctl(int file, unsigned long request, void* argument) {
  if (file != camera) return (int)syscall(SYS_ioctl, file, request, argument);
  struct v4l2_buffer* const buffer = argument;
  struct v4l2_fmtdesc* const entry = argument;
  struct v4l2_format* const format = argument;
  switch ((unsigned)request) {
    case VIDIOC_QUERYCAP:
      ((struct v4l2_capability*)argument)->capabilities =
          V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case VIDIOC_G_INPUT: *(int*)argument = 0; return 0;
    case VIDIOC_ENUM_FMT:
      entry->pixelformat = mode_at(entry->index).format;
      return entry->pixelformat != 0 ? 0 : refuse(EINVAL);
    case VIDIOC_ENUM_FRAMEINTERVALS: return list_interval(argument);
    case VIDIOC_G_FMT:
    case VIDIOC_TRY_FMT:
    case VIDIOC_S_FMT:
      chosen_format = nearest_mode(format->fmt.pix.pixelformat).format;
      format->fmt.pix =
          (struct v4l2_pix_format){.width = width, .height = height, .pixelformat = chosen_format};
      return 0;
    case VIDIOC_REQBUFS: ((struct v4l2_requestbuffers*)argument)->count = buffers; return 0;
    case VIDIOC_QUERYBUF: buffer->length = buffer_bytes; return 0;
    case VIDIOC_STREAMON: fill_buffer(); return 0;
    case VIDIOC_DQBUF:
      if (frames_given == frames) return refuse(ENODEV);
      buffer->index = frames_given++;
      buffer->bytesused = frame_bytes;
      return 0;
    default: return 0;
  }
}
