#pragma once

namespace pipit {

/// How many cores this process may keep busy, by its affinity mask and its cgroup quota.
int usable_cores();

/// The tightest CPU quota, in whole cores, of the cgroups that `membership_file` lists and their
/// ancestors under `mount`. INT_MAX if there is none.
int cgroup_cores(const char* membership_file, const char* mount);

}  // namespace pipit
