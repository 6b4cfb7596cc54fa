// Mount operations for a private mount namespace. Failures throw std::system_error.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace nicasim::testbed {

// Keeps this namespace's mounts from showing anywhere else.
void isolate_mounts();

// Shows `source`, with everything mounted below it, at `target`, which is created if missing.
void bind_mount(const std::filesystem::path& source, const std::filesystem::path& target);

// Covers a directory with a writable one that has the same entries, except those in `left_out`.
// If there is no such directory, creates it.
void make_extensible(const std::filesystem::path& directory,
                     const std::set<std::string>& left_out = {});

// Replaces /sys with one that shows this thread's network namespace.
void mount_own_sysfs();

// make_extensible for /dev, keeping pseudo-terminals usable. `scratch` must not exist yet.
void make_dev_extensible(const std::filesystem::path& scratch);

}  // namespace nicasim::testbed
