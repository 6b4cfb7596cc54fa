#pragma once

#include <string>
#include <vector>

namespace nicasim::regress {

// A line for each outcome or observation in which two of the suite's JUnit files differ.
std::vector<std::string> differences(const std::string& first_path, const std::string& second_path);

}  // namespace nicasim::regress
