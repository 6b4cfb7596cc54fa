#include "sim/observe/replay/comparison.h"

#include <algorithm>

namespace nicasim::replay {
namespace {

// Refusals are the outside's doing, and count only in cycles that are not skipped.
bool is_compared(Kind kind) {
  return kind >= Kind::kFromHost && kind != Kind::kToHostRefusal && kind != Kind::kToNetRefusal;
}

}  // namespace

void Comparison::expect(const Record& record) {
  if (settled_ || !is_compared(record.kind)) return;
  expected_[port_of(record.kind)].push_back(
      {record.kind, record.cycle, {record.body.begin(), record.body.end()}});
}

void Comparison::write(const Record& record) {
  if (settled_ || !is_compared(record.kind)) return;
  std::deque<Kept>& due = expected_[port_of(record.kind)];
  if (due.empty() || due.front().cycle > record.cycle) return note(nullptr, &record);

  const Record recorded = due.front().record();
  if (recorded.cycle < record.cycle) return note(&recorded, nullptr);
  if (recorded.kind != record.kind || !std::ranges::equal(recorded.body, record.body)) {
    note(&recorded, &record);
  } else if (!first_) {
    ++matches_;
  }
  due.pop_front();
}

// Something that fails to happen shows only now, and may come before what has been noted.
void Comparison::passed(Cycle last) {
  if (settled_) return;
  for (const auto& [port, due] : expected_) {
    if (due.empty() || due.front().cycle > last) continue;
    const Record recorded = due.front().record();
    note(&recorded, nullptr);
  }
  if (!first_) return;
  settled_ = true;
  expected_.clear();
  on_first_(*first_);
}

void Comparison::note(const Record* recorded, const Record* replayed) {
  const Record& either = recorded != nullptr ? *recorded : *replayed;
  if (first_ && first_->cycle <= either.cycle) return;
  const auto words = [](const Record* record) {
    return record != nullptr ? describe(*record) : "nothing";
  };
  first_ = {either.cycle, port_of(either.kind), words(recorded), words(replayed)};
}

}  // namespace nicasim::replay
