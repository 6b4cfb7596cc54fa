#include "driver/manager/listener.h"

#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "driver/base/unix_socket.h"
#include "driver/manager/no_lingering.h"

namespace nicasim::manager {
namespace {

gid_t group_id(const std::string& name) {
  const group* entry = ::getgrnam(name.c_str());
  if (entry == nullptr) throw std::runtime_error("there is no group '" + name + "'");
  return entry->gr_gid;
}

void remove_if_stale(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) < 0) return;
  if (!S_ISSOCK(status.st_mode)) throw std::runtime_error(path + " exists and is not a socket");
  if (connect_unix(path, SOCK_STREAM | SOCK_NONBLOCK)) {
    throw std::runtime_error("another manager is listening at " + path);
  }
  if (errno == ECONNREFUSED) ::unlink(path.c_str());
}

}  // namespace

Listener::Listener(std::string path, const std::optional<std::string>& group)
    : path_(std::move(path)) {
  const gid_t gid = group ? group_id(*group) : 0;
  remove_if_stale(path_);

  // Private from the moment that it has a name.
  const mode_t previous = ::umask(0177);
  socket_ = listen_unix(path_, SOCK_STREAM | SOCK_NONBLOCK);
  ::umask(previous);
  if (!socket_)
    throw std::system_error(errno, std::generic_category(), "cannot listen at " + path_);

  if (group && (::chown(path_.c_str(), -1, gid) < 0 || ::chmod(path_.c_str(), 0660) < 0)) {
    const int error = errno;
    ::unlink(path_.c_str());
    throw std::system_error(error, std::generic_category(),
                            "cannot give " + path_ + " to the group " + *group);
  }
}

Listener::~Listener() {
  ::unlink(path_.c_str());
  const NoLingering no_lingering;  // descriptors may be waiting in connections not yet accepted
  socket_.reset();
}

}  // namespace nicasim::manager
