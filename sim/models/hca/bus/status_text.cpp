#include "sim/models/hca/bus/status_text.h"

namespace nicasim::hca {

StatusText explain(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_LOC_LEN_ERR:
      return {"local_length", "the length does not fit the buffer, the MTU or the operation"};
    case IBV_WC_LOC_PROT_ERR:
      return {"local_protection", "a buffer is unmapped, or its lkey does not allow the access"};
    case IBV_WC_LOC_ACCESS_ERR:
      return {"local_access", "the peer may not use the memory that it named"};
    case IBV_WC_MW_BIND_ERR:
      return {"window_bind", "the window's state, or the region's range or rights, forbid it"};
    case IBV_WC_BAD_RESP_ERR:
      return {"bad_response", "the response does not fit the request; do the path MTUs agree?"};
    case IBV_WC_REM_INV_REQ_ERR:
      return {"remote_invalid_request",
              "the peer found it invalid, or its queue pair does not allow the operation"};
    case IBV_WC_REM_ACCESS_ERR:
      return {"remote_access", "the peer refused the rkey, the range or the kind of access"};
    case IBV_WC_REM_OP_ERR:
      return {"remote_operation", "the peer could not carry it out"};
    case IBV_WC_RETRY_EXC_ERR:
      return {"retries_exceeded",
              "the peer did not acknowledge it within retry_cnt retries: its queue pair may be "
              "destroyed or not ready, or the network may have lost the packets"};
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return {"rnr_retries_exceeded", "the peer posted no receive within rnr_retry retries"};
    default:
      return {"local_operation", "the work request is not valid on this queue pair"};
  }
}

}  // namespace nicasim::hca
