#include "host/examples/memcached/cache.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include "driver/abi/clock_page.h"
#include "host/examples/memcached/settings.h"
#include "hw/registers.h"

namespace nicasim::examples::memcached {
namespace {

using namespace std::chrono_literals;
using std::chrono::seconds;
using std::chrono::sys_seconds;
using std::chrono::system_clock;
namespace reg = hw::memcached;

constexpr std::size_t kHeaderBytes = 8;
constexpr std::size_t kMarkAt = 6;
constexpr seconds kLongestRelativeTime = 30 * 24h;  // beyond it, a time is a date
constexpr seconds kServerClockError = 2s;
constexpr std::chrono::milliseconds kLongestSuspension{UINT32_MAX};
constexpr std::size_t kMostExpiries = 65'536;
constexpr Cache::Time kUnseen{
    0};  // no hold-off covers such a request, so it is late from the start

void require(bool succeeded, const std::string& action) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), action);
}

std::string text_setting(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) throw std::system_error(EINVAL, std::generic_category(), name);
  return text;
}

std::uint32_t number_setting(const char* name) {
  const std::string text = text_setting(name);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != '\0') {
    throw std::system_error(EINVAL, std::generic_category(), name);
  }
  return number;
}

void set_register(ikernel* instance, std::uint32_t address, std::int64_t value) {
  require(ik_write(instance, static_cast<int>(address), static_cast<int>(value)) == 0,
          "cannot reach the cache");
}

Cache::Time machine_time() {
  return Cache::Time(abi::machine_clock(CLOCK_REALTIME));
}

std::uint16_t mark_of(std::string_view datagram) {
  return static_cast<std::uint8_t>(datagram[kMarkAt]) << 8 |
         static_cast<std::uint8_t>(datagram[kMarkAt + 1]);
}

}  // namespace

void Cache::attach(int socket) {
  if (instance_ == nullptr) create_instance();
  if (early_suspension_) suspend(*early_suspension_ + hold_off_);
  early_suspension_.reset();
  require(ik_attach(socket, instance_, nullptr, nullptr) == 0, "cannot attach a UDP socket");
}

void Cache::create_instance() {
  max_age_ = Milliseconds(number_setting(kMaxAgeVariable));
  hold_off_ = Milliseconds(number_setting(kHoldOffVariable));
  std::random_device chance;
  mark_ = std::uniform_int_distribution<std::uint16_t>(1)(chance);

  const std::string interface = text_setting(kInterfaceVariable);
  struct ik_create_attrs attributes = {sizeof attributes, number_setting(kLogDramVariable)};
  ikernel* const instance =
      ik_create_attrs(interface.c_str(), reg::kDescription.uuid.data(), &attributes);
  require(instance != nullptr, "cannot create the memcached ikernel on " + interface);
  set_register(instance, reg::kMaxAgeMs, max_age_.count());
  set_register(instance, reg::kHoldOffMs, hold_off_.count());
  set_register(instance, reg::kMark, mark_);
  // A write to a register that is not there succeeds.
  int mark = 0;
  require(ik_read(instance, reg::kMark, &mark) == 0, "cannot reach the cache");
  if (mark != mark_) {
    throw std::system_error(ENOTSUP, std::generic_category(),
                            "this memcached ikernel has no 'mark' register to stay fresh with");
  }
  instance_ = instance;
}

void Cache::closed(int socket) {
  const auto client = clients_.extract(socket);
  if (at_work_.erase(socket) != 0 && is_late(client.mapped())) suspend(hold_off_);
}

void Cache::received_datagram(int socket, const Datagram& datagram) {
  Client& client = clients_[socket] = {.sends_datagrams = true};
  if (datagram.bytes.size() < kHeaderBytes) return;
  const Effects effects = RequestScanner::scan_datagram(datagram.bytes.substr(kHeaderBytes));
  const bool is_marked = datagram.arrival && mark_of(datagram.bytes) == mark_;

  if (is_marked && !effects.is_unknown) {
    client.arrival = datagram.arrival;
    if (effects.is_binary) note_expiries(effects);  // the ikernel does not read these
  } else {
    // The ikernel could take even a read's reply for that to a later request with the same id.
    if (datagram.reply_may_pass_the_card) client.arrival = kUnseen;
    note_unseen(client, effects);
  }
  work_for(socket);
}

