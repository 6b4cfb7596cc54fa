// The folder that --out names.
#pragma once

#include <filesystem>
#include <vector>

#include "driver/base/unique_fd.h"

namespace nicasim::trace {

// Creates the folder if need be, and keeps other runs out of it until every copy of the descriptor
// is closed. Throws if a run has it already.
UniqueFd claim_directory(const std::filesystem::path& directory);

// Keeps runs out of a folder in the same way, but not other callers of this.
UniqueFd share_directory(const std::filesystem::path& directory);

// Returns once no run has the folder.
void wait_until_free(const std::filesystem::path& directory);

// The results that the folder holds, relative to it. Pipes and symbolic links are left out, since
// the user made them to send a result elsewhere.
std::vector<std::filesystem::path> results_in(const std::filesystem::path& directory);

bool is_disk_full(const std::filesystem::path& directory);
// Logs that it is, if it is. A full disk makes other things fail, so this goes before their errors.
void report_full_disk(const std::filesystem::path& directory);

}  // namespace nicasim::trace
