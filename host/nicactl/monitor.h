// `nicactl monitor`: the event monitor.
#pragma once

#include "host/nicactl/commands.h"

namespace nicasim::nicactl {

inline constexpr std::string_view kMonitorHelp =
    "\nThe event monitor's actions. TEXT stands for every event with it in its name.\n"
    "  arm [--only TEXT]... [--trigger TEXT]... [--after N]\n"
    "                                  record, until N entries (2048) after a trigger\n"
    "  status                          whether it records, and how much it holds\n"
    "  events                          the events, and which are recorded and trigger\n"
    "  read                            stop, and list what was recorded\n"
    "  save FILE.vcd [VIEW.gtkw]       stop, and write that as a waveform\n";

std::optional<Table> monitor(libnica::Connection& connection, const Arguments& arguments);

}  // namespace nicasim::nicactl
