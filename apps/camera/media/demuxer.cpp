#include "apps/camera/media/demuxer.h"

extern "C" {
#include <libavutil/avstring.h>
}

#include <array>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "apps/camera/media/address.h"
#include "apps/camera/media/playlist.h"
#include "apps/camera/media/webcam.h"
#include "apps/cli/failure.h"
#include "apps/io/files.h"

namespace pipit::camera {
namespace {

const char* unless_empty(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

/// It decodes a few frames, so it needs the decoder's limit too.
int find_stream_info(AVFormatContext& input) {
  std::vector<AVDictionary*> settings(input.nb_streams);
  for (AVDictionary*& entries : settings) av_dict_set_int(&entries, "max_pixels", max_pixels, 0);
  const int code = avformat_find_stream_info(&input, settings.data());
  for (AVDictionary*& entries : settings) av_dict_free(&entries);
  return code;
}

/// FFmpeg opens the source with this, and each file that the source refers to.
int open_and_protect(AVFormatContext* input, AVIOContext** file, const char* url, int flags,
                     AVDictionary** settings) try {
  static const auto open_file = std::unique_ptr<AVFormatContext, decltype(&avformat_free_context)>(
                                    allocated(avformat_alloc_context()), avformat_free_context)
                                    ->io_open;
  protect_with_listed_files(path_of(url));
  return open_file(input, file, url, flags, settings);
} catch (const std::bad_alloc&) {
  return AVERROR(ENOMEM);
}

/// A server of streams also answers "not found", or nonsense, until its camera is up. From a web
/// server that answer means a wrong file, unless the file is the playlist of a stream.
bool is_final(int code, const std::string& source) {
  if (code == AVERROR_HTTP_NOT_FOUND || code == AVERROR_INVALIDDATA)
    return source.starts_with("http") && source.find(".m3u8") == std::string::npos;
  return code == AVERROR_PROTOCOL_NOT_FOUND || code == AVERROR_HTTP_UNAUTHORIZED ||
         code == AVERROR_HTTP_FORBIDDEN || code == AVERROR(EINVAL);
}

/// A stream tells no size.
bool has_size(const AVFormatContext& input) {
  return input.pb != nullptr && avio_size(input.pb) > 0;
}

/// Whether FFmpeg has found one picture in a format of photos, whatever the source's name is.
bool is_photo(const AVFormatContext& input, const std::string& source) {
  const std::string_view format = input.iformat->name;
  if (format == "image2" || format.ends_with("_pipe")) {
    // Motion JPEG begins as a photo does. It differs by its name, or by having no end.
    return av_match_ext(source.c_str(), "mjpeg,mjpg") == 0 && (!is_url(source) || has_size(input));
  }
  if (format == "gif") return input.nb_streams > 0 && input.streams[0]->nb_frames == 1;
  const AVDictionaryEntry* const brand = av_dict_get(input.metadata, "major_brand", nullptr, 0);
  return brand != nullptr && av_match_name(brand->value, "heic,heix,mif1,avif") != 0;
}

/// Programs also write video as one such picture after another, most often into a pipe.
bool may_be_a_series(const AVFormatContext& input, const std::string& source) {
  return !is_url(source) &&
         av_match_name(input.iformat->name, "jpeg_pipe,png_pipe,bmp_pipe,ppm_pipe,pgm_pipe") != 0;
}

}  // namespace

const AVInputFormat* animation_format_of(const std::string& source) {
  // Reading from a pipe would take the bytes away from the decoder.
  if (av_match_ext(source.c_str(), "png,apng,webp") == 0 || !io::size_of_regular_file(source))
    return nullptr;
  // FFmpeg's own first look is too short for a PNG that has a colour profile before its animation.
  constexpr uint64_t look_bytes = 1 << 20;
  std::ifstream file = io::open_for_reading(source);
  std::vector<unsigned char> start;
  io::append_up_to(file, look_bytes, start);
  const int size = static_cast<int>(start.size());
  start.resize(size + AVPROBE_PADDING_SIZE);
  const AVProbeData data{.filename = "", .buf = start.data(), .buf_size = size};
  const AVInputFormat* const format = av_probe_input_format(&data, 1);
  return format != nullptr && av_match_name(format->name, "apng,webp_anim") != 0 ? format : nullptr;
}

Demuxer::Demuxer(std::string source, const std::string& camera_size,
                 std::function<bool()> should_stop)
    : source_(std::move(source)),
      doing_("cannot read " + without_password(source_)),
      should_stop_(std::move(should_stop)) {
  if (may_be_live(source_)) deadline_ = Clock::now() + key_frame_patience;
  open(camera_size);
  holds_a_photo_ = is_photo(*input_, source_);
  if (!holds_a_photo_) {
    find_stream();
  } else if (may_be_a_series(*input_, source_)) {
    find_stream();
    read_ahead_ = {read_packet(), read_packet()};
    holds_a_photo_ = read_ahead_[1] == nullptr;
  }
  const bool is_recording = (holds_a_photo_ || input_->duration > 0) && input_->pb != nullptr &&
                            input_->pb->seekable != 0;
  is_live_ = may_be_live(source_) && !is_recording;
}

void Demuxer::expect_answer(int code) const {
  if (code < 0 && Clock::now() >= deadline_) cli::fail("{}: no picture arrives", doing_);
  expect(code, doing_);
}

void Demuxer::open(const std::string& camera_size) {
  const bool is_webcam = is_device(source_);
  const AVInputFormat* const format =
      is_webcam ? av_find_input_format("v4l2") : animation_format_of(source_);
  const WebcamMode mode = is_webcam ? choose_mode(source_, camera_size) : WebcamMode{};
  Settings settings{{"pattern_type", "none"},
                    {"rtsp_flags", "prefer_tcp"},
                    {"overrun_nonfatal", "1"},
                    {"analyzeduration", may_be_live(source_) ? "500000" : nullptr},
                    {"video_size", unless_empty(camera_size)},
                    {"input_format", unless_empty(mode.input_format)},
                    {"framerate", unless_empty(mode.frame_rate)}};
  AVFormatContext* input = allocated(avformat_alloc_context());
  input->interrupt_callback = {
      [](void* self) { return static_cast<Demuxer*>(self)->should_give_up() ? 1 : 0; }, this};
  input->io_open = open_and_protect;
  // Nothing can interrupt a device that blocks.
  if (is_webcam) input->flags |= AVFMT_FLAG_NONBLOCK;
  // An earlier try may have left an error in the log.
  take_logged_error();
  const int code = avformat_open_input(&input, (is_webcam ? source_ : address_of(source_)).c_str(),
                                       format, settings.get());
  input_.reset(input);
  if (code < 0) refuse_large_frame(logged_error(), doing_);
  if (is_final(code, source_)) throw WrongSource(doing_ + ": " + cause_of(code));
  expect_answer(code);
}

void Demuxer::find_stream() {
  for (const AVStream* each : std::span(input_->streams, input_->nb_streams))
    refuse_large_frame(each->codecpar->width, each->codecpar->height, doing_);
  if (!is_device(source_)) expect_answer(find_stream_info(*input_));
  stream_index_ = av_find_best_stream(input_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, &codec_, 0);
  if (stream_index_ < 0 || std::string_view(input_->iformat->name) == "tty") fail_without_picture();
  refuse_large_frame(stream().codecpar->width, stream().codecpar->height, doing_);
}

void Demuxer::fail_without_picture() const {
  const std::string message = doing_ + ": it has no picture that FFmpeg can decode";
  // A stream may have one at the next try. So may a playlist, which has a size all the same.
  if (has_size(*input_) && std::string_view(input_->iformat->name) != "hls")
    throw WrongSource(message);
  throw std::runtime_error(message);
}

io::Photo Demuxer::read_photo() {
  if (const Packet& whole = read_ahead_[0])
    return io::decode_photo(
        {reinterpret_cast<const char*>(whole->data), static_cast<size_t>(whole->size)}, source_);
  if (input_->pb == nullptr) return io::read_photo(source_);
  // A pipe cannot be opened again, but FFmpeg still has the bytes by which it knew the format.
  expect_answer(static_cast<int>(avio_seek(input_->pb, 0, SEEK_SET)));
  const std::string name = without_password(source_);
  std::string contents;
  std::array<unsigned char, 1 << 14> chunk{};
  for (int count = 0; (count = avio_read(input_->pb, chunk.data(), chunk.size())) != AVERROR_EOF;) {
    expect_answer(count);
    contents.append(chunk.begin(), chunk.begin() + count);
    io::require_within(name, "its size in bytes so far", contents.size(), io::max_photo_bytes);
  }
  try {
    return io::decode_photo(contents, name);
  } catch (const std::runtime_error& failure) {
    throw WrongSource(failure.what());
  }
}

double Demuxer::frame_rate() const {
  const AVRational rate =
      av_guess_frame_rate(input_.get(), input_->streams[stream_index_], nullptr);
  return rate.num > 0 && rate.den > 0 ? av_q2d(rate) : 0;
}

void Demuxer::note_end(int code) {
  const std::string logged = take_logged_error();
  // This format's last boundary promises a frame that never comes.
  if (std::string_view(input_->iformat->name) == "mpjpeg") return;
  if (!logged.empty() || code != AVERROR_EOF) {
    damage_ = logged.empty() ? describe_error(code) : logged;
  } else if (packets_ < avformat_index_get_entries_count(&stream())) {
    damage_ = "it ends early";
  }
}

Packet Demuxer::read() {
  for (Packet& packet : read_ahead_) {
    if (packet) return std::move(packet);
  }
  return read_packet();
}

Packet Demuxer::read_packet() {
  if (may_be_live(source_) && packets_ > 0) deadline_ = Clock::now() + patience;
  while (true) {
    Packet packet(allocated(av_packet_alloc()));
    const int code = av_read_frame(input_.get(), packet.get());
    if (should_give_up()) expect_answer(AVERROR_EXIT);
    if (code == AVERROR(EAGAIN)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } else if (code < 0) {
      if (is_live_ && code != AVERROR_EOF) expect_answer(code);
      note_end(code);
      return nullptr;
    } else if (packet->stream_index == stream_index_) {
      ++packets_;
      if (stream().codecpar->codec_id != codec_->id) cli::fail("{}: its codec has changed", doing_);
      // Theora repeats a frame with an empty packet, which a decoder refuses or takes for the end.
      if (packet->size == 0) continue;
      if (!is_device(source_)) return packet;
      // A raw frame would point into the device's buffer, which is unmapped when the device is
      // closed. Cloning copies a packet that has no owner.
      const Buffer lent(std::exchange(packet->buf, nullptr));
      return Packet(allocated(av_packet_clone(packet.get())));
    }
  }
}

}  // namespace pipit::camera
