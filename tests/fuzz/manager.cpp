// The manager's two protocols: root, two other users and a VM share a card.
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <memory>

#include "driver/manager/session.h"
#include "driver/manager/vm_session.h"
#include "tests/driver/fake_card.h"
#include "tests/fuzz/fuzz.h"

namespace nicasim::fuzz {
namespace {

using namespace card;
using namespace manager;
using abi::Opcode;

// A step's kind is a party plus an action.
enum Party : std::uint8_t { kRoot, kAlice, kBob, kGuest, kParties };
enum Action : std::uint8_t { kSend = 0, kSendWithSocket = 4, kReconnect = 8, kKinds = 12 };

constexpr std::array<Client, 3> kClients{{{10, 0}, {11, 1000}, {12, 1001}}};
constexpr std::uint32_t kAlicesQp = 17;

void ignore(std::string_view /*line*/) {}

ForeignFd bound_socket() {
  UniqueFd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  check(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
        "a UDP socket can be bound");
  return ForeignFd(std::move(socket));
}

void take_replies(auto& session) {
  while (const std::optional<Bytes> reply = session.next_reply()) {
    abi::MessageHeader header{};
    check(reply->size() >= sizeof header, "a reply has a header");
    std::memcpy(&header, reply->data(), sizeof header);
    check(reply->size() == sizeof header + header.length, "a reply is as long as it says");
  }
}

// The guest is the first VM that root adds. No channel has a socket.
class SharedCard final : private VmChannels {
 public:
  SharedCard() {
    hardware_.qps[kAlicesQp] = kClients[kAlice].pid;
    hardware_.gateways.insert({hw::card::kN2hBase + hw::path::kArbiterGateway,
                               hw::card::kH2nBase + hw::path::kArbiterGateway});
  }

  ~SharedCard() override {
    for (const Party party : {kRoot, kAlice, kBob, kGuest}) disconnect(party);
    check(card_.list_slots().at(0).instances_in_use == 0 && card_.flows().empty() &&
              card_.rings().empty(),
          "all is freed once everyone has left");
  }

  void perform(const Step& step) {
    const auto party = static_cast<Party>(step.kind % kParties);
    const int action = step.kind % kKinds - party;
    const Party bystander = party == kAlice ? kBob : kAlice;
    const Buffer before = belongings_of(bystander);
    if (action == kReconnect) {
      disconnect(party);
    } else if (!step.body.empty()) {
      send(party, std::as_bytes(View(step.body)), action == kSendWithSocket);
    }
    check(belongings_of(bystander) == before, "nobody changes what another user has");
  }

 private:
  void open(const Vm& vm) override {
    if (vm_ == nullptr) vm_ = &vm;
  }

  void close(const Vm& vm) override {
    if (vm_ != &vm) return;
    disconnect(kGuest);
    vm_ = nullptr;
  }

  void send(Party party, std::span<const std::byte> bytes, bool with_socket) {
    if (party == kGuest) {
      if (vm_ == nullptr) return;
      if (!guest_) guest_ = std::make_unique<VmSession>(manager_, *vm_, ignore);
      guest_->receive(bytes);
      return take_replies(*guest_);
    }
    std::unique_ptr<Session>& session = sessions_.at(party);
    VmChannels& channels = *this;
    if (!session) session = std::make_unique<Session>(manager_, channels, kClients[party], ignore);
    session->receive(bytes, with_socket ? bound_socket() : ForeignFd());
    take_replies(*session);
  }

  void disconnect(Party party) {
    const auto end = [](auto& session) {
      if (session) session->close();
      session.reset();
    };
    party == kGuest ? end(guest_) : end(sessions_.at(party));
  }

  Buffer belongings_of(Party party) const {
    const Client& user = kClients.at(party);
    return join(manager_.list_instances(user), manager_.list_flows(user),
                manager_.list_rings(user));
  }

