// What nica-memcached tells the library that it preloads, through the environment.
#pragma once

namespace nicasim::examples::memcached {

inline constexpr const char* kPreload = "libnica-memcached-preload.so";

inline constexpr const char* kInterfaceVariable = "NICA_MEMCACHED_INTERFACE";
inline constexpr const char* kLogDramVariable = "NICA_MEMCACHED_LOG_DRAM";
inline constexpr const char* kMaxAgeVariable = "NICA_MEMCACHED_MAX_AGE_MS";
inline constexpr const char* kHoldOffVariable = "NICA_MEMCACHED_HOLD_OFF_MS";

}  // namespace nicasim::examples::memcached
