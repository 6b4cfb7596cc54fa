#include "sim/hca/session.h"

#include <sys/socket.h>

#include <bit>
#include <cstring>

#include "driver/abi/unix_socket.h"

namespace nicasim::hca {
namespace {

// So that one talkative program cannot starve the simulation.
constexpr int kMessagesPerTurn = 64;

template <typename Command>
bool holds(std::span<const std::byte> message) {
  constexpr std::uint64_t kCode = abi::VerbsCommands::code<Command>();
  return message.size() == sizeof(abi::Request<Command>) &&
         std::memcmp(message.data(), &kCode, sizeof kCode) == 0;
}

}  // namespace

Session::Session(Device& device, UniqueFd socket, std::function<void(Session&)> on_end)
    : device_(device),
      socket_(std::move(socket)),
      on_end_(std::move(on_end)),
      client_(device, peer_process(socket_)),
      settled_(device.scheduler.make_alarm([this] { resume(); })) {
  listen();
}

void Session::listen() {
  watch_ = device_.scheduler.watch(socket_.get(), [this] { read_messages(); });
}

bool Session::is_doorbell() const {
  return holds<abi::Doorbell>(std::span(message_).first(message_bytes_));
}

void Session::read_messages() {
  for (int turn = 0; turn < kMessagesPerTurn; ++turn) {
    fds_ = {};
    const ssize_t size = receive_with_fds(socket_.get(), message_, fds_.received, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return;
    message_bytes_ = size < 0 ? 0 : size;
    // Programs count on a post being under way before their next command, or their exit.
    if (!is_doorbell() && device_.scheduler.now() < settles_at_) {
      settled_->set(settles_at_);
      return watch_.reset();
    }
    if (!dispatch(abi::VerbsCommands{})) return std::function(on_end_)(*this);
  }
}

void Session::resume() {
  if (!dispatch(abi::VerbsCommands{})) return std::function(on_end_)(*this);
  listen();
}

template <typename... Commands>
bool Session::dispatch(abi::CommandList<Commands...>) {
  const auto message = std::span(message_).first(message_bytes_);
  bool alive = false;
  device_.contact_handler(client_.process_id());
  const bool known = ((holds<Commands>(message) && (alive = serve<Commands>(), true)) || ...);
  if (!known && !message.empty()) {
    device_.diagnostics.refused("connection",
                                Refusal(EPROTO, "protocol", "it sent a malformed command"));
  }
  fds_ = {};
  return alive;
}

template <typename Command>
bool Session::serve() {
  abi::Request<Command> request;
  static_assert(sizeof request < sizeof message_);
  std::memcpy(writable_bytes_of(request).data(), message_.data(), sizeof request);
  const auto command = std::bit_cast<Command>(request.command);

  if constexpr (std::is_same_v<Command, abi::Doorbell>) {
    settles_at_ = device_.scheduler.now() + device_.config.timing.settle;
    client_.ring(command);
    return true;
  } else {
    abi::Response<Command> response{};
    try {
      if (!client_.is_open() && !std::is_same_v<Command, abi::Open>) {
        throw Refusal(EPROTO, "protocol", "the device is not open");
      }
      response.reply = client_.execute(command, fds_);
    } catch (const Refusal& refusal) {
      std::string subject = Command::kName;
      if constexpr (std::is_same_v<Command, abi::ModifyQp>) subject = client_.name_of(command);
      device_.diagnostics.refused(subject, refusal);
      response.error = refusal.error();
      fds_.to_send.clear();
    }
    std::vector<int> fds;
    for (const UniqueFd& fd : fds_.to_send) fds.push_back(fd.get());
    // The driver waits for each reply, so a full socket means a broken peer.
    return send_with_fds(socket_.get(), bytes_of(response), fds, MSG_DONTWAIT) >= 0;
  }
}

}  // namespace nicasim::hca
