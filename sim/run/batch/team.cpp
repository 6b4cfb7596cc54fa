#include "sim/run/batch/team.h"

#include <fmt/core.h>

#include <chrono>
#include <fstream>
#include <map>

#include "sim/core/system_error.h"
#include "sim/launch/installation.h"
#include "sim/launch/signals.h"
#include "sim/observe/trace/output_file.h"
#include "sim/run/loop/stop_signal.h"

namespace nicasim::testbed {
namespace {

// mpirun follows its SIGTERM with SIGKILL after a second.
constexpr std::chrono::milliseconds kTimeoutAfterSignal{500};
constexpr std::size_t kFileChunkBytes = 1 << 20;

// Gives the next piece of a list of files.
class FileChunks {
 public:
  FileChunks(std::filesystem::path folder, std::vector<std::filesystem::path> files)
      : folder_(std::move(folder)), files_(std::move(files)) {}

  bool done() const { return files_.empty(); }

  void pack_next(ranks::Packer out) {
    const std::filesystem::path& path = files_.back();
    if (!file_.is_open()) file_.open(path, std::ios::binary);
    std::string chunk(kFileChunkBytes, '\0');
    file_.read(chunk.data(), static_cast<std::streamsize>(chunk.size()));
    if (file_.fail() && !file_.eof()) throw_errno("cannot read " + path.string());
    chunk.resize(file_.gcount());
    out.text(path.lexically_relative(folder_).string()).text(chunk);
    if (!file_.eof()) return;
    file_.close();
    files_.pop_back();
  }

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> files_;
  std::ifstream file_;
};

}  // namespace

Team::Team(bool split)
    : ranks_(split ? ranks::join_job(installed_file("lib") / "libnicasim-mpi.so")
                   : ranks::single_rank()) {}

std::vector<ranks::Message> Team::exchange(std::vector<ranks::Message> messages) {
  using Clock = std::chrono::steady_clock;
  std::optional<Clock::time_point> deadline;
  return ranks_->exchange(std::move(messages), [&] {
    if (stop_signal() == 0) return;
    if (!deadline) deadline = Clock::now() + kTimeoutAfterSignal;
    if (Clock::now() < *deadline) return;
    throw std::runtime_error(fmt::format("rank {} received {}, and another rank does not answer",
                                         self(), signal_name(stop_signal())));
  });
}

std::vector<ranks::Message> Team::gather(ranks::Message message) {
  std::vector<ranks::Message> messages(size());
  messages.front() = std::move(message);
  return exchange(std::move(messages));
}

std::optional<std::size_t> Team::find_mismatch(std::string_view text) {
  const auto all = exchange({size(), ranks::Message(text.begin(), text.end())});
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] != all.front()) return rank;
  }
  return {};
}

Stats Team::add_up(const Stats& own) {
  ranks::Message mine;
  ranks::Packer out(mine);
  out.time(own.simulated_time).number(own.cycles).number(own.cycles_evaluated);
  for (const auto& [name, count] : own.counters) out.text(name).number(count);

  Stats sum;
  for (const ranks::Message& message : gather(std::move(mine))) {
    ranks::Unpacker in(message);
    if (in.empty()) continue;
    sum.simulated_time = std::max(sum.simulated_time, in.time());
    sum.cycles += in.number();
    sum.cycles_evaluated += in.number();
    while (!in.empty()) {
      std::uint64_t& counter = sum.counters[std::string(in.text())];
      counter += in.number();
    }
  }
  return sum;
}

void Team::collect_files(const std::filesystem::path& folder,
                         std::vector<std::filesystem::path> files) {
  if (is_root()) files.clear();
  FileChunks chunks(folder, std::move(files));
  std::map<std::filesystem::path, trace::OutputFile> copies;
  for (bool more = true; more;) {
    // An empty message tells everyone that this rank is done.
    std::vector<ranks::Message> messages(size(), ranks::Message(chunks.done() ? 0 : 1));
    if (!chunks.done()) {
      messages.front().clear();
      chunks.pack_next(ranks::Packer(messages.front()));
    }
    more = false;
    for (const ranks::Message& message : exchange(std::move(messages))) {
      more |= !message.empty();
      if (message.empty() || !is_root()) continue;
      ranks::Unpacker in(message);
      const std::filesystem::path path = folder / in.text();
      copies.try_emplace(path, path).first->second.write(in.text());
    }
  }
  for (auto& [path, copy] : copies) copy.close();
}

}  // namespace nicasim::testbed
