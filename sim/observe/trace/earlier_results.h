#pragma once

#include <filesystem>
#include <vector>

namespace nicasim::trace {

// Keeps what an earlier run left in an output folder apart from the new run's results, in a
// subfolder earlier-N. The caller has claimed the folder, and this outlives all that writes there.
class EarlierResults {
 public:
  // Throws std::system_error, with nothing moved.
  explicit EarlierResults(std::filesystem::path directory);
  EarlierResults(const EarlierResults&) = delete;
  // Deletes those that the new run has replaced. If that run never started, this removes what it
  // wrote instead, and puts them all back.
  ~EarlierResults();

  void run_has_started() { started_ = true; }

 private:
  void move_aside(const std::vector<std::filesystem::path>& names);
  void put_back();
  void delete_replaced();
  void remove_empty_folders() const;

  std::filesystem::path directory_;
  std::filesystem::path aside_;               // empty if there were none
  std::vector<std::filesystem::path> moved_;  // relative to either folder
  bool started_ = false;
};

}  // namespace nicasim::trace
