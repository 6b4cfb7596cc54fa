#include "host/regress/comparison.h"

#include <algorithm>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

#include "driver/base/small_file.h"

namespace nicasim::regress {
namespace {

using boost::property_tree::ptree;

struct Result {
  std::string outcome = "absent";
  std::string reason;  // for a skip
  std::map<std::string, std::string> observations;

  std::string describe() const { return reason.empty() ? outcome : outcome + " (" + reason + ")"; }
};

using Results = std::map<std::string, Result>;

template <typename Visit>
void for_each_child(const ptree& parent, const std::string& tag, Visit visit) {
  for (const auto& [name, child] : parent) {
    if (name == tag) visit(child);
  }
}

std::string attribute(const ptree& element, const std::string& name) {
  return element.get<std::string>("<xmlattr>." + name);
}

Result result_of(const ptree& testcase) {
  Result result{"passed"};
  for_each_child(testcase, "skipped", [&](const ptree& skipped) {
    result.outcome = "skipped";
    // The message starts with a line that gives the place in the source.
    const std::string message = skipped.get("<xmlattr>.message", "");
    const std::string rest = message.substr(message.find('\n') + 1);
    result.reason = rest.substr(0, rest.find('\n'));
  });
  if (testcase.count("failure") > 0) result = {"failed"};
  for_each_child(testcase, "properties", [&](const ptree& properties) {
    for_each_child(properties, "property", [&](const ptree& property) {
      result.observations[attribute(property, "name")] = attribute(property, "value");
    });
  });
  return result;
}

// The parser recurses, so deep nesting would overflow the stack. A run writes a few hundred tags.
ptree parse_xml(const std::string& text) {
  constexpr std::ptrdiff_t kMaxTags = 4096;
  if (std::ranges::count(text, '<') > kMaxTags) {
    throw std::runtime_error("it has more than " + std::to_string(kMaxTags) + " tags");
  }
  std::istringstream stream(text);
  ptree document;
  boost::property_tree::read_xml(stream, document);
  return document;
}

Results read_results(const std::string& path) {
  Results results;
  try {
    const ptree document = parse_xml(read_small_file(path));
    for_each_child(document.get_child("testsuites"), "testsuite", [&](const ptree& suite) {
      for_each_child(suite, "testcase", [&](const ptree& testcase) {
        results[attribute(testcase, "classname") + '.' + attribute(testcase, "name")] =
            result_of(testcase);
      });
    });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot read results from " + path + ": " + error.what());
  }
  if (results.empty()) throw std::runtime_error(path + " holds no results");
  return results;
}

template <typename Map>
std::set<std::string> keys_of(const Map& first, const Map& second) {
  std::set<std::string> keys;
  for (const Map* map : {&first, &second}) {
    for (const auto& entry : *map) keys.insert(entry.first);
  }
  return keys;
}

std::string difference(const std::string& subject, const std::string& first,
                       const std::string& second) {
  const auto shown = [](const std::string& text) { return text.empty() ? "absent" : text; };
  return subject + ": " + shown(first) + " | " + shown(second);
}

}  // namespace

std::vector<std::string> differences(const std::string& first_path,
                                     const std::string& second_path) {
  Results first = read_results(first_path);
  Results second = read_results(second_path);
  std::vector<std::string> lines;
  for (const std::string& name : keys_of(first, second)) {
    Result& left = first[name];
    Result& right = second[name];
    if (left.outcome != right.outcome) {
      lines.push_back(difference(name, left.describe(), right.describe()));
      continue;
    }
    const std::string prefix = name + ' ';
    for (const std::string& key : keys_of(left.observations, right.observations)) {
      if (left.observations[key] == right.observations[key]) continue;
      lines.push_back(difference(prefix + key, left.observations[key], right.observations[key]));
    }
  }
  return lines;
}

}  // namespace nicasim::regress
