#include "apps/camera/media/reader.h"

#include <cstring>

#include "apps/camera/media/address.h"
#include "apps/cli/failure.h"

namespace pipit::camera {
namespace {

/// The decoder passes a packet's `opaque_ref` on to its frame, which may come out much later.
void set_arrival(AVPacket& packet, Clock::time_point arrival) {
  av_buffer_unref(&packet.opaque_ref);
  packet.opaque_ref = allocated(av_buffer_alloc(sizeof arrival));
  std::memcpy(packet.opaque_ref->data, &arrival, sizeof arrival);
}

Clock::time_point arrival_of(const AVFrame& frame) {
  Clock::time_point arrival = Clock::now();
  if (frame.opaque_ref != nullptr) std::memcpy(&arrival, frame.opaque_ref->data, sizeof arrival);
  return arrival;
}

/// A GIF, a PNG or a WebP may be a video. Only the demuxer can count a GIF's frames.
bool may_be_animated(const std::string& path) {
  return av_match_ext(path.c_str(), "gif") != 0 || animation_format_of(path) != nullptr;
}

}  // namespace

Reader::Reader(const std::string& source, const std::string& camera_size,
               std::function<bool()> should_stop)
    : name_(without_password(source)), doing_("cannot read " + name_) {
  if (!is_url(source) && io::names_a_photo(source) && !may_be_animated(source)) {
    photo_ = shot_of(io::read_photo(source), name_);
    return;
  }
  demuxer_ = std::make_unique<Demuxer>(
      source, camera_size, [this, stop = std::move(should_stop)] { return is_closing_ || stop(); });
  is_live_ = demuxer_->is_live();
  if (demuxer_->holds_a_photo()) {
    const Clock::time_point arrival = Clock::now();
    photo_ = shot_of(demuxer_->read_photo(), name_);
    if (is_live_) photo_.arrival = arrival;
    return;
  }
  open_decoder(*demuxer_);
  refuse_large_frame(take_logged_error(), doing_);
  deadline_ = Clock::now() + key_frame_patience;
  if (is_live_) backlog_ = std::make_unique<Backlog>(*demuxer_);
}

void Reader::open_decoder(const Demuxer& demuxer) {
  const AVStream& stream = demuxer.stream();
  time_base_ = stream.time_base;
  pixel_aspect_ = stream.sample_aspect_ratio;
  frame_count_ = stream.nb_frames;
  frame_rate_ = demuxer.frame_rate();
  decoder_.reset(allocated(avcodec_alloc_context3(&demuxer.codec())));
  expect(avcodec_parameters_to_context(decoder_.get(), stream.codecpar), doing_);
  decoder_->max_pixels = max_pixels;
  decoder_->flags |= AV_CODEC_FLAG_COPY_OPAQUE;
  // One thread leaves the others to the model, and holds no frames back.
  decoder_->thread_count = 1;
  expect(avcodec_open2(decoder_.get(), nullptr, nullptr), doing_);
}

void Reader::note(const std::string& cause) {
  if (frames_ == 0) refuse_large_frame(cause, doing_);
  if (damage_.empty() && !cause.empty()) damage_ = fmt::format("{}, near frame {}", cause, frames_);
}

void Reader::note(int code) {
  const std::string logged = take_logged_error();
  note(logged.empty() && code < 0 ? describe_error(code) : logged);
}

Packet Reader::next_live_packet(Backlog& backlog) {
  auto [packet, arrival, skipped] = backlog.take();
  skipped_ += skipped;
  if (!packet) return nullptr;
  set_arrival(*packet, arrival);
  if (skipped > 0) {
    // The decoder first gives up the frames that it holds, and then starts afresh.
    after_gap_ = std::move(packet);
    deadline_ = Clock::now() + patience;
    return nullptr;
  }
  if (Clock::now() >= deadline_) cli::fail("{}: no picture arrives", doing_);
  return std::move(packet);
}

Packet Reader::next_packet() {
  if (backlog_) return next_live_packet(*backlog_);
  Packet packet = demuxer_->read();
  if (!packet) note(demuxer_->damage());
  return packet;
}

Shot Reader::read() {
  if (!decoder_) return std::exchange(photo_, {});
  const Frame decoded(allocated(av_frame_alloc()));
  while (true) {
    const int code = avcodec_receive_frame(decoder_.get(), decoded.get());
    if (code == AVERROR(EAGAIN)) {
      // A null packet tells the decoder that no more follow.
      note(avcodec_send_packet(decoder_.get(), next_packet().get()));
    } else if (code != AVERROR_EOF) {
      note(code);
      if (code >= 0) return make_shot(*decoded);
    } else if (after_gap_) {
      avcodec_flush_buffers(decoder_.get());
      note(avcodec_send_packet(decoder_.get(), std::exchange(after_gap_, nullptr).get()));
    } else {
      break;
    }
  }
  if (frames_ == 0) demuxer_->fail_without_picture();
  return {};
}

double Reader::advance_to(int64_t stamp) {
  // Stamps may be missing, or start again where two recordings were joined.
  const bool goes_on = last_stamp_ != AV_NOPTS_VALUE && stamp > last_stamp_;
  if (goes_on) {
    time_ += (static_cast<double>(stamp) - static_cast<double>(last_stamp_)) * av_q2d(time_base_);
  } else if (frames_ > 0) {
    time_ += 1 / (frame_rate_ > 0 ? frame_rate_ : 25);
  }
  last_stamp_ = stamp;
  return time_;
}

Shot Reader::make_shot(const AVFrame& decoded) {
  // As in players, the container's word counts for more than the codec's.
  Shot shot = shot_of(decoded, pixel_aspect_.num > 0 ? pixel_aspect_ : decoded.sample_aspect_ratio,
                      converter_, doing_);
  shot.time = advance_to(decoded.best_effort_timestamp);
  if (is_live_) shot.arrival = arrival_of(decoded);
  deadline_ = Clock::now() + patience;
  ++frames_;
  return shot;
}

}  // namespace pipit::camera
