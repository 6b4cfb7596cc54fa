#include "sim/testbed/run_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstdlib>

#include "driver/abi/unix_socket.h"
#include "sim/core/system_error.h"
#include "sim/report/timeline.h"

namespace nicasim::testbed {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSockets = ".nicasim-sockets";
constexpr std::uintmax_t kFstHeaderBytes = 330;

fs::path create_temporary() {
  const char* const chosen = std::getenv("TMPDIR");
  const fs::path parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string path = parent / "nicasim-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr)
    throw_errno("cannot create a directory in " + parent.string());
  return path;
}

// Captures and recordings hold what programs send. A directory that exists is the user's choice.
fs::path create_named(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all, error);
  if (error) throw std::system_error(error, "cannot create the directory " + path.string());
  return path;
}

UniqueFd open_directory(const fs::path& path) {
  return UniqueFd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

RunDirectory::RunDirectory(const std::optional<fs::path>& out)
    : path_(fs::canonical(out ? create_named(*out) : create_temporary())),
      temporary_(!out),
      lock_(open_directory(path_)) {
  if (!lock_) throw_errno("cannot open " + path_.string());
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw std::runtime_error(fmt::format(
        "a testbed is running in {}: end it with 'nicasim down', or choose another --out",
        path_.string()));
  }
  // A machine that crashed may have left sockets, and old numbers must not pass for this run's.
  std::error_code reported_below;
  fs::remove_all(path_ / kSockets, reported_below);
  fs::remove(stats_file(), reported_below);
  fs::remove(path_ / report::kTimelineFile, reported_below);
  checked(::mkdir((path_ / kSockets).c_str(), 0700), "cannot write in " + path_.string());
}

void RunDirectory::clean_up() const {
  std::error_code ignored;
  fs::remove_all(temporary_ ? path_ : path_ / kSockets, ignored);

  // The FST writer keeps signal names in a side file until it closes, and writes in large blocks.
  const fs::path names = waves_file().string() + ".hier";
  if (fs::file_size(waves_file(), ignored) <= kFstHeaderBytes) {
    fs::remove(names, ignored);
    fs::remove(waves_file(), ignored);
  }
}

fs::path RunDirectory::clock_file() const {
  return path_ / kSockets / "clock";
}

fs::path RunDirectory::adapter_directory(const std::string& host) const {
  return path_ / kSockets / (host + ".adapter");
}

fs::path RunDirectory::verbs_socket(const std::string& host) const {
  return adapter_directory(host) / "verbs";
}

fs::path RunDirectory::cm_socket(const std::string& host) const {
  return adapter_directory(host) / "cm";
}

fs::path RunDirectory::host_root(const std::string& host) const {
  return adapter_directory(host) / "root";
}

fs::path RunDirectory::cm_listeners(const std::string& host) const {
  return path_ / kSockets / (host + ".cm-listeners");
}

fs::path RunDirectory::card_socket(const std::string& host) const {
  return path_ / kSockets / (host + ".card");
}

fs::path RunDirectory::nic_socket(const std::string& nic) const {
  return path_ / kSockets / (nic + ".nic");
}

fs::path RunDirectory::control_socket(const fs::path& directory) {
  return directory / kSockets / "control";
}

fs::path RunDirectory::log_file(const fs::path& directory) {
  return directory / "nicasim.log";
}

void RunDirectory::wait_until_free(const fs::path& directory) {
  if (const UniqueFd lock = open_directory(directory)) ::flock(lock.get(), LOCK_SH);
}

UniqueFd listen_at(const fs::path& path) {
  UniqueFd listener = listen_unix(path, SOCK_SEQPACKET | SOCK_NONBLOCK);
  if (!listener) throw_errno("cannot listen at " + path.string());
  return listener;
}

}  // namespace nicasim::testbed
