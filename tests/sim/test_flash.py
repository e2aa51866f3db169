"""A loadable core boots from PicoSoC's model of a flash, which starts in deep power-down."""

from importlib.resources import files

import pytest

from shiftpair_sim.simulators.icarus import run_plain
from tests.support.files import dut_in
from tests.support.models import random_model

OFFSET = 0x30000
BENCH = """
module tb;
  reg clk = 0, rst = 1, answered = 0;
  always #5 clk = !clk;
  wire cs_n, sck, mosi, miso, valid, ready, last, loaded, done, result;
  wire [7:0] data;
  c_flash reader(.clk(clk), .rst(rst), .flash_cs_n(cs_n), .flash_sck(sck), .flash_mosi(mosi),
    .flash_miso(miso), .load_tdata(data), .load_tvalid(valid), .load_tready(ready),
    .load_tlast(last), .stop(1'b0), .done(done));
  spiflash flash(.csb(cs_n), .clk(sck), .io0(mosi), .io1(miso));
  c core(.clk(clk), .rst(rst), .load_tdata(data), .load_tvalid(valid), .load_tready(ready),
    .load_tlast(last), .loaded(loaded), .s_axis_tdata(32'd0), .s_axis_tvalid(1'b1),
    .s_axis_tlast(1'b1), .m_axis_tready(1'b1), .m_axis_tvalid(result));
  always @(posedge clk) if (result) answered <= 1;
  initial begin
    #40 rst = 0;
    #400000 $display("done %b loaded %b answered %b", done, loaded, answered);
    $finish;
  end
endmodule
"""


@pytest.mark.slow
@pytest.mark.parametrize("damage", [0, 1], ids=["sound", "a wrong bit"])
def test_only_a_sound_image_is_loaded_and_gives_results(tmp_path, damage):
    options = {"name": "c", "lanes": 2, "loadable": True, "flash_offset": OFFSET}
    image = bytearray(dut_in(tmp_path, random_model(inputs=2, hidden=[3]), **options).image)
    image[9] ^= damage
    model = (files("pythondata_cpu_picorv32") / "verilog/picosoc/spiflash.v").read_text()
    # The model's 16 MB take long to set up.
    (tmp_path / "flash.v").write_text(model.replace("16*1024*1024", "256*1024"))
    (tmp_path / "firmware.hex").write_text(f"@{OFFSET:x}\n{image.hex(' ')}\n")
    (tmp_path / "tb.v").write_text("`timescale 1ns / 1ps" + BENCH)
    said = run_plain(["tb.v", "c.v", "c_flash.v", "flash.v"], "tb", tmp_path)
    assert f"done 1 loaded {1 - damage} answered {1 - damage}" in said
