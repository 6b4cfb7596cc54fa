#pragma once

#include <memory>

namespace nicasim::connect {

template <auto Release>
struct Releaser {
  void operator()(auto* object) const { Release(object); }
};

// Owns an object of a C library: Owned<ibv_pd, ibv_dealloc_pd>.
template <typename T, auto Release>
using Owned = std::unique_ptr<T, Releaser<Release>>;

}  // namespace nicasim::connect
