#include "host/nicactl/commands.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "driver/abi/tenant_protocol.h"
#include "driver/base/fixed_string.h"
#include "driver/card/catalog.h"
#include "host/nicactl/monitor.h"
#include "host/nicactl/tenant_commands.h"
#include "hw/registers.h"

namespace nicasim::nicactl {
namespace {

using abi::Opcode;
using card::ikernel_name;
using libnica::Connection;

// By its id, or by the name of an ikernel that has just one.
abi::InstanceRecord find_instance(Connection& connection, const std::string& wanted) {
  const std::optional<std::uint32_t> id = card::parse_word(wanted);
  auto matches = connection.list<abi::InstanceRecord>(Opcode::kListInstances);
  std::erase_if(matches, [&](const abi::InstanceRecord& record) {
    return id ? record.instance != *id : ikernel_name(record.uuid) != wanted;
  });
  if (matches.size() == 1) return matches.front();
  throw std::runtime_error(
      fmt::format("you have {} instance '{}'; `nicactl ikernels` lists the ids",
                  matches.empty() ? "no" : "more than one", wanted));
}

// Gives nothing if the ikernel turns the access down.
std::optional<std::uint32_t> try_access(Connection& connection, const abi::AccessRequest& request) {
  try {
    return connection.call<abi::AccessReply>(Opcode::kAccessAsUser, request).value;
  } catch (const std::system_error& failure) {
    if (failure.code() != std::errc::no_such_device_or_address) throw;
    return std::nullopt;
  }
}

std::uint32_t access(Connection& connection, const abi::AccessRequest& request) {
  if (const auto value = try_access(connection, request)) return *value;
  throw std::runtime_error(fmt::format("instance {} has no register {:#x} that can be {}",
                                       request.instance, request.address,
                                       request.write != 0 ? "written" : "read"));
}

std::optional<Table> slots(Connection& connection, const Arguments& /*arguments*/) {
  Table table{{"ikernel", "in_use", "instances"}};
  for (const auto& slot : connection.list<abi::SlotRecord>(Opcode::kListSlots)) {
    table.rows.push_back({ikernel_name(slot.uuid), slot.instances_in_use, slot.instances});
  }
  return table;
}

std::optional<Table> ikernels(Connection& connection, const Arguments& /*arguments*/) {
  Table table{{"instance", "ikernel", "pid", "uid", "tenant", "class"}};
  const auto records = connection.list<abi::InstanceRecord>(Opcode::kListInstances);
  for (const auto& place : connection.list<abi::PlacementRecord>(Opcode::kListPlacements)) {
    const auto record = std::ranges::find(records, place.instance, &abi::InstanceRecord::instance);
    if (record == records.end()) continue;
    const std::string tenant(abi::text_of(place.tenant));
    const bool is_user = tenant.starts_with(abi::kUserPrefix);
    const auto cell = [](bool known, std::uint32_t value) {
      return known ? Table::Cell(value) : Table::kNone;
    };
    table.rows.push_back({place.instance, ikernel_name(record->uuid), cell(is_user, record->pid),
                          cell(is_user, record->uid), tenant,
                          cell(place.traffic_class != abi::kUnknownClass, place.traffic_class)});
  }
  return table;
}

std::optional<Table> flows(Connection& connection, const Arguments& /*arguments*/) {
  Table table{{"address", "port", "instance", "h2n_flow", "n2h_flow"}};
  for (const auto& flow : connection.list<abi::FlowRecord>(Opcode::kListFlows)) {
    table.rows.push_back(
        {dotted(flow.address), flow.port, flow.instance, flow.h2n_flow, flow.n2h_flow});
  }
  return table;
}

std::optional<Table> rings(Connection& connection, const Arguments& /*arguments*/) {
  Table table{{"ring", "instance", "qp", "credit_limit"}};
  for (const auto& ring : connection.list<abi::RingRecord>(Opcode::kListRings)) {
    table.rows.push_back({ring.ring, ring.instance, ring.qp_number, ring.credit_limit});
  }
  return table;
}

std::optional<Table> counters(Connection& connection, const Arguments& arguments) {
  Table table{{"counter", "value"}};
  for (const auto& counter : connection.list<abi::CounterRecord>(Opcode::kListCounters)) {
    const std::string name(abi::text_of(counter.name));
    const bool wanted =
        arguments.empty() ? counter.value != 0 : name.find(arguments[0]) != std::string::npos;
    if (wanted) table.rows.push_back({name, counter.value});
  }
  return table;
}

std::optional<Table> registers(Connection& connection, const Arguments& arguments) {
  const abi::InstanceRecord instance = find_instance(connection, arguments[0]);
  const hw::Ikernel* ikernel = card::find_ikernel(instance.uuid);
  if (ikernel == nullptr) {
    throw std::runtime_error(fmt::format("the registers of {} have no names here; read by number",
                                         ikernel_name(instance.uuid)));
  }
  Table table{{"register", "address", "value", "meaning"}};
  for (const hw::Register& each : ikernel->registers) {
    // A read of this one would take a word from the owner's list.
    const bool is_consumed =
        instance.uuid == hw::cms::kDescription.uuid && each.address == hw::cms::kNext;
    const auto value =
        is_consumed ? std::nullopt : try_access(connection, {instance.instance, each.address});
    table.rows.push_back({std::string(each.name), fmt::format("{:#x}", each.address),
                          value ? Table::Cell(*value) : Table::kNone, std::string(each.doc)});
  }
  return table;
}

std::optional<Table> read(Connection& connection, const Arguments& arguments) {
  const abi::InstanceRecord instance = find_instance(connection, arguments[0]);
  const std::uint32_t address = card::register_address(instance.uuid, arguments[1]);
  return Table{{"value"}, {{access(connection, {instance.instance, address})}}};
}

std::optional<Table> write(Connection& connection, const Arguments& arguments) {
  const std::optional<std::uint32_t> value = card::parse_word(arguments[2]);
  if (!value) {
    throw std::invalid_argument(
        fmt::format("'{}' is not a number from 0 to 0xffffffff", arguments[2]));
  }
  const abi::InstanceRecord instance = find_instance(connection, arguments[0]);
  const std::uint32_t address = card::register_address(instance.uuid, arguments[1]);
  access(connection,
         {.instance = instance.instance, .address = address, .value = *value, .write = 1});
  return std::nullopt;
}

constexpr auto kCommands = std::to_array<Command>({
    {"slots", "", "the ikernels that the card holds", 0, 0, slots},
    {"ikernels", "", "their instances, with owners", 0, 0, ikernels},
    {"flows", "", "attached sockets", 0, 0, flows},
    {"rings", "", "custom rings", 0, 0, rings},
    {"counters", "[TEXT]", "counters that are not zero, or all with TEXT in the name", 0, 1,
     counters},
    {"registers", "INSTANCE", "read every named register", 1, 1, registers},
    {"read", "INSTANCE REGISTER", "read a register", 2, 2, read},
    {"write", "INSTANCE REGISTER VALUE", "write a register", 3, 3, write},
    {"monitor", "ACTION", "record events on the card; see below", 1, SIZE_MAX, monitor},
    {"tenants", "", "what each tenant has, and may have", 0, 0, tenants},
    {"limit", "TENANT LIMIT VALUE", "set a tenant's quota or traffic class", 3, 3, limit},
    {"classes", "", "the traffic classes, with weights", 0, 0, classes},
    {"weight", "CLASS WEIGHT", "set a class's weight, from 1 to 256", 2, 2, weight},
    {"trust", "IKERNEL", "let one that does not ship serve several tenants", 1, 1, trust},
    {"vms", "", "the VMs that may use the card", 0, 0, vms},
    {"add-vm", "NAME ADDRESS MAC SOCKET [TIMEOUT_MS]", "serve a VM through its hypervisor's socket",
     4, 5, add_vm},
    {"remove-vm", "NAME", "free all that it has, and stop serving it", 1, 1, remove_vm},
});

}  // namespace

std::string dotted(std::uint32_t address) {
  const in_addr wire{htonl(address)};
  std::array<char, INET_ADDRSTRLEN> text{};
  return ::inet_ntop(AF_INET, &wire, text.data(), text.size());
}

std::span<const Command> commands() {
  return kCommands;
}

}  // namespace nicasim::nicactl
