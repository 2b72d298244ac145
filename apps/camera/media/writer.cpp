#include "apps/camera/media/writer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "apps/camera/media/address.h"
#include "apps/camera/signals.h"
#include "apps/cli/failure.h"
#include "apps/io/files.h"

namespace pipit::camera {
namespace {

constexpr AVRational milliseconds{1, 1000};
/// In milliseconds. An AVI fails on a longer one, and an MP4 loses its times after one of 37 hours.
constexpr int64_t longest_pause = 60'000;
/// How long the reader of a pipe or a stream gets for one frame, once the program is to stop.
constexpr std::chrono::seconds last_wait{2};

/// Not yet opened. It takes `wanted` pixels if it can, and else what loses least of them.
Codec encoder_for(AVCodecID id, AVPixelFormat wanted, int width, int height,
                  const std::string& doing) {
  const AVCodec* const codec = avcodec_find_encoder(id);
  if (codec == nullptr)
    cli::fail("{}: this FFmpeg has no encoder for {}", doing, avcodec_get_name(id));
  Codec encoder(allocated(avcodec_alloc_context3(codec)));
  const void* formats = nullptr;
  expect(avcodec_get_supported_config(nullptr, codec, AV_CODEC_CONFIG_PIX_FORMAT, 0, &formats,
                                      nullptr),
         doing);
  encoder->pix_fmt = formats != nullptr
                         ? avcodec_find_best_pix_fmt_of_list(
                               static_cast<const AVPixelFormat*>(formats), wanted, 0, nullptr)
                         : wanted;
  encoder->width = width;
  encoder->height = height;
  encoder->time_base = milliseconds;
  encoder->thread_count = 1;
  encoder->color_range = id == AV_CODEC_ID_MJPEG ? AVCOL_RANGE_JPEG : AVCOL_RANGE_UNSPECIFIED;
  return encoder;
}

/// `filters` is empty, or ends in a comma.
Frame convert_for(const AVCodecContext& encoder, const AVFrame& picture, Converter& converter,
                  const std::string& filters = "") {
  Frame frame = converter.convert(
      picture, fmt::format("{}scale={}:{}:out_color_matrix=bt601:out_range={},format={}", filters,
                           encoder.width, encoder.height,
                           encoder.color_range == AVCOL_RANGE_JPEG ? "pc" : "auto",
                           static_cast<int>(encoder.pix_fmt)));
  frame->sample_aspect_ratio = {1, 1};
  frame->pict_type = AV_PICTURE_TYPE_NONE;
  frame->duration = 0;
  return frame;
}

const char* format_for(const std::string& url) {
  if (!is_url(url)) return nullptr;
  return url.starts_with("rtsp") ? "rtsp" : (url.starts_with("rtmp") ? "flv" : "mpegts");
}

}  // namespace

bool can_write_photo(const std::string& name) {
  return !is_url(name) &&
         av_match_ext(name.c_str(), "jpg,jpeg,jfif,png,bmp,webp,tif,tiff,ppm,pgm") != 0;
}

void write_photo(const std::filesystem::path& path, const AVFrame& picture) {
  const std::string doing = "cannot write " + path.string();
  const AVCodecID guess = av_guess_codec(av_guess_format("image2", nullptr, nullptr), nullptr,
                                         path.c_str(), nullptr, AVMEDIA_TYPE_VIDEO);
  const Codec encoder =
      encoder_for(guess, guess == AV_CODEC_ID_MJPEG ? AV_PIX_FMT_YUVJ444P : AV_PIX_FMT_RGB24,
                  picture.width, picture.height, doing);
  Converter converter;
  const Frame frame = convert_for(*encoder, picture, converter);
  if (guess == AV_CODEC_ID_MJPEG) {
    encoder->flags |= AV_CODEC_FLAG_QSCALE;
    frame->quality = encoder->global_quality = 2 * FF_QP2LAMBDA;
  }
  const Packet packet(allocated(av_packet_alloc()));
  expect(avcodec_open2(encoder.get(), nullptr, nullptr), doing);
  expect(avcodec_send_frame(encoder.get(), frame.get()), doing);
  expect(avcodec_send_frame(encoder.get(), nullptr), doing);
  expect(avcodec_receive_packet(encoder.get(), packet.get()), doing);
  io::PendingFiles files;
  files.add(path, std::as_bytes(std::span(packet->data, packet->size)));
  files.commit();
}

void VideoWriter::Release::operator()(AVFormatContext* output) const {
  avio_closep(&output->pb);
  avformat_free_context(output);
}

VideoWriter::VideoWriter(std::string name)
    : name_(std::move(name)), doing_("cannot write " + without_password(name_)) {
  AVFormatContext* output = nullptr;
  avformat_alloc_output_context2(&output, nullptr, format_for(name_), address_of(name_).c_str());
  output_.reset(output);
  if (output == nullptr || output->oformat->video_codec == AV_CODEC_ID_NONE ||
      std::string_view(output->oformat->name) == "image2")
    cli::fail(
        "{}: its extension names no format that can be written; try .mp4 for a video or .jpg for a "
        "photo",
        doing_);
  output->opaque = this;
  open_file_ = std::exchange(output->io_open, open_unless_input);
  std::error_code unknown;
  // A disk may be slow, but it does finish, so a recording on it is never given up.
  if (is_url(name_) || std::filesystem::is_other(name_, unknown))
    output->interrupt_callback = {
        [](void* self) { return static_cast<VideoWriter*>(self)->has_stalled() ? 1 : 0; }, this};
}

bool VideoWriter::has_stalled() {
  if (interrupt_count() == 0) return false;
  const auto now = std::chrono::steady_clock::now();
  if (!waiting_since_) waiting_since_ = now;
  return now - *waiting_since_ >= last_wait;
}

int VideoWriter::open_unless_input(AVFormatContext* output, AVIOContext** file, const char* url,
                                   int flags, AVDictionary** settings) {
  VideoWriter& writer = *static_cast<VideoWriter*>(output->opaque);
  try {
    io::require_no_input(path_of(url));
  } catch (const std::exception&) {
    writer.refusal_ = std::current_exception();
    return AVERROR(EEXIST);
  }
  return writer.open_file_(output, file, url, flags, settings);
}

void VideoWriter::check(int code) {
  waiting_since_.reset();
  if (refusal_) std::rethrow_exception(refusal_);
  if (code == AVERROR_EXIT || code == AVERROR(EINTR)) cli::fail("{}: nothing reads it", doing_);
  expect(code, doing_);
}

VideoWriter::~VideoWriter() {
  try {
    finish();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first failure is the one
                                     // to report
  }
}

void VideoWriter::open(const AVFrame& picture, double frame_rate, bool is_endless) {
  const AVOutputFormat& format = *output_->oformat;
  const bool takes_h264 =
      avcodec_find_encoder(AV_CODEC_ID_H264) != nullptr &&
      (is_url(name_) || format.video_codec == AV_CODEC_ID_MPEG1VIDEO ||
       format.video_codec == AV_CODEC_ID_MPEG2VIDEO ||
       avformat_query_codec(&format, AV_CODEC_ID_H264, FF_COMPLIANCE_NORMAL) == 1);
  const auto even = [](int side) { return std::max(side + side % 2, 16); };
  Codec encoder =
      encoder_for(takes_h264 ? AV_CODEC_ID_H264 : format.video_codec, AV_PIX_FMT_YUV420P,
                  even(picture.width), even(picture.height), doing_);
  const double rate = frame_rate > 0 ? std::clamp(frame_rate, 1.0, 120.0) : 25;
  constexpr double bits_per_pixel = 0.2;
  encoder->framerate = av_d2q(rate, 100'000);
  encoder->gop_size = static_cast<int>(std::ceil(rate));
  encoder->bit_rate =
      std::llround(bits_per_pixel * encoder->width * encoder->height * std::max(rate, 15.0));
  encoder->colorspace = AVCOL_SPC_SMPTE170M;
  if ((format.flags & AVFMT_GLOBALHEADER) != 0) encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  expect(avcodec_open2(encoder.get(), nullptr, nullptr), doing_);

  AVStream* const stream = allocated(avformat_new_stream(output_.get(), nullptr));
  expect(avcodec_parameters_from_context(stream->codecpar, encoder.get()), doing_);
  stream->avg_frame_rate = encoder->framerate;
  stream->time_base = milliseconds;
  // An MP4 in fragments plays up to the last one, even if the disk fills or the power fails. A
  // receiver that stops reading fails the write after 5 s.
  Settings settings{{"movflags", is_endless ? "frag_keyframe+empty_moov+skip_trailer"
                                            : "frag_keyframe+empty_moov"},
                    {"live", is_endless ? "1" : nullptr},
                    {"rw_timeout", "5000000"},
                    {"pkt_size", "1316"},
                    {"timeout", name_.starts_with("rtsp") ? "5000000" : nullptr}};
  if ((format.flags & AVFMT_NOFILE) == 0)
    check(open_unless_input(output_.get(), &output_->pb, output_->url, AVIO_FLAG_WRITE,
                            settings.get()));
  check(avformat_write_header(output_.get(), settings.get()));
  width_ = picture.width;
  height_ = picture.height;
  encoder_ = std::move(encoder);
}

void VideoWriter::encode(const AVFrame* frame) {
  expect(avcodec_send_frame(encoder_.get(), frame), doing_);
  const Packet packet(allocated(av_packet_alloc()));
  const AVRational unit = output_->streams[0]->time_base;
  for (int code = 0;
       (code = avcodec_receive_packet(encoder_.get(), packet.get())) != AVERROR(EAGAIN) &&
       code != AVERROR_EOF;) {
    expect(code, doing_);
    av_packet_rescale_ts(packet.get(), milliseconds, unit);
    packet->duration = av_rescale_q(1, av_inv_q(encoder_->framerate), unit);
    check(av_interleaved_write_frame(output_.get(), packet.get()));
  }
}

/// A picture of another shape than the first gets black bars, and is not distorted.
Frame VideoWriter::fit(const AVFrame& picture) {
  const bool needs_bars = int64_t{picture.width} * height_ != int64_t{picture.height} * width_;
  return convert_for(
      *encoder_, picture, converter_,
      needs_bars ? fmt::format("scale={0}:{1}:force_original_aspect_ratio=decrease,format=rgb24,"
                               "pad={0}:{1}:-1:-1,",
                               width_, height_)
                 : "");
}

void VideoWriter::write(const AVFrame& picture, double time, double frame_rate, bool is_endless) {
  if (!encoder_) open(picture, frame_rate, is_endless);
  const Frame frame = fit(picture);
  // Each frame needs a time of its own, also in the units of the file.
  const auto tick = static_cast<int64_t>(std::ceil(1000 * av_q2d(output_->streams[0]->time_base)));
  left_out_ = std::max(left_out_, 1000 * time - static_cast<double>(last_stamp_ + longest_pause));
  frame->pts = last_stamp_ = std::max<int64_t>(std::llround(1000 * time - left_out_),
                                               last_stamp_ < 0 ? 0 : last_stamp_ + tick);
  encode(frame.get());
}

void VideoWriter::finish() {
  if (!encoder_ || std::exchange(is_finished_, true)) return;
  encode(nullptr);
  check(av_write_trailer(output_.get()));
  check(avio_closep(&output_->pb));
}

}  // namespace pipit::camera
