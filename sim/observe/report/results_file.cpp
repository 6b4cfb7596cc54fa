#include "sim/observe/report/results_file.h"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "sim/core/system_error.h"

namespace nicasim::report {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr std::uintmax_t kMaxFileBytes = 512 << 20;
// Far more than either file has. The page's script recurses.
constexpr int kMaxDepth = 32;

// Writes JSON out again as it is parsed. A tree of it would take many times the memory.
class InertCopy final : public Json::json_sax_t {
 public:
  std::string text;
  std::string version;  // the value of format_version at the top, as JSON

  bool null() override { return put_value("null"); }
  bool boolean(bool value) override { return put_value(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return put_value(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return put_value(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& digits) override {
    return put_value(digits);
  }
  bool string(std::string& value) override { return put_value(Json(value).dump()); }
  bool binary(binary_t& /*value*/) override { return false; }  // text has none

  bool key(std::string& name) override {
    put(Json(name).dump());
    text += ':';
    follows_value_ = false;
    awaits_version_ = depth_ == 1 && name == "format_version";
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return open("{"); }
  bool end_object() override { return close('}'); }
  bool start_array(std::size_t /*size*/) override { return open("["); }
  bool end_array() override { return close(']'); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    throw std::runtime_error(error.what());
  }

 private:
  // Without a '<', no text can end the script element that holds it, or start a comment there.
  void put(std::string_view token) {
    if (follows_value_) text += ',';
    for (const char letter : token) {
      if (letter == '<') {
        text += "\\u003c";
      } else {
        text += letter;
      }
    }
  }

  bool put_value(std::string_view token) {
    if (std::exchange(awaits_version_, false)) version = token;
    put(token);
    follows_value_ = true;
    return true;
  }

  bool open(std::string_view bracket) {
    if (++depth_ > kMaxDepth) throw std::runtime_error("it is nested too deeply");
    put(bracket);
    follows_value_ = awaits_version_ = false;
    return true;
  }

  bool close(char bracket) {
    --depth_;
    text += bracket;
    follows_value_ = true;
    return true;
  }

  int depth_ = 0;
  bool follows_value_ = false;
  bool awaits_version_ = false;
};

// Before it is opened: a pipe would keep us waiting, and a device may never end.
void check_size(const fs::path& path) {
  if (!fs::is_regular_file(path)) {
    throw std::runtime_error(path.string() + " is not a regular file");
  }
  if (const std::uintmax_t bytes = fs::file_size(path); bytes > kMaxFileBytes) {
    throw std::runtime_error(
        fmt::format("{} has {} bytes, and a report takes files of {} MiB at most", path.string(),
                    bytes, kMaxFileBytes >> 20));
  }
}

}  // namespace

std::optional<std::string> read_results(const fs::path& path, int version) {
  if (!fs::exists(path)) return {};
  check_size(path);
  std::ifstream file(path);
  if (!file) throw_errno("cannot read " + path.string());

  InertCopy copy;
  try {
    Json::sax_parse(file, &copy);
  } catch (const std::runtime_error& error) {
    // The parser quotes its last token, however long.
    throw std::runtime_error(fmt::format("{} is damaged: {:.300}", path.string(), error.what()));
  }
  if (copy.version.empty()) {
    throw std::runtime_error(path.string() + " has no format_version, so nicasim did not write it");
  }
  if (copy.version != std::to_string(version)) {
    throw std::runtime_error(fmt::format("{} has format {:.20}, and this nicasim reads format {}",
                                         path.string(), copy.version, version));
  }
  return std::move(copy.text);
}

std::string inert_string(const std::string& text) {
  InertCopy copy;
  Json::sax_parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace), &copy);
  return copy.text;
}

}  // namespace nicasim::report
