"""Users' words in C."""

import re


def c_string(text: str) -> str:
    """A literal of the UTF-8 bytes, which no source encoding, trigraph or comment can change."""
    # Three octal digits end an escape. A hexadecimal one would swallow the letters after it.
    escaped = re.sub(
        rb"[^\w .,:;=+()<>%-]",
        lambda byte: b"\\%03o" % byte[0][0],
        text.encode("utf-8", "surrogateescape"),
    )
    return f'"{escaped.decode()}"'
