// Opens, uses and closes many rdma_cm connections. Every tenth ends by its client being killed.
//
//   cm-churn COUNT [SERVER]

#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kPerProcess = 10;

void check(bool succeeded, const char* step) {
  if (succeeded) return;
  std::perror(step);
  std::exit(1);
}

rdma_cm_id* create_endpoint(const char* server) {
  const rdma_addrinfo hints{.ai_flags = server != nullptr ? 0 : RAI_PASSIVE,
                            .ai_port_space = RDMA_PS_TCP};
  rdma_addrinfo* address = nullptr;
  check(rdma_getaddrinfo(server, "7471", &hints, &address) == 0, "rdma_getaddrinfo");
  ibv_qp_init_attr attributes{.cap = {2, 2, 1, 1}, .sq_sig_all = 1};
  rdma_cm_id* id = nullptr;
  check(rdma_create_ep(&id, address, nullptr, &attributes) == 0, "rdma_create_ep");
  rdma_freeaddrinfo(address);
  return id;
}

// An endpoint that expects one number.
class Endpoint {
 public:
  explicit Endpoint(rdma_cm_id* id) : id_(id), region_(rdma_reg_msgs(id, this, sizeof *this)) {
    check(region_ != nullptr && rdma_post_recv(id, nullptr, &in_, sizeof in_, region_) == 0,
          "rdma_post_recv");
  }
  Endpoint(const Endpoint&) = delete;
  ~Endpoint() {
    rdma_dereg_mr(region_);
    rdma_destroy_ep(id_);
  }

  void post(int number) {
    out_ = number;
    check(rdma_post_send(id_, nullptr, &out_, sizeof out_, region_, 0) == 0, "rdma_post_send");
  }

  int receive() {
    ibv_wc completion{};
    check(rdma_get_recv_comp(id_, &completion) == 1 && completion.status == IBV_WC_SUCCESS,
          "rdma_get_recv_comp");
    return in_;
  }

 private:
  rdma_cm_id* id_;
  ibv_mr* region_;
  int in_ = 0;
  int out_ = 0;
};

void serve(int count) {
  rdma_cm_id* listener = create_endpoint(nullptr);
  check(rdma_listen(listener, 0) == 0, "rdma_listen");
  for (int served = 0; served < count; ++served) {
    rdma_cm_id* id = nullptr;
    check(rdma_get_request(listener, &id) == 0, "rdma_get_request");
    Endpoint endpoint(id);
    check(rdma_accept(id, nullptr) == 0, "rdma_accept");
    endpoint.post(-endpoint.receive());
    rdma_cm_event* event = nullptr;
    check(rdma_get_cm_event(id->channel, &event) == 0 && event->event == RDMA_CM_EVENT_DISCONNECTED,
          "waiting for the disconnect");
    rdma_ack_cm_event(event);
  }
  std::printf("%d disconnects\n", count);
}

void call_until_killed(const char* server, int first) {
  for (int number = first;; ++number) {
    rdma_cm_id* id = create_endpoint(server);
    Endpoint endpoint(id);
    check(rdma_connect(id, nullptr) == 0, "rdma_connect");
    endpoint.post(number);
    check(endpoint.receive() == -number, "the answer");
    if (number % kPerProcess == 0) {
      endpoint.post(number);  // the server has no receive for it, so it is still under way
      std::raise(SIGKILL);
    }
    check(rdma_disconnect(id) == 0, "rdma_disconnect");
  }
}

void call(const char* server, int count) {
  for (int first = 1; first <= count; first += kPerProcess) {
    if (::fork() == 0) call_until_killed(server, first);
    int status = 0;
    check(::wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, "a client");
  }
}

}  // namespace

int main(int argc, char** argv) {
  check(argc == 2 || argc == 3, "usage: cm-churn COUNT [SERVER]");
  const int count = std::atoi(argv[1]);
  argc == 2 ? serve(count) : call(argv[2], count);
}
