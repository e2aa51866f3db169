// An iCEBreaker from power-on: the design, its flash, and an I2S microphone that plays sound.hex.
module board(input wire clk);
  wire cs_n, sck, mosi, miso, i2s_sck, i2s_ws, led;
  wire [3:0] digit;
  reg i2s_sd = 0;
  listener listener(
    .clk(clk), .unlocked(1'b0), .led(led), .i2s_sck(i2s_sck), .i2s_ws(i2s_ws), .i2s_sd(i2s_sd),
    .flash_cs_n(cs_n), .flash_sck(sck), .flash_mosi(mosi), .flash_miso(miso),
    .digit0(digit[0]), .digit1(digit[1]), .digit2(digit[2]), .digit3(digit[3]));
  spiflash flash(.csb(cs_n), .clk(sck), .io0(mosi), .io1(miso), .io2(), .io3());

  // The left word starts one clock after WS falls. Data changes as the clock falls.
  reg [15:0] sound [0:`INSTANTS - 1];
  initial $readmemh("sound.hex", sound);
  reg [31:0] word = 0;
  reg ws = 1, ws_before = 1;
  integer instant = 0;
  always @(posedge i2s_sck) {ws_before, ws} <= {ws, i2s_ws};
  always @(negedge i2s_sck)
    if (ws_before && !ws) begin
      if (instant == `INSTANTS) begin
        $display("shows %0d", digit);
        $finish;
      end
      {i2s_sd, word} <= {sound[instant], 17'd0};
      instant <= instant + 1;
    end else
      {i2s_sd, word} <= {word, 1'b0};
endmodule
