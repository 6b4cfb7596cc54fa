// What travels with a request through the coap ikernel.
package coap_request_pkg;

  // Counts the owners of an instance, so that a new one gets nothing that came for the last.
  typedef logic [15:0] epoch_t;

  typedef struct packed {
    epoch_t epoch;
    ikernel_pkg::meta_t meta;
  } request_t;

  // The verifier gives one of the first five.
  typedef enum logic [2:0] {
    PASSED,
    MALFORMED,
    WRONG_ALGORITHM,
    FORGED,
    EXPIRED,
    MAY_NOT_SEND,
    TOO_LONG_FOR_RING,
    OWNER_LEFT
  } verdict_e;

  typedef struct packed {
    verdict_e verdict;
    logic [7:0] inner_blocks;
    request_t request;
  } verified_t;

endpackage
