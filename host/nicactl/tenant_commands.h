// The commands that show and set how the card is shared.
#pragma once

#include "host/nicactl/commands.h"

namespace nicasim::nicactl {

std::optional<Table> tenants(libnica::Connection& connection, const Arguments& arguments);
std::optional<Table> limit(libnica::Connection& connection, const Arguments& arguments);
std::optional<Table> classes(libnica::Connection& connection, const Arguments& arguments);
std::optional<Table> weight(libnica::Connection& connection, const Arguments& arguments);
std::optional<Table> trust(libnica::Connection& connection, const Arguments& arguments);
std::optional<Table> vms(libnica::Connection& connection, const Arguments& arguments);
std::optional<Table> add_vm(libnica::Connection& connection, const Arguments& arguments);
std::optional<Table> remove_vm(libnica::Connection& connection, const Arguments& arguments);

}  // namespace nicasim::nicactl
