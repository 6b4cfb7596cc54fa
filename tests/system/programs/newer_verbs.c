// Built against today's rdma-core: what Debian 12's lacks works, or fails with EOPNOTSUPP.
#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>

static int wrong;

#define EXPECT(condition)                 \
  if (!(condition)) {                     \
    ++wrong;                              \
    printf("not true: %s\n", #condition); \
  }

static void try_regions(struct ibv_pd* pd) {
  static char bytes[64];
  struct ibv_mr_init_attr plain = {
      .length = sizeof bytes, .comp_mask = IBV_REG_MR_MASK_ADDR, .addr = bytes};
  const struct ibv_mr* region = ibv_reg_mr_ex(pd, &plain);
  EXPECT(region != NULL && region->addr == bytes);
  struct ibv_mr_init_attr dma_buf = {
      .length = 64,
      .comp_mask = IBV_REG_MR_MASK_FD | IBV_REG_MR_MASK_FD_OFFSET | IBV_REG_MR_MASK_IOVA};
  EXPECT(ibv_reg_mr_ex(pd, &dma_buf) == NULL && errno == EOPNOTSUPP);

  struct ibv_buf* buffer = NULL;
  void* start = ibv_alloc_buf(pd, 4096, &buffer);
  EXPECT(ibv_reg_buf_mr(pd, buffer, start, 4096, IBV_ACCESS_LOCAL_WRITE) != NULL);
  EXPECT(ibv_reg_buf_mr(pd, buffer, start, 4097, 0) == NULL && errno == EINVAL);
  struct ibv_dmah_init_attr none = {0};
  EXPECT(ibv_alloc_dmah(pd->context, &none) == NULL && errno == EOPNOTSUPP);
}

static void try_events(void) {
  struct rdma_event_channel* channel = rdma_create_event_channel();
  struct rdma_cm_id* id = NULL;
  struct rdma_cm_event* event = NULL;
  EXPECT(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) == 0);
  EXPECT(rdma_write_cm_event(id, RDMA_CM_EVENT_USER, 0, 7) == 0);
  EXPECT(rdma_get_cm_event(channel, &event) == 0 && event->param.arg == 7);
  struct rdma_addrinfo hints = {.ai_flags = RAI_DNS, .ai_port_space = RDMA_PS_TCP};
  EXPECT(rdma_resolve_addrinfo(id, "h1", "7471", &hints) == 0);
  EXPECT(rdma_get_cm_event(channel, &event) == 0 &&
         event->event == RDMA_CM_EVENT_ADDRINFO_RESOLVED);
}

int main(void) {
  struct ibv_context* context = ibv_open_device(ibv_get_device_list(NULL)[0]);
  uint64_t speed = 0;
  EXPECT(ibv_query_port_speed(context, 1, &speed) == 0 && speed == 1000);
  struct ibv_port_attr port;
  EXPECT(ibv_query_port(context, 1, &port) == 0 && port.active_speed_ex == port.active_speed);
  try_regions(ibv_alloc_pd(context));
  try_events();
  printf("%d wrong\n", wrong);
  return 0;
}