  FakeCard hardware_;
  Card card_{hardware_};
  Manager manager_{card_, hardware_, Netdev("lo"), 0};
  std::array<std::unique_ptr<Session>, kClients.size()> sessions_;
  const Vm* vm_ = nullptr;
  std::unique_ptr<VmSession> guest_;
};

Step request(Party party, auto opcode, const auto&... fields) {
  const Buffer body = join(Buffer(), fields...);
  const abi::MessageHeader header{static_cast<Opcode>(opcode),
                                  static_cast<std::uint16_t>(body.size()), abi::kRequestFlag};
  return {party, join(header, body)};
}

}  // namespace

void run(View input) {
  SharedCard card;
  for (const Step& step : steps_of(input)) card.perform(step);
}

std::vector<Buffer> seeds() {
  constexpr abi::NetdevName kNetdev{"lo"};
  constexpr std::uint32_t kGuestAddress = 0xc0000209;
  const Step create = request(kAlice, Opcode::kCreate, kNetdev, kThreshold);
  const Step socket{kAlice + int{kSendWithSocket}, {0}};

  std::vector<Step> listings{create};
  for (const Opcode opcode : {Opcode::kListSlots, Opcode::kListInstances, Opcode::kListFlows,
                              Opcode::kListRings, Opcode::kListCounters, Opcode::kListPlacements,
                              Opcode::kListTenants, Opcode::kListClasses, Opcode::kListVms}) {
    listings.push_back(request(kRoot, opcode));
  }
  return {
      script_of(listings),
      script_of({create, request(kBob, Opcode::kCreateWithAttributes, 40, kNetdev, kThreshold, 20),
                 request(kAlice, Opcode::kAccess, abi::AccessRequest{0, 4, 5, 1}),
                 request(kAlice, Opcode::kAttach, 0), socket, request(kAlice, Opcode::kDetach, 0),
                 socket, request(kAlice, Opcode::kCreateRing, 0, kAlicesQp),
                 request(kAlice, Opcode::kUpdateCredits, 1, 9), request(kBob, Opcode::kDestroy, 0),
                 request(kAlice, Opcode::kDestroyRing, 1), request(kAlice, Opcode::kDestroy, 0)}),
      script_of({request(kRoot, Opcode::kSetLimit,
                         abi::SetLimitRequest{{"user:1000"}, abi::kClass, 0, 3}),
                 request(kRoot, Opcode::kSetWeight, abi::ClassRecord{3, 8}),
                 request(kRoot, Opcode::kTrustIkernel, kThreshold),
                 request(kAlice, Opcode::kCreateInClass, kNetdev, kThreshold, 0, 3),
                 request(kRoot, Opcode::kAccessAsUser, abi::AccessRequest{3, 4}),
                 request(kRoot, Opcode::kArmMonitor, abi::MonitorSettings{}),
                 request(kRoot, Opcode::kMonitorStatus, 1),
                 request(kRoot, Opcode::kReadMonitor, 0)}),
      script_of({request(kRoot, Opcode::kAddVm,
                         abi::VmRecord{{"guest"}, kGuestAddress, {2}, 0, 1000, {"/unused"}}),
                 create,
                 request(kGuest, vm::Opcode::kIntroduce, vm::Identity{{2}, 0, kGuestAddress}),
                 request(kGuest, vm::Opcode::kCountRings), request(kGuest, vm::Opcode::kGetUuid),
                 request(kGuest, vm::Opcode::kCreate, kThreshold, 12),
                 request(kGuest, vm::Opcode::kAttach, vm::FlowRequest{kGuestAddress, 7, 0, 1}),
                 request(kGuest, vm::Opcode::kCreateRing, 1, kAlicesQp),
                 request(kGuest, vm::Opcode::kUpdateCredits, 1, 9),
                 request(kGuest, vm::Opcode::kAccess, abi::AccessRequest{1, 4}),
                 request(kGuest, vm::Opcode::kDetach, vm::FlowRequest{kGuestAddress, 7, 0, 1}),
                 request(kRoot, Opcode::kRemoveVm, abi::VmName{"guest"})})};
}

}  // namespace nicasim::fuzz
