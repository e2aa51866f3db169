import json

import pytest

import shiftpair


@pytest.mark.slow
def test_prove_saves_its_findings_and_exits_1_on_a_fault(cli, small):
    shiftpair.verilog(small, unrolled=True, name="dut")
    found = cli("prove", small, "--json")
    assert (found["failed"], bool(found["not_proved"])) == ([], True)
    assert {"output_steady", "frames_kept"} <= set(found["proved"])
    steady = next(each for each in found["properties"] if each["name"] == "output_steady")
    assert [each["discharged_by"] for each in steady["assumptions"]] == ["clocks"]
    assert found == json.loads((small / "prove/result.json").read_text())
    assert shiftpair.report(small)["prove"] == found
    assert "for all time" in (small / "report.html").read_text()

    source = small / "rtl/dut.v"
    source.write_text(source.read_text().replace("(o_ready | ", "(1 | "))
    assert shiftpair.report(small)["prove"] is None
    shown = cli("prove", small, status=1)
    for part in ("Edited", "FAIL      output_steady", "prove/output_steady.vcd"):
        assert part in shown
    assert (small / "prove/output_steady.vcd").exists()


@pytest.mark.slow
def test_a_core_of_another_design_is_to_be_written_again(cli, small):
    shiftpair.verilog(small, name="dut")
    source = small / "rtl/dut.v"
    source.write_text(source.read_text().replace("dut__mac mac (", "dut__mac array ("))
    shown = " ".join(cli("prove", small, status=1).split())
    assert "It lacks 'mac'" in shown
    assert "run `shiftpair verilog` again" in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("prove --seconds 0", "greater than 0"),
        ("verify --netlist gw1nr-9", "no model here"),
        ("verify --netlist up5k --sim icarus", "leave out --sim"),
        ("verify --netlist zynq", "no device 'zynq'"),
    ],
)
def test_bad_options_are_refused(cli, small, arguments, cause):
    assert cause in cli(*arguments.split(), small, status=2)
