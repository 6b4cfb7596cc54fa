package round_robin_pkg;

  // The first of eight requests at or after `start`, going round.
  function automatic logic [2:0] next_request(logic [7:0] requests, logic [2:0] start);
    logic [7:0] rotated = 8'({requests, requests} >> start);
    logic [7:0] lowest = rotated & -rotated;
    return start + {|(lowest & 8'hf0), |(lowest & 8'hcc), |(lowest & 8'haa)};
  endfunction

endpackage
