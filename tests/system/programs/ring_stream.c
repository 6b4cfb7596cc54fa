/* Streams messages of every length through the passthrough ikernel into a ring. Being C, it also
 * shows that nica.h is.
 *
 *   ring-stream receive COUNT    checks each message, and acknowledges them to the sender
 *   ring-stream starve COUNT     posts COUNT receives and no more; counts them on SIGTERM
 *   ring-stream send COUNT       keeps a window of messages on their way to h0
 */
#define _DEFAULT_SOURCE
#include <err.h>
#include <nica.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DATA_PORT = 1111, ACK_PORT = 1112, ANY_PORT = 0 };
enum { LONGEST = 1024, RING_SIZE = 256, RING_ID_REGISTER = 0x10 };

/* A window is far larger than the FPGA's queues, so the ring must keep up with the network. */
enum { WINDOW = RING_SIZE, BATCH = 64 };

static unsigned char buffers[RING_SIZE][LONGEST];
static custom_ring* ring;
static struct ibv_mr* region;

static void check(bool succeeded, const char* action) {
  if (!succeeded) err(1, "%s", action);
}

/* The step is coprime to 1025, so every length occurs. */
static size_t make_message(uint32_t number, unsigned char* message) {
  const size_t length = (size_t)number * 389 % (LONGEST + 1);
  for (size_t at = 0; at < length; ++at) message[at] = (number >> (at % 3 * 8)) + at;
  return length;
}

static int open_socket(int port, const char* peer_address, int peer_port) {
  const struct sockaddr_in local = {.sin_family = AF_INET, .sin_port = htons(port)};
  const struct sockaddr_in peer = {AF_INET, htons(peer_port), {inet_addr(peer_address)}};
  const int fd = socket(AF_INET, SOCK_DGRAM, 0);
  check(bind(fd, (const struct sockaddr*)&local, sizeof local) == 0, "bind");
  check(connect(fd, (const struct sockaddr*)&peer, sizeof peer) == 0, "connect");
  return fd;
}

static void post(uint64_t index, bool update_credits) {
  struct ibv_sge buffer = {(uintptr_t)buffers[index], LONGEST, region->lkey};
  struct ibv_recv_wr request = {.wr_id = index, .sg_list = &buffer, .num_sge = 1};
  struct ibv_recv_wr* rejected = NULL;
  check(custom_ring_post_recv_attr(ring, &request, &rejected, 1, update_credits) == 0, "post");
}

static void open_ring(uint32_t receives) {
  uuid_t passthrough;
  uuid_parse("38a8ea3c-cf7d-4bfb-abe0-ebe355cc948d", passthrough);
  ikernel* ik = ik_create("eth0", passthrough);
  check(ik != NULL, "ik_create");
  ring = custom_ring_create(ik, RING_SIZE);
  check(ring != NULL, "custom_ring_create");
  region = custom_ring_reg_mr(ring, buffers, sizeof buffers, IBV_ACCESS_LOCAL_WRITE);
  check(region != NULL, "custom_ring_reg_mr");
  for (uint32_t index = 0; index < receives; ++index) post(index, index + 1 == receives);
  check(ik_write(ik, RING_ID_REGISTER, custom_ring_handle(ring)) == 0, "ik_write");
  check(ik_attach(open_socket(DATA_PORT, "192.0.2.2", ANY_PORT), ik, NULL, NULL) == 0, "ik_attach");
  puts("ready");
  fflush(stdout);
}

static bool poll_ring(struct ibv_wc* completion) {
  const int count = custom_ring_poll_cq(ring, 1, completion);
  check(count >= 0, "custom_ring_poll_cq");
  if (count > 0 && completion->status != IBV_WC_SUCCESS) {
    errx(1, "a receive failed: %s", ibv_wc_status_str(completion->status));
  }
  return count > 0;
}

static void receive(uint32_t count) {
  const int acks = open_socket(ANY_PORT, "192.0.2.2", ACK_PORT);
  open_ring(WINDOW);
  for (uint32_t number = 0; number < count;) {
    struct ibv_wc completion;
    if (!poll_ring(&completion)) continue;
    unsigned char expected[LONGEST];
    const size_t length = make_message(number, expected);
    if (completion.byte_len != length || memcmp(buffers[completion.wr_id], expected, length) != 0) {
      errx(1, "message %u is wrong", number);
    }
    const bool acknowledge = ++number % BATCH == 0 || number == count;
    post(completion.wr_id, acknowledge);
    if (acknowledge) check(send(acks, &number, sizeof number, 0) >= 0, "send");
  }
  printf("received %u\n", count);
}

static void starve(uint32_t receives) {
  sigset_t terminate;
  sigemptyset(&terminate);
  sigaddset(&terminate, SIGTERM);
  sigprocmask(SIG_BLOCK, &terminate, NULL);
  open_ring(receives);
  sigwaitinfo(&terminate, NULL);

  uint32_t received = 0;
  for (struct ibv_wc completion; poll_ring(&completion);) ++received;
  printf("received %u\n", received);
}

static void send_all(uint32_t count) {
  const int data = open_socket(ANY_PORT, "192.0.2.1", DATA_PORT);
  const int acks = open_socket(ACK_PORT, "192.0.2.1", ANY_PORT);
  for (uint32_t sent = 0, acknowledged = 0; acknowledged < count;) {
    /* One batch at first: the kernel queues little for a neighbour that it is still resolving. */
    const uint32_t limit = acknowledged == 0 ? BATCH : acknowledged + WINDOW;
    for (; sent < count && sent < limit; ++sent) {
      unsigned char message[LONGEST];
      check(send(data, message, make_message(sent, message), 0) >= 0, "send");
    }
    check(recv(acks, &acknowledged, sizeof acknowledged, 0) >= 0, "recv");
  }
}

int main(int argc, char** argv) {
  const char* mode = argc == 3 ? argv[1] : "";
  void (*run)(uint32_t) = strcmp(mode, "receive") == 0  ? receive
                          : strcmp(mode, "starve") == 0 ? starve
                          : strcmp(mode, "send") == 0   ? send_all
                                                        : NULL;
  if (run == NULL) errx(2, "usage: ring-stream receive|starve|send COUNT");
  run(strtoul(argv[2], NULL, 10));
  return 0;
}
