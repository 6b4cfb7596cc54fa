#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "sim/core/stats.h"
#include "sim/run/ranks/ranks.h"

namespace nicasim::testbed {

// What the ranks of a run do together, from the first check to the last file. Every rank makes the
// same calls in the same order. They throw if a signal comes and another rank no longer answers.
class Team {
 public:
  explicit Team(bool split);

  std::size_t self() const { return ranks_->self(); }
  std::size_t size() const { return ranks_->count(); }
  // Rank 0 writes the results.
  bool is_root() const { return self() == 0; }

  std::vector<ranks::Message> exchange(std::vector<ranks::Message> messages);
  // The message of each rank for the root, and empty ones for the others.
  std::vector<ranks::Message> gather(ranks::Message message);
  // The first rank whose text is not the root's.
  std::optional<std::size_t> find_mismatch(std::string_view text);
  // The root gets the sum.
  Stats add_up(const Stats& own);
  // Copies the files of the others into the root's `folder`, each at its path below their own.
  void collect_files(const std::filesystem::path& folder, std::vector<std::filesystem::path> files);
  void finish() { ranks_->finish(); }

 private:
  std::unique_ptr<ranks::Ranks> ranks_;
};

}  // namespace nicasim::testbed
