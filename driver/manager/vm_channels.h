#pragma once

#include <memory>

#include "driver/manager/manager.h"
#include "driver/manager/messages.h"

namespace boost::asio {
class io_context;
}

namespace nicasim::manager {

// Serves each VM through its hypervisor's socket, connecting whenever that is there.
std::unique_ptr<VmChannels> make_vm_channels(boost::asio::io_context& io, Manager& manager,
                                             const Log& log);

}  // namespace nicasim::manager
