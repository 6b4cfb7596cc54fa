#include "host/nicactl/tenant_commands.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/ether.h>
#include <pwd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <stdexcept>

#include "driver/abi/tenant_protocol.h"
#include "driver/base/fixed_string.h"
#include "driver/base/size.h"
#include "driver/card/catalog.h"
#include "hw/registers.h"

namespace nicasim::nicactl {
namespace {

using abi::Opcode;
using libnica::Connection;

constexpr std::uint32_t kBypassClass = hw::card::kClasses - 1;
constexpr std::uint32_t kDefaultVmTimeoutMs = 30'000;

// `meanings` says what the request's errors mean.
template <typename Request>
std::optional<Table> administer(Connection& connection, Opcode opcode, const Request& request,
                                std::map<int, std::string> meanings = {}) {
  meanings[EPERM] = "only root and the manager's user may do that";
  meanings[EOPNOTSUPP] = "that cannot be done in a VM, or on an original NICA card";
  try {
    connection.call<abi::EmptyReply>(opcode, request);
    return std::nullopt;
  } catch (const std::system_error& failure) {
    const auto meaning = meanings.find(failure.code().value());
    if (meaning == meanings.end()) throw;
    throw std::runtime_error(meaning->second);
  }
}

template <typename Field>
Field field_from(const std::string& text) {
  Field field{};
  if (text.size() > field.size()) {
    throw std::invalid_argument(fmt::format("'{}' is longer than {} bytes", text, field.size()));
  }
  text.copy(field.data(), field.size());
  return field;
}

std::uint32_t number_from(const std::string& text, std::uint32_t least, std::uint32_t most) {
  const std::optional<std::uint32_t> number = card::parse_word(text);
  if (number && *number >= least && *number <= most) return *number;
  throw std::invalid_argument(fmt::format("'{}' is not a number from {} to {}", text, least, most));
}

std::string tenant_from(const std::string& text) {
  if (!text.starts_with(abi::kUserPrefix)) return text;
  const std::string user = text.substr(abi::kUserPrefix.size());
  std::optional<std::uint32_t> uid = card::parse_word(user);
  if (const passwd* entry = uid ? nullptr : ::getpwnam(user.c_str())) uid = entry->pw_uid;
  if (!uid) throw std::runtime_error(fmt::format("there is no user '{}'", user));
  return fmt::format("{}{}", abi::kUserPrefix, *uid);
}

std::uint64_t limit_from(const std::string& text, abi::Limit limit) {
  if (text == "none") return abi::kNoLimit;
  if (text == abi::kDefaultTenant) return abi::kAsDefault;
  if (limit == abi::kDramBytes) return parse_size(text);
  return number_from(text, 0, limit == abi::kClass ? kBypassClass - 1 : UINT32_MAX);
}

Table::Cell cell_of(std::uint64_t limit) {
  return limit == abi::kNoLimit ? Table::Cell(Table::kNone) : limit;
}

}  // namespace

std::optional<Table> tenants(Connection& connection, const Arguments& /*arguments*/) {
  Table table{{"tenant", "class"}};
  for (const std::string_view name : std::span(abi::kLimitNames).first(abi::kClass)) {
    table.columns.insert(table.columns.end(), {std::string(name), fmt::format("max_{}", name)});
  }
  for (const auto& record : connection.list<abi::TenantRecord>(Opcode::kListTenants)) {
    auto& row = table.rows.emplace_back();
    row = {std::string(abi::text_of(record.tenant)), cell_of(record.limits[abi::kClass])};
    for (std::size_t each = 0; each < record.usage.size(); ++each) {
      row.insert(row.end(), {record.usage[each], cell_of(record.limits[each])});
    }
  }
  return table;
}

std::optional<Table> limit(Connection& connection, const Arguments& arguments) {
  const auto* name = std::ranges::find(abi::kLimitNames, arguments[1]);
  if (name == abi::kLimitNames.end()) {
    throw std::invalid_argument(fmt::format("no limit '{}'; there are {}", arguments[1],
                                            fmt::join(abi::kLimitNames, ", ")));
  }
  const auto which = static_cast<abi::Limit>(name - abi::kLimitNames.begin());
  const abi::SetLimitRequest request{
      .tenant = field_from<abi::TenantName>(tenant_from(arguments[0])),
      .limit = which,
      .value = limit_from(arguments[2], which)};
  return administer(connection, Opcode::kSetLimit, request,
                    {{EINVAL, "a tenant is default, user:NAME, user:UID or vm:NAME"},
                     {ENOSPC, "too many tenants have limits of their own"}});
}

std::optional<Table> classes(Connection& connection, const Arguments& /*arguments*/) {
  Table table{{"class", "weight", "carries"}};
  for (const auto& record : connection.list<abi::ClassRecord>(Opcode::kListClasses)) {
    table.rows.push_back({record.traffic_class, record.weight,
                          record.traffic_class == kBypassClass ? "bypass" : "instances"});
  }
  return table;
}

std::optional<Table> weight(Connection& connection, const Arguments& arguments) {
  const abi::ClassRecord request{number_from(arguments[0], 0, kBypassClass),
                                 number_from(arguments[1], 1, abi::kMaxWeight)};
  return administer(connection, Opcode::kSetWeight, request);
}

std::optional<Table> trust(Connection& connection, const Arguments& arguments) {
  for (const auto& slot : connection.list<abi::SlotRecord>(Opcode::kListSlots)) {
    if (card::ikernel_name(slot.uuid) != arguments[0]) continue;
    return administer(connection, Opcode::kTrustIkernel, slot.uuid);
  }
  throw std::runtime_error(
      fmt::format("there is no ikernel '{}'; `nicactl slots` lists them", arguments[0]));
}

std::optional<Table> vms(Connection& connection, const Arguments& /*arguments*/) {
  Table table{{"vm", "address", "mac", "state", "socket"}};
  for (const auto& vm : connection.list<abi::VmRecord>(Opcode::kListVms)) {
    table.rows.push_back({std::string(abi::text_of(vm.name)), dotted(vm.address),
                          fmt::format("{:02x}", fmt::join(vm.mac, ":")),
                          vm.running != 0 ? "running" : "absent",
                          std::string(abi::text_of(vm.socket))});
  }
  return table;
}

std::optional<Table> add_vm(Connection& connection, const Arguments& arguments) {
  in_addr address{};
  if (::inet_pton(AF_INET, arguments[1].c_str(), &address) != 1 || address.s_addr == 0) {
    throw std::invalid_argument(fmt::format("'{}' is not a host's IPv4 address", arguments[1]));
  }
  const ether_addr* mac = ::ether_aton(arguments[2].c_str());
  if (mac == nullptr || arguments[2].size() > sizeof "00:00:00:00:00:00" - 1) {
    throw std::invalid_argument(fmt::format("'{}' is not a MAC address", arguments[2]));
  }
  if (arguments[3].empty()) throw std::invalid_argument("the socket's path is empty");
  const abi::VmRecord request{
      .name = field_from<abi::VmName>(arguments[0]),
      .address = ntohl(address.s_addr),
      .mac = std::to_array(mac->ether_addr_octet),
      .timeout_ms =
          arguments.size() > 4 ? number_from(arguments[4], 1, UINT32_MAX) : kDefaultVmTimeoutMs,
      .socket = field_from<decltype(request.socket)>(std::filesystem::absolute(arguments[3]))};
  return administer(connection, Opcode::kAddVm, request,
                    {{EINVAL, "a VM's name is made of letters, digits, '.', '_' and '-'"},
                     {EEXIST, "a VM has that name or socket already"},
                     {EADDRINUSE, "the address is the host's, or another VM's"},
                     {ENOSPC, "there are too many VMs"}});
}

std::optional<Table> remove_vm(Connection& connection, const Arguments& arguments) {
  return administer(connection, Opcode::kRemoveVm, field_from<abi::VmName>(arguments[0]),
                    {{ENOENT, fmt::format("there is no VM '{}'", arguments[0])}});
}

}  // namespace nicasim::nicactl
