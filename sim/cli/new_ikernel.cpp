// Copies hw/template into a new folder.

#include "sim/cli/new_ikernel.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <uuid/uuid.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <stdexcept>
#include <system_error>

#include "sim/cli/ikernel_name.h"
#include "sim/core/system_error.h"
#include "sim/launch/installation.h"

namespace nicasim::cli {
namespace {

namespace fs = std::filesystem;
using Substitutions = std::map<std::string, std::string>;

constexpr const char* kNewIkernelUsage =
    "Usage: nicasim new-ikernel NAME\n"
    "\n"
    "Writes a small working ikernel into the new folder NAME: its RTL, C++ model, register\n"
    "description, test, host program and CMake project.\n";

// In one pass, so that no value is itself searched.
std::string substituted(std::string_view text, const Substitutions& values) {
  std::string result;
  while (!text.empty()) {
    const auto match = std::ranges::find_if(
        values, [&](const auto& entry) { return text.starts_with(entry.first); });
    result += match == values.end() ? text.substr(0, 1) : match->second;
    text.remove_prefix(match == values.end() ? 1 : match->first.size());
  }
  return result;
}

std::string random_uuid() {
  uuid_t uuid;
  uuid_generate_random(uuid);
  std::array<char, UUID_STR_LEN> text{};
  uuid_unparse_lower(uuid, text.data());
  return text.data();
}

void copy_template(const fs::path& from, const fs::path& to, const Substitutions& values) {
  std::ifstream input(from);
  if (!input) throw_errno("cannot read " + from.string());
  fs::create_directories(to.parent_path());
  std::ofstream output(to);
  output << substituted(std::string(std::istreambuf_iterator<char>(input), {}), values);
  output.close();
  if (!output) throw_errno("cannot write " + to.string());
}

void write_project(const std::string& name, const fs::path& templates) {
  const std::string prefix = testbed::installed_file("bin").parent_path();
  const Substitutions values{
      {"@NAME@", name},
      {"@UUID@", random_uuid()},
      {"@VERSION@", NICASIM_VERSION},
      {"@PREFIX@", substituted(prefix, {{"\\", "\\\\"}, {"\"", "\\\""}, {"$", "\\$"}})}};
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(templates)) {
    if (entry.path().extension() != ".in") continue;
    const std::string path = entry.path().lexically_relative(templates).replace_extension();
    copy_template(entry, fs::path(name) / substituted(path, {{"NAME", name}}), values);
  }
}

}  // namespace

int new_ikernel(const Arguments& arguments) {
  if (asks_for_help(arguments)) {
    fmt::print("{}", kNewIkernelUsage);
    return 0;
  }
  if (arguments.size() != 1) throw std::invalid_argument("new-ikernel takes one word, a NAME");
  const std::string& name = arguments[0];
  const fs::path rtl = testbed::installed_file("share/nicasim/hw");
  check_ikernel_name(name, rtl);

  if (::mkdir(name.c_str(), 0777) != 0) {
    if (errno != EEXIST) throw_errno("cannot create " + name);
    throw std::runtime_error(
        fmt::format("'{}' exists already: move it, or choose another name", name));
  }
  try {
    write_project(name, rtl / "template");
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove_all(name, ignored);
    throw;
  }
  fmt::print("Wrote {0}/. Its README.md says how to build and run it.\n", name);
  return 0;
}

}  // namespace nicasim::cli
