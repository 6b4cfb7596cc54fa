// The registers that say what this card is.
module card_identity
  import regs_pkg::*;
  import bus_pkg::*;
(
    input logic clk_i,

    // Register bus
    /* verilator lint_off UNUSEDSIGNAL */  // writes have no effect
    input  bus_request_t  bus_i,
    /* verilator lint_on UNUSEDSIGNAL */
    output bus_response_t bus_o
);
  localparam card_capability_t CAPABILITY = '{
      signature: 16'(CARD_SIGNATURE),
      revision: 1,
      classes: 4'(CARD_CLASSES),
      slots: 4'(CARD_SLOTS)
  };

  always_ff @(posedge clk_i) begin
    bus_o <= '0;
    if (bus_i.valid) begin
      case (bus_i.address)
        CARD_FLOW_TABLE_SIZE: bus_o <= answer(CARD_FLOWS);
        CARD_CAPABILITY: bus_o <= answer(CAPABILITY);
        CARD_SHELL_VERSION: bus_o <= answer(CARD_VERSION);
        CARD_VENDOR_ID: bus_o <= answer(CARD_VENDOR);
        CARD_PRODUCT_ID: bus_o <= answer(CARD_PRODUCT);
        default: ;
      endcase
    end
  end
endmodule
