#include "sim/observe/report/passages.h"

#include <utility>

namespace nicasim::report {
namespace {

// Keeps the `limit` of the highest scores.
template <typename Ranking, typename Kept>
void rank(Ranking& ranking, std::size_t limit, std::uint64_t score, const Kept& passage) {
  if (ranking.size() == limit) {
    if (score <= ranking.begin()->first) return;
    ranking.erase(ranking.begin());
  }
  ranking.emplace(score, passage);
}

// Fibonacci hashing spreads the highest scores evenly, yet in step with no pattern of traffic.
std::uint64_t lot_of(std::uint32_t id) {
  return id * std::uint64_t{0x9e3779b97f4a7c15};
}

}  // namespace

void Passage::add(const Sighting& sighting, bool drops) {
  if (!dropped) ending = sighting.point;
  dropped |= drops;
  if (sightings.size() < kMaxSightings) {
    sightings.push_back(sighting);
  } else {
    ++sightings_left_out;
  }
}

Passage& Passages::follow(std::uint32_t id) {
  if (Passage* known = find(id)) return *known;

  // Two for each that comes, so that those which go round again cannot make the rest pile up.
  for (int turn = 0; turn < 2 && by_age_.size() >= kFollowed; ++turn) {
    const std::uint32_t oldest = by_age_.front();
    by_age_.pop_front();
    if (followed_.at(oldest)->queued) {
      by_age_.push_back(oldest);
    } else {
      retire(oldest);
    }
  }

  ++seen_;
  by_age_.push_back(id);
  Passage& passage = *(followed_[id] = std::make_shared<Passage>());
  passage.id = id;
  passage.sightings.reserve(12);
  return passage;
}

Passage* Passages::find(std::uint32_t id) {
  const auto found = followed_.find(id);
  return found == followed_.end() ? nullptr : found->second.get();
}

void Passages::retire(std::uint32_t id) {
  const Kept passage = std::move(followed_.extract(id).mapped());
  if (first_.size() < kFirst) {
    first_.push_back(passage);
  } else {
    rank(sampled_, kSampled, lot_of(id), passage);
  }
  if (auto& alike = by_ending_[passage->ending]; alike.size() < kPerEnding)
    alike.push_back(passage);
  rank(slowest_, kSlowest, passage->longest_transit, passage);
}

std::map<std::uint32_t, std::shared_ptr<const Passage>> Passages::finish() {
  for (const std::uint32_t id : std::exchange(by_age_, {})) retire(id);

  std::map<std::uint32_t, Kept> kept;
  const auto keep = [&](const Kept& passage) { kept.emplace(passage->id, passage); };
  for (const Kept& passage : first_) keep(passage);
  for (const auto& [score, passage] : sampled_) keep(passage);
  for (const auto& [score, passage] : slowest_) keep(passage);
  for (const auto& [ending, alike] : by_ending_) {
    for (const Kept& passage : alike) keep(passage);
  }
  return kept;
}

}  // namespace nicasim::report
