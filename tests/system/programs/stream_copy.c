// Plain TCP, for librspreload. The client closes as soon as it has written, so the last data and
// the disconnection reach the server together.
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

enum { kStreams = 20, kBlocks = 8, kBlockBytes = 65536 };

static char block[kBlockBytes];

static int send_streams(const struct sockaddr_in* server) {
  for (int count = 0; count < kStreams; ++count) {
    const int stream = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(stream, (const struct sockaddr*)server, sizeof *server) != 0) return 1;
    for (int index = 0; index < kBlocks; ++index) {
      if (write(stream, block, sizeof block) != sizeof block) return 1;
    }
    shutdown(stream, SHUT_WR);
    close(stream);
  }
  return 0;
}

static int receive_streams(const struct sockaddr_in* own) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (const struct sockaddr*)own, sizeof *own) != 0 || listen(listener, 1) != 0) {
    return 1;
  }
  int whole = 0;
  for (int count = 0; count < kStreams; ++count) {
    const int stream = accept(listener, NULL, NULL);
    long total = 0;
    for (long size = 0; (size = read(stream, block, sizeof block)) > 0;) total += size;
    whole += total == (long)kBlocks * kBlockBytes;
    close(stream);
  }
  printf("%d whole streams\n", whole);
  return 0;
}

int main(int argc, char** argv) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(5000)};
  if (argc == 1) return receive_streams(&address);
  inet_pton(AF_INET, argv[1], &address.sin_addr);
  return send_streams(&address);
}
