#include "sim/launch/nic_build.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "sim/core/log.h"
#include "sim/core/system_error.h"
#include "sim/launch/installation.h"
#include "sim/launch/process.h"
#include "sim/launch/text_file.h"

namespace nicasim::testbed {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProject = R"(cmake_minimum_required(VERSION 3.22)
project(nic CXX)
find_package(nicasim REQUIRED)
nicasim_nic(nic TOP ${TOP} SOURCES ${SOURCES} FOLDERS ${FOLDERS} PARAMETERS ${PARAMETERS})
)";

fs::path cache_folder() {
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", ""), {"HOME", ".cache"}}) {
    const char* const base = std::getenv(variable);
    if (base != nullptr && *base == '/') return fs::path(base) / below / "nicasim/nics";
  }
  throw std::runtime_error("there is nowhere to build the NIC: set XDG_CACHE_HOME");
}

std::string as_cmake_list(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) {
    if (item.find(';') != std::string::npos) {
      throw std::invalid_argument(fmt::format("CMake cannot take the semicolon in {}", item));
    }
    list += (list.empty() ? "" : ";") + item;
  }
  return list;
}

// Without what the build tool says of its own steps and commands.
std::string from_first_error(const std::string& output) {
  const std::size_t error = output.find("%Error");
  if (error == std::string::npos) return output;
  return output.substr(error, output.find("CMake Error", error) - error);
}

void run_cmake(const std::vector<std::string>& command, const fs::path& design) {
  const Outcome result = run_tool(command);
  if (result.status == 0) return;
  write_all(STDERR_FILENO, from_first_error(result.output));
  throw std::invalid_argument(
      fmt::format("{} does not build; 'nicasim doctor' checks the tools", design.string()));
}

// Whether a file that Verilator read is no longer the one in its record. Ninja looks only for a
// newer file, and so misses one that a backup or an unpacked archive has replaced.
bool has_changed_source(const fs::path& record) {
  std::ifstream lines(record);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string kind;
    off_t size = 0;
    ino_t inode = 0;
    timespec changed{};
    fields >> kind >> size >> inode >> changed.tv_sec >> changed.tv_nsec;
    if (!fields || kind != "S") continue;

    const std::size_t start = line.find('"') + 1;
    const std::string path = line.substr(start, line.rfind('"') - start);
    struct stat now {};
    if (::stat(path.c_str(), &now) == 0 && S_ISREG(now.st_mode) &&
        (now.st_ino != inode || now.st_ctim.tv_sec != changed.tv_sec ||
         now.st_ctim.tv_nsec != changed.tv_nsec)) {
      return true;
    }
  }
  return false;
}

}  // namespace

fs::path plugin_for(const nic::NicConfig& config) {
  const nic::Sources& sources = config.sources;
  if (config.is_plugin()) {
    if (sources.parameters.empty()) return config.design;
    throw std::invalid_argument(fmt::format(
        "{} is built already, so its parameters cannot change: give them to nicasim_nic()",
        config.design.string()));
  }

  std::vector<std::string> files = sources.files;
  files.push_back(fs::absolute(config.design).lexically_normal());
  std::vector<std::string> configure{
      "cmake",
      "-GNinja",
      "-Dnicasim_DIR=" + installed_file("lib/cmake/nicasim").string(),
      "-DTOP=" + sources.top,
      "-DSOURCES=" + as_cmake_list(files),
      "-DFOLDERS=" + as_cmake_list(sources.folders),
      "-DPARAMETERS=" + as_cmake_list(sources.parameters)};
  std::string key = kProject;
  for (const std::string& word : configure) key += word + '\n';
  const fs::path folder = cache_folder() / fmt::format("{}-{:016x}", config.design.stem().string(),
                                                       std::hash<std::string>()(key));

  fs::create_directories(folder);
  const UniqueFd lock = checked_fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                                   "cannot open " + folder.string());
  ::flock(lock.get(), LOCK_EX);
  const fs::path build = folder / "build";
  if (!fs::exists(build / "build.ninja")) {
    write_text(folder / "CMakeLists.txt", kProject);
    configure.insert(configure.end(), {"-S", folder, "-B", build});
    log("building {} in {}", config.design.string(), folder.string());
    run_cmake(configure, config.design);
  }
  const fs::path verilated = build / "nic.verilated";
  if (has_changed_source(verilated / "Vnic__verFiles.dat")) fs::remove_all(verilated);
  run_cmake({"cmake", "--build", build}, config.design);
  return build / "nic.so";
}

}  // namespace nicasim::testbed
