import json

import pytest

import shiftpair


def test_prove_saves_its_findings_and_exits_1_on_a_fault(cli, small):
    shiftpair.verilog(small, unrolled=True, name="dut")
    found = cli("prove", small, "--json")
    assert (found["failed"], bool(found["not_proved"])) == ([], True)
    assert {"output_steady", "frames_kept"} <= set(found["proved"])
    assert found == json.loads((small / "prove/result.json").read_text())
    assert shiftpair.report(small)["prove"] == found
    assert "for all time" in (small / "report.html").read_text()

    source = small / "rtl/dut.v"
    source.write_text(source.read_text().replace("= o_ready | ", "= 1 | "))
    assert shiftpair.report(small)["prove"] is None
    shown = cli("prove", small, status=1)
    for part in ("Edited", "FAIL      output_steady", "prove/output_steady.vcd"):
        assert part in shown
    assert (small / "prove/output_steady.vcd").exists()


def test_a_core_of_an_earlier_design_is_not_said_to_be_wrong(cli, small):
    shiftpair.verilog(small, unrolled=True, name="dut")
    source = small / "rtl/dut.v"
    source.write_text(source.read_text().replace("advance", "moving"))
    ledger = json.loads((small / "shiftpair.json").read_text())
    record = ledger["steps"]["verilog"]
    record |= {"shiftpair": "0.1.0", "outputs": dict.fromkeys(record["outputs"], "0")}
    (small / "shiftpair.json").write_text(json.dumps(ledger))
    assert "Run: shiftpair verilog" in cli("prove", small, status=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("prove --seconds 0", "over 0"),
        ("verify --netlist xc7", "no open model"),
        ("verify --netlist up5k --sim icarus", "leave out --sim"),
        ("verify --netlist zynq", "no device 'zynq'"),
    ],
)
def test_bad_options_are_refused(cli, small, arguments, cause):
    assert cause in cli(*arguments.split(), small, status=2)
