package round_robin_pkg;

  // The first of eight requests at or after `start`, going round.
  function automatic logic [2:0] next_request(logic [7:0] requests, logic [2:0] start);
    logic [7:0] ahead = requests & (8'hff << start);
    logic [7:0] pool = ahead != '0 ? ahead : requests;
    if (pool[3:0] != '0) next_request = pool[0] ? 0 : pool[1] ? 1 : pool[2] ? 2 : 3;
    else next_request = pool[4] ? 4 : pool[5] ? 5 : pool[6] ? 6 : pool[7] ? 7 : start;
  endfunction

endpackage
