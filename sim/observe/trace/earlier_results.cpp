#include "sim/observe/trace/earlier_results.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "sim/core/log.h"
#include "sim/core/result_files.h"
#include "sim/core/system_error.h"
#include "sim/observe/trace/output_directory.h"

namespace nicasim::trace {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kFstHeaderBytes = 330;

fs::path create_numbered_folder(const fs::path& parent) {
  for (int number = 1;; ++number) {
    fs::path folder = parent / fmt::format("earlier-{}", number);
    if (::mkdir(folder.c_str(), 0777) == 0) return folder;
    if (errno != EEXIST) throw_errno("cannot write in " + parent.string());
  }
}

// All but a file that the shell has just opened for this command, as in `2>out/nicasim.log`.
std::vector<fs::path> movable_results(const fs::path& directory) {
  std::vector<fs::path> names = results_in(directory);
  std::erase_if(names, [&](const fs::path& name) {
    std::error_code absent;
    return fs::equivalent(directory / name, "/proc/self/fd/1", absent) ||
           fs::equivalent(directory / name, "/proc/self/fd/2", absent);
  });
  return names;
}

// The FST writer writes in large blocks, so one that was killed may leave nothing but a header.
void remove_empty_waveform(const fs::path& directory) {
  std::error_code absent;
  if (fs::file_size(directory / results::kFst, absent) > kFstHeaderBytes) return;
  for (const char* name : {results::kFst, results::kFstNames}) fs::remove(directory / name, absent);
}

}  // namespace

EarlierResults::EarlierResults(fs::path directory) : directory_(std::move(directory)) {
  const std::vector<fs::path> names = movable_results(directory_);
  if (names.empty()) return;
  aside_ = create_numbered_folder(directory_);
  try {
    move_aside(names);
  } catch (const std::system_error&) {
    put_back();
    throw;
  }
}

EarlierResults::~EarlierResults() {
  if (started_) {
    remove_empty_waveform(directory_);
    delete_replaced();
    return;
  }
  for (const fs::path& name : movable_results(directory_)) ::unlink((directory_ / name).c_str());
  put_back();
}

void EarlierResults::move_aside(const std::vector<fs::path>& names) {
  for (const fs::path& name : names) {
    std::error_code error;
    fs::create_directory((aside_ / name).parent_path(), error);
    if (!error) fs::rename(directory_ / name, aside_ / name, error);
    if (error) throw std::system_error(error, "cannot move " + (directory_ / name).string());
    moved_.push_back(name);
  }
}

void EarlierResults::put_back() {
  for (const fs::path& name : moved_) {
    std::error_code error;
    fs::rename(aside_ / name, directory_ / name, error);
    if (error) log("cannot move {} back: {}", (aside_ / name).string(), error.message());
  }
  remove_empty_folders();
}

void EarlierResults::delete_replaced() {
  // What was written to a full disk is cut short, and replaces nothing.
  if (!is_disk_full(directory_)) {
    for (const fs::path& name : results_in(directory_)) {
      if (std::erase(moved_, name) != 0) ::unlink((aside_ / name).c_str());
    }
  }
  remove_empty_folders();
  std::set<std::string> kept;
  for (const fs::path& name : moved_) kept.insert(*name.begin());
  if (kept.empty()) return;
  log("what this run did not replace is now in {}: {}", aside_.string(), fmt::join(kept, ", "));
}

void EarlierResults::remove_empty_folders() const {
  ::rmdir((directory_ / results::kRecording).c_str());
  if (aside_.empty()) return;
  ::rmdir((aside_ / results::kRecording).c_str());
  ::rmdir(aside_.c_str());
}

}  // namespace nicasim::trace
