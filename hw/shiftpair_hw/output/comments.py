"""What the Verilog says of each module and port. It follows from the components themselves."""

import inspect
import textwrap

from amaranth.lib import stream, wiring

from shiftpair_hw.bus import BUSES

_STREAMS = {"s_axis": "a sample", "m_axis": "a result", "load": "the weight image"}
PORT_MEANINGS = {
    "clk": "The one clock",
    "rst": "Synchronous reset, active high",
    "aresetn": "Synchronous reset, active low",
    "loaded": "The core holds a whole weight image",
    "has_room": "A beat that comes now is kept",
    "overrun": "A beat was lost, and no result has said so yet",
    **{f"flash_{pin}": "To the flash's pin" for pin in ("cs_n", "sck", "mosi", "miso")},
    "stop": "Give the reading up",
    "done": "The reading is over",
    "irq": "High while a status bit is set whose interrupt is enabled",
    **{name: meaning for port in BUSES.values() for name, (_, meaning) in port.pins.items()},
    **{f"{name}_tdata": f"A beat of {what}" for name, what in _STREAMS.items()},
    **{f"{name}_tvalid": "The sender offers it" for name in _STREAMS},
    **{f"{name}_tready": "The receiver can take it" for name in _STREAMS},
    **{f"{name}_tlast": "It is the last of its frame" for name in _STREAMS},
}
_LIBRARY = (
    "A part from Amaranth's library, as its instance in the module above names it.\n\n"
    "Protocol: plain signals, sampled on the rising edge of clk.\n\nLatency: 1 cycle."
)


def module_comment(name: str, component: wiring.Component | None) -> str:
    """A component's `latency` is a number of cycles, or else its `delay` says it in words."""
    text = _LIBRARY
    if component:
        cycles = getattr(component, "latency", None)
        delay = getattr(component, "delay", None) or f"{cycles} cycle{'s' * (cycles != 1)}"
        what = getattr(component, "summary", None) or inspect.getdoc(component)
        text = f"{what}\n\nProtocol: {_protocol(component)}"
        text += f"\n\nLatency: {delay}." * bool(cycles is not None or hasattr(component, "delay"))
    paragraphs = f"{name.replace('.', '_')}: {text}".replace("±", "+/-").split("\n\n")
    lines = (textwrap.wrap(each, 97, break_on_hyphens=False) for each in paragraphs)
    return "//\n".join("".join(f"// {line}\n" for line in each) for each in lines)


def _protocol(component: wiring.Component) -> str:
    if own := getattr(component, "protocol", None):
        return f"{own}."
    kinds: dict[str, list[str]] = {}
    for name, member in component.signature.members.items():
        signature = member.signature if member.is_signature else None
        if isinstance(signature, stream.Signature):
            rule = "each cycle with valid high" if signature.always_ready else "valid and ready"
            kinds.setdefault(rule, []).append(f"`{name}`")
    rules = [f"On {', '.join(names)}, an item moves on {rule}." for rule, names in kinds.items()]
    return " ".join(["all ports are sampled on the rising edge of clk.", *rules])
