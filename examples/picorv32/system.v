// PicoRV32 with its multiplier on, 64 KiB of RAM, and the core at 0x8000_0000.
// A word written to 0x1000_0000 is printed. Define AXI for AXI-Lite; otherwise the bus is Wishbone.
module system(input wire clk);
  reg [3:0] age = 0;
  wire rst = !age[3], trap;
  always @(posedge clk) age <= age + rst;
  always @(posedge clk) if (!rst && trap) $finish;

  // All but the core answers in a cycle.
  wire [31:0] address, written;
  wire [3:0] strobes;
  wire asked, to_core = address[31];
  reg [31:0] ram [0:16383], word;
  reg answered = 0;
  initial $readmemh("firmware.hex", ram);
  integer n;
  always @(posedge clk) begin
    answered <= asked && !to_core && !answered;
    word <= ram[address[15:2]];
    if (asked && !to_core && !answered) begin
      if (address[28]) $display("%0d", written);
      else for (n = 0; n < 4; n = n + 1) if (strobes[n]) ram[address[15:2]][8 * n +: 8] <= written[8 * n +: 8];
    end
  end

`ifdef AXI
  wire awvalid, wvalid, arvalid, bready, rready, awready, wready, arready, bvalid, rvalid;
  wire [31:0] rdata;
  assign asked = awvalid || arvalid;
  picorv32_axi #(.ENABLE_FAST_MUL(1), .BARREL_SHIFTER(1), .STACKADDR(65536)) cpu(
    .clk(clk), .resetn(!rst), .trap(trap), .irq(0), .pcpi_wr(0), .pcpi_rd(0), .pcpi_wait(0), .pcpi_ready(0),
    .mem_axi_awvalid(awvalid), .mem_axi_awready(to_core ? awready : !answered), .mem_axi_awaddr(address),
    .mem_axi_wvalid(wvalid), .mem_axi_wready(to_core ? wready : !answered), .mem_axi_wdata(written), .mem_axi_wstrb(strobes),
    .mem_axi_bvalid(bvalid || answered && strobes != 0), .mem_axi_bready(bready),
    .mem_axi_arvalid(arvalid), .mem_axi_arready(to_core ? arready : !answered),
    .mem_axi_rvalid(rvalid || answered && strobes == 0), .mem_axi_rready(rready), .mem_axi_rdata(to_core ? rdata : word));
  shiftpair_core core(
    .clk(clk), .rst(rst),
    .s_axi_awvalid(awvalid && to_core), .s_axi_awready(awready), .s_axi_awaddr(address[4:0]),
    .s_axi_wvalid(wvalid && to_core), .s_axi_wready(wready), .s_axi_wdata(written), .s_axi_wstrb(strobes),
    .s_axi_bvalid(bvalid), .s_axi_bready(bready),
    .s_axi_arvalid(arvalid && to_core), .s_axi_arready(arready), .s_axi_araddr(address[4:0]),
    .s_axi_rvalid(rvalid), .s_axi_rready(rready), .s_axi_rdata(rdata));
`else
  wire cyc, we, ack;
  wire [31:0] given;
  picorv32_wb #(.ENABLE_FAST_MUL(1), .BARREL_SHIFTER(1), .STACKADDR(65536)) cpu(
    .wb_clk_i(clk), .wb_rst_i(rst), .trap(trap), .irq(0), .pcpi_wr(0), .pcpi_rd(0), .pcpi_wait(0), .pcpi_ready(0),
    .wbm_adr_o(address), .wbm_dat_o(written), .wbm_dat_i(to_core ? given : word), .wbm_we_o(we), .wbm_sel_o(strobes),
    .wbm_stb_o(asked), .wbm_cyc_o(cyc), .wbm_ack_i(ack || answered));
  shiftpair_core core(
    .clk(clk), .rst(rst), .wb_adr_i(address[4:0]), .wb_dat_i(written), .wb_dat_o(given), .wb_we_i(we),
    .wb_sel_i(strobes), .wb_stb_i(asked && to_core), .wb_cyc_i(cyc), .wb_ack_o(ack));
`endif
endmodule
