// What a run needs to know when it is a test of CTest.
#pragma once

#include <string>

namespace nicasim::testbed {

bool is_under_ctest();

// A shell command as its user wrote it. nicasim_add_test() passes each word in a variable of the
// environment, and this puts the words back.
std::string as_written(const std::string& shell_command);

}  // namespace nicasim::testbed
