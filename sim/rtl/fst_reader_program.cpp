// With GTKWave's fst2vcd, since the runtime of a newer Verilator only writes FST.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <fstream>
#include <sstream>

#include "sim/core/system_error.h"
#include "sim/rtl/fst_reader.h"

namespace nicasim::fpga {
namespace {

namespace fs = std::filesystem;

void write_as_vcd(const fs::path& fst, std::ostream& vcd) {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  UniqueFd from(ends[0]);
  UniqueFd to(ends[1]);

  std::array<std::string, 3> words{"fst2vcd", "-f", fst};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data()};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, to.get(), STDOUT_FILENO);
  pid_t child = 0;
  errno = ::posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (errno != 0) throw_errno("cannot run GTKWave's fst2vcd, to read " + fst.string());
  to.reset();

  std::array<char, 1 << 16> buffer{};
  while (const ssize_t size =
             TEMP_FAILURE_RETRY(::read(from.get(), buffer.data(), buffer.size()))) {
    vcd.write(buffer.data(), checked(size, "cannot read from fst2vcd"));
  }
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  if (status != 0) throw std::runtime_error("fst2vcd cannot read back " + fst.string());
}

}  // namespace

std::vector<FstItem> read_hierarchy(const fs::path& fst) {
  std::stringstream vcd;
  write_as_vcd(fst, vcd);
  std::vector<FstItem> items;
  for (std::string line; std::getline(vcd, line) && !line.starts_with("$enddefinitions");) {
    std::array<std::string, 5> words;
    std::istringstream(line) >> words[0] >> words[1] >> words[2] >> words[3] >> words[4];
    if (words[0] == "$scope") items.push_back({FstItem::Kind::kScope, words[2]});
    if (words[0] == "$var") items.push_back({FstItem::Kind::kSignal, words[4]});
    if (words[0] == "$upscope") items.push_back({FstItem::Kind::kEndOfScope});
  }
  return items;
}

void convert_to_vcd(const fs::path& fst, const fs::path& vcd) {
  std::ofstream file(vcd);
  if (file) write_as_vcd(fst, file);
  file.close();
  if (!file) throw_errno("cannot write " + vcd.string());
}

}  // namespace nicasim::fpga
