#include "sim/observe/trace/output_directory.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstring>
#include <stdexcept>

#include "sim/core/log.h"
#include "sim/core/result_files.h"
#include "sim/core/system_error.h"

namespace nicasim::trace {
namespace {

namespace fs = std::filesystem;

// Captures and recordings hold what programs send. A folder that exists is the user's choice.
void create_private_directory(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all, error);
  if (!error) return;
  const std::string failure = "cannot create the folder " + path.string();
  if (error == std::errc::not_a_directory || error == std::errc::file_exists) {
    throw std::invalid_argument(fmt::format("--out: {}: a file is in the way", failure));
  }
  throw std::system_error(error, failure);
}

UniqueFd open_directory(const fs::path& path) {
  return UniqueFd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

// Some network file systems cannot lock a folder, which is no reason to refuse them.
void lock_directory(const UniqueFd& directory, int kind, const fs::path& path) {
  if (::flock(directory.get(), kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  throw std::runtime_error(
      fmt::format("another nicasim is running in {}: choose another folder, or wait until it has "
                  "ended. 'nicasim down' ends a testbed",
                  path.string()));
}

}  // namespace

UniqueFd claim_directory(const fs::path& directory) {
  create_private_directory(directory);
  UniqueFd lock = open_directory(directory);
  if (!lock) throw_errno("cannot open " + directory.string());
  lock_directory(lock, LOCK_EX, directory);
  return lock;
}

UniqueFd share_directory(const fs::path& directory) {
  UniqueFd lock = open_directory(directory);
  if (lock) lock_directory(lock, LOCK_SH, directory);
  return lock;
}

void wait_until_free(const fs::path& directory) {
  if (const UniqueFd lock = open_directory(directory)) ::flock(lock.get(), LOCK_SH);
}

std::vector<fs::path> results_in(const fs::path& directory) {
  std::vector<fs::path> names(results::kFiles.begin(), results::kFiles.end());
  std::error_code absent;
  for (fs::directory_iterator entry(directory / results::kRecording, absent), end; entry != end;
       entry.increment(absent)) {
    if (entry->path().extension() != results::kJournalExtension) continue;
    names.push_back(results::kRecording / entry->path().filename());
  }
  std::erase_if(names, [&](const fs::path& name) {
    return !fs::is_regular_file(fs::symlink_status(directory / name, absent));
  });
  return names;
}

bool is_disk_full(const fs::path& directory) {
  std::error_code unknown;
  const fs::space_info space = fs::space(directory, unknown);
  return !unknown && space.capacity != 0 && space.available == 0;
}

void report_full_disk(const fs::path& directory) {
  if (!is_disk_full(directory)) return;
  log("the disk of {} is full: {}", directory.string(), std::strerror(ENOSPC));
}

}  // namespace nicasim::trace
