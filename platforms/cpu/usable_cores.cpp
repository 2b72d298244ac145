#include "platforms/cpu/usable_cores.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace pipit {
namespace {

using Text = std::array<char, 4096>;

/// Empty if the file cannot be read.
Text read_text(const char* path) {
  Text text{};
  if (const int file = open(path, O_RDONLY | O_CLOEXEC); file >= 0) {
    if (read(file, text.data(), text.size() - 1) < 0) text[0] = '\0';
    close(file);
  }
  return text;
}

Text read_setting(const char* mount, const char* controller, std::string_view group,
                  const char* name) {
  Text path{};
  const int length = std::snprintf(path.data(), path.size(), "%s%s%.*s/%s", mount, controller,
                                   static_cast<int>(group.size()), group.data(), name);
  return length < std::ssize(path) ? read_text(path.data()) : Text{};
}

long number(const Text& text) { return std::strtol(text.data(), nullptr, 10); }

// Rounded down: a thread more than the quota pays for gets the whole process throttled.
int cores_of(long quota, long period) {
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::clamp<long>(quota / period, 1, INT_MAX));
}

int own_quota(const char* mount, std::string_view group, bool is_version_2) {
  if (!is_version_2) {
    return cores_of(number(read_setting(mount, "/cpu", group, "cpu.cfs_quota_us")),
                    number(read_setting(mount, "/cpu", group, "cpu.cfs_period_us")));
  }
  const Text text = read_setting(mount, "", group, "cpu.max");
  char* rest = nullptr;
  const long quota = std::strtol(text.data(), &rest, 10);
  return cores_of(quota, std::strtol(rest, nullptr, 10));
}

/// Removes and returns the text before the first `separator`.
std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field(text.data(), std::min(text.find(separator), text.size()));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

}  // namespace

int cgroup_cores(const char* membership_file, const char* mount) {
  const Text membership = read_text(membership_file);
  int cores = INT_MAX;
  for (std::string_view lines = membership.data(); !lines.empty();) {
    std::string_view group = take_field(lines, '\n');  // "id:controllers:path"
    take_field(group, ':');
    std::string_view controllers = take_field(group, ':');
    const bool is_version_2 = controllers.empty();
    bool limits_cpu = is_version_2;
    while (!controllers.empty()) limits_cpu |= take_field(controllers, ',') == "cpu";
    while (limits_cpu) {
      cores = std::min(cores, own_quota(mount, group, is_version_2));
      const size_t slash = group.rfind('/');
      if (slash == std::string_view::npos) break;
      group.remove_suffix(group.size() - slash);
    }
  }
  return cores;
}

int usable_cores() {
  cpu_set_t mask;
  const int allowed = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
  return std::min(allowed, cgroup_cores("/proc/self/cgroup", "/sys/fs/cgroup"));
}

}  // namespace pipit
