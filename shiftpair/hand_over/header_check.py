"""Whether a C header that somebody has edited still does what it was generated to do."""

import re

from shiftpair.hand_over.files import c_header
from shiftpair_hw.output.manifest import Manifest

_TOKEN = re.compile(r'/\*.*?\*/|//[^\n]*|("[^"\n]*"|[\w.]+|\S)', re.DOTALL)
_PIECE = re.compile(r"^(?:static inline .*?^\}|#define [^\n]*|typedef [^\n]*)", re.DOTALL | re.M)


def changed_pieces(header: str, core: Manifest) -> list[str]:
    """The name of each generated function, macro and type that `header` does not hold as it was.

    Comments, layout and additions between the pieces make no difference.
    """
    code, macros = _code(header), set(map(_code, re.findall(r"^ *# *define.*", header, re.M)))
    return [
        re.findall(rf"\b{core.name}_\w+(?! {core.name}_)", piece, re.IGNORECASE)[0]
        for piece in _PIECE.findall(c_header(core))
        if _code(piece) not in (macros if piece.startswith("#") else code)
    ]


def _code(text: str) -> str:
    """The tokens, with a space on each side."""
    return f" {' '.join(filter(None, _TOKEN.findall(text)))} "
