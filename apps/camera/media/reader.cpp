#include "apps/camera/media/reader.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <regex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "apps/cli/failure.h"

namespace pipit::camera {
namespace {

/// A live source that sends no frame for this long counts as lost.
constexpr std::chrono::seconds patience{5};
/// A frame may have the pixels of a square of this side.
constexpr int64_t largest_square = 16384, most_pixels = largest_square * largest_square;

bool is_device(const std::string& source) {
  return source.starts_with("/dev/video") || source.starts_with("/dev/v4l/");
}

void refuse_large_frame(int64_t width, int64_t height, const std::string& doing) {
  if (width * height > most_pixels)
    cli::fail("{0}: its frame is {1}x{2}, and the limit is the pixels of {3}x{3}", doing, width,
              height, largest_square);
}

/// Only its log tells a frame that a decoder finds too large from one that is damaged.
void refuse_large_frame(const std::string& logged, const std::string& doing) {
  static const std::regex complaint(R"(^Picture size (\d{1,9})x(\d{1,9}) )");
  if (std::smatch sides; std::regex_search(logged, sides, complaint))
    refuse_large_frame(std::stoll(sides[1]), std::stoll(sides[2]), doing);
}

/// It decodes a few frames, so it needs the decoder's limit too.
int find_stream_info(AVFormatContext& input) {
  std::vector<AVDictionary*> settings(input.nb_streams);
  for (AVDictionary*& entries : settings) av_dict_set_int(&entries, "max_pixels", most_pixels, 0);
  const int code = avformat_find_stream_info(&input, settings.data());
  for (AVDictionary*& entries : settings) av_dict_free(&entries);
  return code;
}

/// The filters that undo a phone's rotation or a photo's EXIF orientation.
std::string turning_upright(const AVFrame& frame) {
  const AVFrameSideData* const data = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
  if (data == nullptr) return "";
  const auto* const matrix = reinterpret_cast<const int32_t*>(data->data);
  const bool is_turned = std::abs(int64_t{matrix[1]}) > std::abs(int64_t{matrix[0]});
  return std::string(is_turned ? "transpose=cclock_flip," : "") +
         (matrix[is_turned ? 3 : 0] < 0 ? "hflip," : "") +
         (matrix[is_turned ? 1 : 4] < 0 ? "vflip," : "");
}

const std::map<int, pipit_pixel_format>& native_formats() {
  static const std::map<int, pipit_pixel_format> formats{
      {AV_PIX_FMT_NV12, PIPIT_NV12},     {AV_PIX_FMT_YUV420P, PIPIT_I420},
      {AV_PIX_FMT_YUVJ420P, PIPIT_I420}, {AV_PIX_FMT_YUYV422, PIPIT_YUYV},
      {AV_PIX_FMT_UYVY422, PIPIT_UYVY},  {AV_PIX_FMT_RGB24, PIPIT_RGB},
      {AV_PIX_FMT_BGR24, PIPIT_BGR},     {AV_PIX_FMT_RGBA, PIPIT_RGBA},
      {AV_PIX_FMT_GRAY8, PIPIT_GREY}};
  return formats;
}

bool is_native(const AVFrame& frame) {
  constexpr std::array known{AVCOL_SPC_RGB, AVCOL_SPC_BT709, AVCOL_SPC_UNSPECIFIED,
                             AVCOL_SPC_BT470BG, AVCOL_SPC_SMPTE170M};
  return native_formats().contains(frame.format) && std::ranges::count(known, frame.colorspace) > 0;
}

pipit_frame view_of(const AVFrame& picture) {
  return {.format = native_formats().at(picture.format),
          .width = picture.width,
          .height = picture.height,
          .planes = {picture.data[0], picture.data[1], picture.data[2]},
          .strides = {picture.linesize[0], picture.linesize[1], picture.linesize[2]},
          .is_bt709 = picture.colorspace == AVCOL_SPC_BT709 ? 1 : 0,
          .is_full_range = picture.color_range == AVCOL_RANGE_JPEG ? 1 : 0};
}

}  // namespace

bool may_be_live(const std::string& source) { return is_device(source) || is_url(source); }

Reader::Reader(std::string source, const std::string& camera_size,
               std::function<bool()> should_stop)
    : source_(std::move(source)),
      doing_("cannot read " + without_password(source_)),
      should_stop_(std::move(should_stop)) {
  // A stream has to reach its next key frame as well.
  if (may_be_live(source_)) deadline_ = Clock::now() + 3 * patience;
  open_input(camera_size);
  open_decoder();
  refuse_large_frame(take_logged_error(), doing_);
}

int Reader::expect_answer(int code) const {
  if (code < 0 && Clock::now() >= deadline_) cli::fail("{}: no picture arrives", doing_);
  return expect(code, doing_);
}

void Reader::open_input(const std::string& camera_size) {
  AVFormatContext* input = allocated(avformat_alloc_context());
  input->interrupt_callback = {
      [](void* self) {
        const Reader& reader = *static_cast<Reader*>(self);
        return reader.should_stop_() || Clock::now() >= reader.deadline_ ? 1 : 0;
      },
      this};
  // Nothing can interrupt a device that blocks.
  if (is_device(source_)) input->flags |= AVFMT_FLAG_NONBLOCK;
  Settings settings{{"pattern_type", "none"},
                    {"rtsp_flags", "prefer_tcp"},
                    {"overrun_nonfatal", "1"},
                    {"analyzeduration", may_be_live(source_) ? "500000" : nullptr},
                    {"video_size", camera_size.empty() ? nullptr : camera_size.c_str()}};
  const int code =
      is_device(source_)
          ? avformat_open_input(&input, source_.c_str(), av_find_input_format("v4l2"),
                                settings.get())
          : avformat_open_input(&input, address_of(source_).c_str(), nullptr, settings.get());
  if (code < 0) refuse_large_frame(logged_error(), doing_);
  expect_answer(code);
  input_.reset(input);
  for (const AVStream* stream : std::span(input->streams, input->nb_streams))
    refuse_large_frame(stream->codecpar->width, stream->codecpar->height, doing_);
  const std::string_view format = input->iformat->name;
  const bool is_still = (format == "image2" || format.ends_with("_pipe")) &&
                        av_match_ext(source_.c_str(), "mjpeg,mjpg") == 0 && !may_be_live(source_);
  // For a photo that would mean decoding it twice.
  if (!is_still && !is_device(source_)) expect_answer(find_stream_info(*input));
  const bool is_recording = input->duration > 0 && input->pb != nullptr && input->pb->seekable != 0;
  is_live_ = may_be_live(source_) && !is_recording;
  is_photo_ = is_still || (!is_live_ && input->nb_streams > 0 && input->streams[0]->nb_frames == 1);
  for (const AVStreamGroup* group : std::span(input->stream_groups, input->nb_stream_groups)) {
    if (group->type == AV_STREAM_GROUP_PARAMS_TILE_GRID)
      cli::fail("{}: it is stored in tiles; convert it to JPEG", doing_);
  }
}

void Reader::open_decoder() {
  const AVCodec* codec = nullptr;
  stream_index_ = av_find_best_stream(input_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, &codec, 0);
  if (stream_index_ == AVERROR_STREAM_NOT_FOUND || stream_index_ == AVERROR_DECODER_NOT_FOUND ||
      std::string_view(input_->iformat->name) == "tty")
    cli::fail("{}: it has no picture that FFmpeg can decode", doing_);
  refuse_large_frame(stream().codecpar->width, stream().codecpar->height, doing_);
  decoder_.reset(allocated(avcodec_alloc_context3(codec)));
  expect(avcodec_parameters_to_context(decoder_.get(), stream().codecpar), doing_);
  decoder_->max_pixels = most_pixels;
  // Otherwise a truncated JPEG would pass, with its end in grey.
  const bool is_strict = is_photo_ && codec->id == AV_CODEC_ID_MJPEG;
  // One thread leaves the others to the model, and holds no frames back.
  Settings settings{{"threads", "1"}, {"err_detect", is_strict ? "explode" : nullptr}};
  expect(avcodec_open2(decoder_.get(), codec, settings.get()), doing_);
}

double Reader::frame_rate() const {
  const AVRational rate = av_guess_frame_rate(input_.get(), &stream(), nullptr);
  return rate.num > 0 && rate.den > 0 ? av_q2d(rate) : 0;
}

void Reader::note(int code) {
  const std::string logged = take_logged_error();
  if (frames_ == 0) refuse_large_frame(logged, doing_);
  if (is_photo_ && code < 0)
    cli::fail("{}: {}", doing_, logged.empty() ? describe_error(code) : logged);
  // A photo's decoder also logs errors about its metadata, which do the picture no harm.
  if (!is_photo_ && damage_.empty() && (code < 0 || !logged.empty()))
    damage_ =
        fmt::format("{}, near frame {}", logged.empty() ? describe_error(code) : logged, frames_);
}

void Reader::feed_decoder() {
  const Packet packet(allocated(av_packet_alloc()));
  const int code = av_read_frame(input_.get(), packet.get());
  if (should_stop_() || Clock::now() >= deadline_) expect_answer(AVERROR_EXIT);
  if (code == AVERROR(EAGAIN)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  } else if (code < 0) {
    if (is_live_ && code != AVERROR_EOF) expect_answer(code);
    // This format's last boundary promises a frame that never comes.
    if (std::string_view(input_->iformat->name) != "mpjpeg") note(code == AVERROR_EOF ? 0 : code);
    take_logged_error();
    avcodec_send_packet(decoder_.get(), nullptr);
  } else if (packet->stream_index == stream_index_) {
    ++packets_;
    if (stream().codecpar->codec_id != decoder_->codec_id)
      cli::fail("{}: its codec has changed", doing_);
    // Theora repeats a frame with an empty packet, which a decoder refuses or takes for the end.
    if (packet->size == 0) return;
    // A raw frame would point into the device's buffer, which is unmapped when the device is
    // closed. The decoder copies a packet that has no owner.
    const Buffer lent(is_device(source_) ? std::exchange(packet->buf, nullptr) : nullptr);
    note(avcodec_send_packet(decoder_.get(), packet.get()));
  }
}

Shot Reader::read() {
  if (may_be_live(source_) && frames_ > 0) deadline_ = Clock::now() + patience;
  const Frame decoded(allocated(av_frame_alloc()));
  // A phone's JPEG may carry more pictures, such as a depth map.
  while (!is_photo_ || frames_ == 0) {
    const int code = avcodec_receive_frame(decoder_.get(), decoded.get());
    if (code == AVERROR_EOF) break;
    code == AVERROR(EAGAIN) ? feed_decoder() : note(code);
    if (code >= 0) return make_shot(*decoded);
  }
  if (frames_ == 0) cli::fail("{}: it has no picture that FFmpeg can decode", doing_);
  if (damage_.empty() && packets_ < avformat_index_get_entries_count(&stream()))
    damage_ = fmt::format("it ends early, after {} frames", frames_);
  return {};
}

double Reader::advance_to(int64_t stamp) {
  // Stamps may be missing, or start again where two recordings were joined.
  const bool goes_on = last_stamp_ != AV_NOPTS_VALUE && stamp > last_stamp_;
  if (goes_on) {
    time_ += (static_cast<double>(stamp) - static_cast<double>(last_stamp_)) *
             av_q2d(stream().time_base);
  } else if (frames_ > 0) {
    time_ += 1 / (frame_rate() > 0 ? frame_rate() : 25);
  }
  last_stamp_ = stamp;
  return time_;
}

Shot Reader::make_shot(const AVFrame& decoded) {
  const std::string turn = turning_upright(decoded);
  Shot shot{.photo = is_photo_ ? source_ : ""};
  if (is_photo_) {
    // With interpolated chroma, as photo libraries decode it.
    shot.picture = converter_.convert(
        decoded, "scale=flags=bilinear+accurate_rnd+full_chroma_int,format=rgb24," + turn + "null");
  } else if (!turn.empty() || !is_native(decoded)) {
    shot.picture = converter_.convert(
        decoded,
        turn + (is_native(decoded) ? "format=nv12|yuv420p|yuvj420p|gray|rgb24" : "format=rgb24"));
  } else {
    shot.picture.reset(allocated(av_frame_clone(&decoded)));
  }
  // Or the encoder would have viewers turn it once more.
  av_frame_side_data_free(&shot.picture->side_data, &shot.picture->nb_side_data);
  shot.frame = view_of(*shot.picture);

  shot.time = advance_to(decoded.best_effort_timestamp);
  ++frames_;
  return shot;
}

}  // namespace pipit::camera
