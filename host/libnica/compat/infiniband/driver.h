/* Stands in for rdma-core's private header, which distributions do not ship. Programs written for
 * NICA include it, and need one function from it that libibverbs still exports. */
#ifndef NICA_COMPAT_INFINIBAND_DRIVER_H
#define NICA_COMPAT_INFINIBAND_DRIVER_H

#include <infiniband/verbs.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reads `dir`/`file` without its final newline. Returns the length, or -1. */
int ibv_read_sysfs_file(const char* dir, const char* file, char* buf, size_t size);

#ifdef __cplusplus
}
#endif

#endif /* NICA_COMPAT_INFINIBAND_DRIVER_H */
