#pragma once

#include <span>

#include "pipit/pipit.h"
#include "schema/decode.h"

namespace pipit {

struct BoundProgram;

/// An instance's side on a device with memory of its own, where kernels only queue their work.
/// Every call needs the context's turn.
class Executor {
 public:
  /// Reserves the regions, fills the one for constants, and gives the device's addresses.
  virtual pipit_status reserve(const RegionSizes& sizes, const std::byte* constants,
                               Regions& regions, pipit_error* error) = 0;
  /// Reserves scratch, and records each program of the instance, whose steps are bound.
  virtual pipit_status record(pipit_instance& instance, size_t scratch_bytes,
                              pipit_error* error) = 0;

  /// The host's address of the region of ports.
  virtual std::byte* host_ports() const = 0;

  /// Queues a recorded program, between the copies that `flags` leave to do.
  virtual pipit_status start(const BoundProgram& program, unsigned flags, pipit_error* error) = 0;
  /// The parts of start(), for a caller that queues the steps itself.
  virtual pipit_status begin_run(const BoundProgram& program, unsigned flags,
                                 pipit_error* error) = 0;
  virtual pipit_status end_run(const BoundProgram& program, unsigned flags, pipit_error* error) = 0;
  virtual pipit_status wait(pipit_error* error) = 0;

  virtual pipit_status fill(std::byte* address, uint8_t value, size_t bytes,
                            pipit_error* error) = 0;
  virtual pipit_status read(const std::byte* address, std::span<std::byte> into,
                            pipit_error* error) = 0;

  /// Waits, and releases everything.
  virtual void destroy(pipit_instance& instance) = 0;

 protected:
  Executor() = default;
  ~Executor() = default;
};

}  // namespace pipit
