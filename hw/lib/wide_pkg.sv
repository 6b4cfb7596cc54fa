// Arithmetic on 64-bit counts.
package wide_pkg;

  // The halves are added side by side, so the carry chain is half as long as that of `+`.
  function automatic logic [63:0] add(logic [63:0] count, logic [31:0] amount);
    logic carries = amount > ~count[31:0];
    return {carries ? count[63:32] + 1'b1 : count[63:32], count[31:0] + amount};
  endfunction

endpackage
