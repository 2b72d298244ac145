#pragma once

namespace pipit::camera {

/// From here on, Ctrl-C, SIGTERM and SIGHUP only ask the program to stop, however often they come,
/// so that it always closes its recording. After the first of them, a system call in which the
/// main thread waits fails with EINTR within a second, so that its caller can give up.
void catch_interrupts();

/// How many of them have come. Any thread may ask.
int interrupt_count();

}  // namespace pipit::camera
