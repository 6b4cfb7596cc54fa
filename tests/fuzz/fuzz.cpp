#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace nicasim::fuzz {
namespace {

constexpr std::array<std::uint8_t, 4> kMarker{0xfe, '-', '-', 0xfe};

void write_seeds(const std::string& folder) {
  int number = 0;
  for (const Buffer& seed : seeds()) {
    std::ofstream file(folder + "/seed-" + std::to_string(number++), std::ios::binary);
    file.write(reinterpret_cast<const char*>(seed.data()), std::ssize(seed));
    check(file.flush().good(), "the seeds can be written to " + folder);
  }
}

}  // namespace

void check(bool holds, std::string_view promise) {
  if (holds) return;
  // Standard error is closed while fuzzing, to silence the product's log.
  std::printf("broken promise: %.*s\n", static_cast<int>(promise.size()), promise.data());
  std::fflush(stdout);
  std::abort();
}

std::vector<Step> steps_of(View script) {
  std::vector<Step> steps;
  while (!script.empty()) {
    const void* found = ::memmem(script.data(), script.size(), kMarker.data(), kMarker.size());
    const std::size_t size =
        found != nullptr ? static_cast<const std::uint8_t*>(found) - script.data() : script.size();
    if (size > 0) steps.push_back({script[0], {script.begin() + 1, script.begin() + size}});
    script = script.subspan(std::min(script.size(), size + kMarker.size()));
  }
  return steps;
}

Buffer script_of(const std::vector<Step>& steps) {
  Buffer script;
  for (const Step& step : steps) script = join(script, step.kind, step.body, kMarker);
  return script;
}

MemoryFile::MemoryFile(View content) : fd_(::memfd_create("input", MFD_CLOEXEC)) {
  check(::write(fd_.get(), content.data(), content.size()) == std::ssize(content),
        "a file can be made in memory");
}

Buffer MemoryFile::content() const {
  std::ifstream file(path(), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace nicasim::fuzz

// libFuzzer leaves options with two dashes to the target.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  constexpr std::string_view kOption = "--write-seeds=";
  for (const std::string_view argument : std::span(*argv, *argc)) {
    if (!argument.starts_with(kOption)) continue;
    nicasim::fuzz::write_seeds(std::string(argument.substr(kOption.size())));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  nicasim::fuzz::run({data, size});
  return 0;
}
