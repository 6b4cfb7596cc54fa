// The quotas and traffic classes that an administrator has given to tenants.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "driver/abi/tenant_protocol.h"
#include "driver/card/device.h"

namespace nicasim::manager {

using Tenant = std::string;  // as abi::TenantName

// What is not set for a tenant is as for "default", where at first nothing is limited.
class Policy {
 public:
  Policy();

  // Refuses a name that no tenant could have.
  void set(const Tenant& tenant, abi::Limit limit, std::uint64_t value);
  std::uint64_t get(const Tenant& tenant, abi::Limit limit) const;
  const std::map<Tenant, abi::Limits>& rules() const { return rules_; }

  // Refuses with ENOSPC, or ENOMEM for DRAM, if `total` is more than the tenant may have.
  void check(const Tenant& tenant, abi::Limit limit, std::uint64_t total) const;

  // The tenant's own class, or else those that are nobody's own.
  card::ClassSet classes_of(const Tenant& tenant) const;

 private:
  std::map<Tenant, abi::Limits> rules_;
};

// Refuses with EINVAL a name that would not print plainly.
void check_vm_name(std::string_view name);

}  // namespace nicasim::manager
