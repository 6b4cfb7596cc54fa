// The pages of the manual that come from declarations in the code, in Markdown.
#pragma once

#include <string>

namespace nicasim::reference {

std::string parameters_page();
std::string counters_page();

}  // namespace nicasim::reference
