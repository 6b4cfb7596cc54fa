#include "sim/testbed/launcher/process.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <sstream>

#include "sim/core/log.h"
#include "sim/core/system_error.h"
#include "sim/testbed/text_file.h"

namespace nicasim::testbed {
namespace {

struct TaskStatus {
  char state = '?';
  pid_t parent = 0;
};

TaskStatus status_of(const std::filesystem::path& task) {
  TaskStatus status;
  const std::string text = read_text(task / "stat");
  // These fields follow the program's name, which is in parentheses and may contain anything.
  std::istringstream(text.substr(text.rfind(')') + 1)) >> status.state >> status.parent;
  return status;
}

std::vector<std::filesystem::path> threads_of(pid_t process) {
  return list_directory(fmt::format("/proc/{}/task", process));
}

std::vector<pid_t> children_of(pid_t parent) {
  static const bool kernel_lists_children = std::filesystem::exists("/proc/thread-self/children");
  std::vector<pid_t> children;
  if (kernel_lists_children) {
    for (const auto& thread : threads_of(parent)) {
      std::istringstream list(read_text(thread / "children"));
      for (pid_t child = 0; list >> child;) children.push_back(child);
    }
    return children;
  }
  for (const auto& entry : list_directory("/proc")) {
    const pid_t pid = std::atoi(entry.filename().c_str());
    if (pid > 0 && status_of(entry).parent == parent) children.push_back(pid);
  }
  return children;
}

}  // namespace

pid_t fork_child(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t child = checked(::fork(), "cannot start a process");
  if (child != 0) return child;

  int status = kFaultStatus;
  try {
    status = body();
  } catch (const std::exception& error) {
    log_line(error.what());
  }
  std::fflush(nullptr);
  ::_exit(status);
}

Outcome capture(const std::function<int()>& body, const std::string& input) {
  const auto scratch = [] {
    return checked_fd(::memfd_create("nicasim", MFD_CLOEXEC), "cannot create a file in memory");
  };
  const UniqueFd in = scratch();
  const UniqueFd out = scratch();
  checked(::pwrite(in.get(), input.data(), input.size(), 0), "cannot write a file in memory");
  std::signal(SIGCHLD, SIG_DFL);  // ignoring it, as a parent may, discards exit statuses
  const pid_t child = fork_child([&] {
    ::dup2(in.get(), STDIN_FILENO);
    ::dup2(out.get(), STDOUT_FILENO);
    ::dup2(out.get(), STDERR_FILENO);
    return body();
  });
  int wait_status = 0;
  checked(::waitpid(child, &wait_status, 0), "cannot wait for a process");
  return {shell_status(wait_status), read_text(out)};
}

Outcome run_tool(const std::vector<std::string>& arguments, const std::string& input) {
  return capture([&] { return execute(arguments); }, input);
}

int execute(const std::vector<std::string>& arguments) {
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (const std::string& word : arguments) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  ::execvp(words[0], words.data());
  const int error = errno;
  log("cannot run {}: {}", words[0], std::strerror(error));
  return error == ENOENT ? kNotFoundStatus : kNotFoundStatus - 1;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void adopt_orphans() {
  checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot adopt orphaned processes");
}

std::vector<pid_t> descendants_of(pid_t root, const std::set<pid_t>& spared) {
  std::vector<pid_t> found{root};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const pid_t child : children_of(found[next])) {
      if (!spared.contains(child)) found.push_back(child);
    }
  }
  found.erase(found.begin());
  return found;
}

std::vector<pid_t> tree_of(pid_t root) {
  std::vector<pid_t> tree = descendants_of(root);
  tree.insert(tree.begin(), root);
  return tree;
}

bool any_busy(const std::vector<pid_t>& processes) {
  for (const pid_t pid : processes) {
    for (const auto& task : threads_of(pid)) {
      const char state = status_of(task).state;
      if (state == 'R' || state == 'D') return true;
    }
  }
  return false;
}

}  // namespace nicasim::testbed
