/* libnica: runs ikernels on a NICA SmartNIC, steers sockets through them, and receives their
 * messages on custom rings. Valid as C99 and as C++.
 *
 * A function that returns a pointer gives NULL on failure, and one that returns int gives -1; both
 * set errno. Any thread may call any function, but a handle must not be in use while it is being
 * destroyed. Whatever a process leaves behind is freed when it ends.
 */
#ifndef NICA_H
#define NICA_H

#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <uuid/uuid.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most receives that a ring can hold. */
#define MAX_CR_SIZE 32768

/* Kept for programs that name them. The library uses neither. */
#define MAX_NUM_OF_CUSTOM_RINGS 1
#define PORT_NUM 1

typedef struct ikernel ikernel;
typedef struct custom_ring custom_ring;

struct ik_create_attrs {
  uint32_t size;          /* sizeof(struct ik_create_attrs) */
  uint32_t log_dram_size; /* log2 of the bytes of DRAM wanted; 0 for none */
};

/* The function shares its name with the structure, which g++ reports under -Wshadow. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
/* Creates an instance of the ikernel `uuid`, with its registers at their reset values, on the card
 * behind the interface `netdev`. `attrs` may be NULL. */
ikernel* ik_create_attrs(const char* netdev, const uuid_t uuid, struct ik_create_attrs* attrs);
#pragma GCC diagnostic pop

static inline ikernel* ik_create(const char* netdev, const uuid_t uuid) {
  struct ik_create_attrs attrs = {sizeof attrs, 0};
  return ik_create_attrs(netdev, uuid, &attrs);
}

/* Detaches the instance's sockets, stops its rings and frees `ik`. Each ring's handle is still to
 * be given to custom_ring_destroy. */
int ik_destroy(ikernel* ik);

/* Steers the datagrams to and from a bound UDP socket through the instance. The ids, either of
 * which may be NULL, are those that the ikernel sees on the flow's outbound and inbound packets. */
int ik_attach(int socket, ikernel* ik, uint32_t* h2n_flow_id, uint32_t* n2h_flow_id);
int ik_detach(int socket, ikernel* ik);

/* The instance's registers. An address with no register reads as -1 and ignores writes. */
int ik_write(ikernel* ik, int address, int value);
int ik_read(ikernel* ik, int address, int* value);

/* Fails with EOPNOTSUPP: the card's own bus would show other users' state. */
int ik_axi_read(ikernel* ik, int address, int* value);

/* Creates a ring on which `ik` alone can send, with room for `max_cr_size` receives. */
custom_ring* custom_ring_create(ikernel* ik, unsigned int max_cr_size);

/* Frees `cr`. Its memory regions may be deregistered before or afterwards. */
int custom_ring_destroy(custom_ring* cr);

/* The ring's id, to be written to the ikernel's ring register. */
int custom_ring_handle(custom_ring* cr);

/* As ibv_reg_mr(3). Free the region with ibv_dereg_mr. */
struct ibv_mr* custom_ring_reg_mr(custom_ring* cr, void* addr, size_t length,
                                  enum ibv_access_flags access);

/* As ibv_post_recv(3), and lets the ikernel send one more message for each receive. A message has
 * up to 1024 bytes. On failure, `*bad_wr` is the first receive that was not posted, or NULL if all
 * were; those before it count. */
int custom_ring_post_recv(custom_ring* cr, struct ibv_recv_wr* recv_wr,
                          struct ibv_recv_wr** bad_wr);

/* The same, adding `num_of_entries` credits. Unless `update_credits` is set, they are kept back
 * until a later call, which saves a round trip to the manager. */
int custom_ring_post_recv_attr(custom_ring* cr, struct ibv_recv_wr* recv_wr,
                               struct ibv_recv_wr** bad_wr, int num_of_entries,
                               bool update_credits);

/* As ibv_poll_cq(3): returns at once, with the number of completions. */
int custom_ring_poll_cq(custom_ring* cr, int num_entries, struct ibv_wc* wc);

#ifdef __cplusplus
}
#endif

#endif /* NICA_H */
