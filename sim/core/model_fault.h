#pragma once

#include <stdexcept>

namespace nicasim {

// A failure inside the simulated hardware. The results up to it are kept, since they show why.
class ModelFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace nicasim
