// The clients and the server around the memcached ikernel, and what they say.
#pragma once

#include <fmt/core.h>

#include <string>

#include "hw/registers.h"
#include "sim/kit/bench.h"

namespace nicasim::kit::memcached {

namespace reg = hw::memcached;

inline constexpr Cycle kMillisecond = 312'500;
inline constexpr Cycle kSecond = 1000 * kMillisecond;
inline constexpr Cycle kPastHoldOff = 501 * kMillisecond;
inline constexpr std::uint16_t kFirstPort = 11211;

// Who asks whom, under which request id.
struct Call {
  unsigned instance = 0;
  std::uint16_t client = 0;
  std::uint16_t id = 0;
};

inline std::string two_bytes(unsigned value) {
  return {static_cast<char>(value >> 8), static_cast<char>(value)};
}

inline std::string message(Call call, const std::string& text, unsigned part = 0,
                           unsigned parts = 1) {
  return two_bytes(call.id) + two_bytes(part) + two_bytes(parts) + two_bytes(0) + text;
}

inline std::string value_of(const std::string& key, const std::string& data,
                            std::uint32_t flags = 0) {
  return fmt::format("VALUE {} {} {}\r\n{}\r\nEND\r\n", key, flags, data.size(), data);
}

inline std::string binary(char opcode, const std::string& key, const std::string& extras = "") {
  return std::string{'\x80', opcode} + two_bytes(key.size()) + static_cast<char>(extras.size()) +
         std::string(5, '\0') + two_bytes(key.size() + extras.size()) + std::string(12, '\0') +
         extras + key;
}

// Plays the clients and the server on either side of the ikernel.
class Rig {
 public:
  explicit Rig(BenchConfig config = {}) : bench(only_memcached(std::move(config))) {
    bench.card.enable(hw::flow::kMaskSourcePort.encode(1) |
                      hw::flow::kMaskDestinationPort.encode(1));
  }

  void add(unsigned instance, unsigned log_bytes = 20) {
    for (std::uint16_t client = 0; client < kClients; ++client) {
      const std::uint32_t near = server_of(instance).port;
      const std::uint32_t far = client_of(client).port;
      const FlowRule rule{.instance = {0, instance}};
      bench.card.insert(kToHost, {.source_port = far, .destination_port = near}, rule);
      bench.card.insert(kToNet, {.source_port = near, .destination_port = far}, rule);
    }
    bench.card.map_dram({0, instance}, instance << 20, log_bytes);
    write(instance, reg::kLogSize, log_bytes - 6);
  }

  void write(unsigned instance, std::uint32_t address, std::uint32_t value) {
    bench.card.write(Gateway::of({0, instance}), address, value);
  }
  std::uint32_t read(unsigned instance, std::uint32_t address) {
    return bench.card.read(Gateway::of({0, instance}), address);
  }

  static Bytes frame(Direction direction, Call call, const std::string& payload) {
    Datagram datagram{.source = client_of(call.client),
                      .destination = server_of(call.instance),
                      .ip_id = call.id,
                      .payload = Bytes(payload.begin(), payload.end())};
    if (direction == kToNet) std::swap(datagram.source, datagram.destination);
    return encode(datagram);
  }

  void send(Direction direction, Call call, const std::string& payload) {
    bench.offer(direction, frame(direction, call, payload));
    bench.drain();
  }

  Call next_call(unsigned instance = 0) { return {instance, 0, ++last_id_}; }
  Call ask(Call call, const std::string& text) {
    send(kToHost, call, message(call, text));
    return call;
  }
  Call ask(const std::string& text) { return ask(next_call(), text); }
  void answer(Call call, const std::string& text) { send(kToNet, call, message(call, text)); }

  bool fills(Call call, const std::string& reply) {
    const std::uint32_t before = read(call.instance, reg::kFills);
    answer(call, reply);
    return read(call.instance, reg::kFills) != before;
  }

  bool hits(const std::string& key, unsigned instance = 0) {
    const std::uint32_t before = read(instance, reg::kHits);
    const Call call = ask(next_call(instance), "get " + key + "\r\n");
    if (read(instance, reg::kHits) != before) return true;
    answer(call, "END\r\n");
    return false;
  }

  // Whether a value that the server sends now, unasked, is served afterwards.
  bool caches(const std::string& key, unsigned instance = 0) {
    answer(next_call(instance), value_of(key, "data"));
    return hits(key, instance);
  }

  static constexpr std::uint16_t kClients = 3;
  Bench bench;

 private:
  static BenchConfig only_memcached(BenchConfig config) {
    config.ikernels = {"memcached"};
    return config;
  }
  static Endpoint server_of(unsigned instance) {
    return {0x02'00'00'00'00'01, 0xc0000201, static_cast<std::uint16_t>(kFirstPort + instance)};
  }
  static Endpoint client_of(std::uint16_t client) {
    return {0x02'00'00'00'01'00U + client, 0xc0000210U + client,
            static_cast<std::uint16_t>(40000 + client)};
  }

  std::uint16_t last_id_ = 0;
};

}  // namespace nicasim::kit::memcached
