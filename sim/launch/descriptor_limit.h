// Each host costs descriptors, and so does each device and channel that its programs open.
#pragma once

namespace nicasim::testbed {

// As far as this process may.
void raise_descriptor_limit();

// For a child that is about to execute a user's program, which may rely on select().
void restore_descriptor_limit();

}  // namespace nicasim::testbed
