#include "driver/manager/policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "driver/card/catalog.h"

namespace nicasim::manager {
namespace {

// So that they all fit one listing.
constexpr std::size_t kMaxRules = 256;

abi::Limits all(std::uint64_t value) {
  abi::Limits limits;
  limits.fill(value);
  return limits;
}

void check_tenant_name(std::string_view name) {
  if (name == abi::kDefaultTenant) return;
  if (name.starts_with(abi::kVmPrefix)) return check_vm_name(name.substr(abi::kVmPrefix.size()));
  if (name.starts_with(abi::kUserPrefix)) {
    const std::string_view digits = name.substr(abi::kUserPrefix.size());
    if (const auto uid = card::parse_word(digits); uid && std::to_string(*uid) == digits) return;
  }
  throw card::Refusal(EINVAL, "a tenant is default, user:UID or vm:NAME");
}

}  // namespace

void check_vm_name(std::string_view name) {
  constexpr std::size_t kLongest = abi::VmName().size();
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > kLongest || !std::ranges::all_of(name, is_plain)) {
    throw card::Refusal(EINVAL,
                        fmt::format("a VM's name has 1 to {} letters, digits, . _ or -", kLongest));
  }
}

Policy::Policy() : rules_{{Tenant(abi::kDefaultTenant), all(abi::kNoLimit)}} {}

void Policy::set(const Tenant& tenant, abi::Limit limit, std::uint64_t value) {
  check_tenant_name(tenant);
  if (tenant == abi::kDefaultTenant && value == abi::kAsDefault) value = abi::kNoLimit;
  if (!rules_.contains(tenant) && rules_.size() > kMaxRules) {
    throw card::Refusal(ENOSPC,
                        fmt::format("{} tenants have limits of their own already", kMaxRules));
  }
  const auto rule = rules_.try_emplace(tenant, all(abi::kAsDefault)).first;
  rule->second.at(limit) = value;
  if (rule->second == all(abi::kAsDefault)) rules_.erase(rule);
}

std::uint64_t Policy::get(const Tenant& tenant, abi::Limit limit) const {
  const auto own = rules_.find(tenant);
  if (own != rules_.end() && own->second[limit] != abi::kAsDefault) return own->second[limit];
  return rules_.at(Tenant(abi::kDefaultTenant))[limit];
}

void Policy::check(const Tenant& tenant, abi::Limit limit, std::uint64_t total) const {
  const std::uint64_t quota = get(tenant, limit);
  if (total <= quota) return;
  throw card::Refusal(
      limit == abi::kDramBytes ? ENOMEM : ENOSPC,
      fmt::format("{} has a quota of {} for {}", tenant, quota, abi::kLimitNames[limit]));
}

card::ClassSet Policy::classes_of(const Tenant& tenant) const {
  if (const std::uint64_t own = get(tenant, abi::kClass); own != abi::kNoLimit) {
    return card::ClassSet().set(own);
  }
  card::ClassSet classes = card::kAnyClass;
  for (const auto& [name, limits] : rules_) {
    if (limits[abi::kClass] < classes.size()) classes.reset(limits[abi::kClass]);
  }
  return classes;
}

}  // namespace nicasim::manager