void Cache::received_bytes(int socket, std::string_view bytes) {
  const auto found = clients_.find(socket);
  if (found == clients_.end()) return;
  Client& client = found->second;
  // After a reply, the server reads again only once it has carried out every whole request.
  if (std::exchange(client.has_had_reply, false)) {
    stop_work_for(socket);
    client.arrival.reset();
  }
  const Effects effects = client.scanner.scan(bytes);
  note_unseen(client, effects);
  if (effects.writes) work_for(socket);
}

void Cache::will_reply(int socket) {
  const auto found = clients_.find(socket);
  if (found == clients_.end()) return;
  Client& client = found->second;
  client.has_had_reply = true;
  work_for(socket);  // its thread may have been idle, waiting for room to send
  if (client.sends_datagrams) suspend_over_expiries();
}

void Cache::thread_is_idle() {
  suspend_if_late();
  std::erase_if(at_work_,
                [](const auto& work) { return work.second == std::this_thread::get_id(); });
}

// For requests that the ikernel has not seen or understood.
void Cache::note_unseen(Client& client, const Effects& effects) {
  if (!effects.writes) return;
  client.arrival = kUnseen;
  if (effects.is_encrypted && !std::exchange(has_met_tls_, true)) {
    std::fputs("nica-memcached: the cache is off, since a client's requests are encrypted\n",
               stderr);
  }
  if (effects.is_encrypted) suspend(kLongestSuspension);
  note_expiries(effects);
}

void Cache::note_expiries(const Effects& effects) {
  const sys_seconds now = std::chrono::floor<seconds>(system_clock::now());
  for (const std::int64_t given : effects.times) {
    const seconds time(std::min<std::int64_t>(given, UINT32_MAX));
    expiries_.insert(time > kLongestRelativeTime ? sys_seconds(time) : now + time);
  }
  suspend_over_expiries();
}

// An entry that is filled now must not outlive an expiry. Earlier ones are too old by then.
void Cache::suspend_over_expiries() {
  const auto now = system_clock::now();
  std::optional<sys_seconds> last;
  while (!expiries_.empty() && (expiries_.size() > kMostExpiries ||
                                *expiries_.begin() <= now + max_age_ + kServerClockError)) {
    last = expiries_.extract(expiries_.begin()).value();
  }
  if (last && *last + kServerClockError > now) {
    suspend(std::chrono::ceil<Milliseconds>(*last + kServerClockError - now));
  }
}

void Cache::suspend(Milliseconds duration) {
  if (instance_ == nullptr) {
    early_suspension_ = std::max(early_suspension_.value_or(0ms), duration);
  } else {
    set_register(instance_, reg::kSuspendMs, std::min(duration, kLongestSuspension).count());
  }
}

void Cache::work_for(int socket) {
  if (clients_.at(socket).arrival) at_work_[socket] = std::this_thread::get_id();
  suspend_if_late();
}

void Cache::stop_work_for(int socket) {
  if (at_work_.erase(socket) != 0 && is_late(clients_.at(socket))) suspend(hold_off_);
}

// Once the hold-off for a write is over, any thread's reply could bring the old value back.
void Cache::suspend_if_late() {
  const auto is_for_late = [&](const auto& work) { return is_late(clients_.at(work.first)); };
  if (std::ranges::any_of(at_work_, is_for_late)) suspend(hold_off_);
}

// The other half of the hold-off is for the way from the kernel to the card and back.
bool Cache::is_late(const Client& client) const {
  return client.arrival && machine_time() - *client.arrival >= hold_off_ / 2;
}

}  // namespace nicasim::examples::memcached
