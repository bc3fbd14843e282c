"""GeNIe's and SMILE's XDSL.

In a table the first parent runs slowest and the node's own state fastest. Identifiers hold only
letters, digits and underscores, and parents come before children, so what those two rules would
lose is written in properties whose names start with "pgm_".
"""

from pgm_widgets.io.formats.xdsl.reader import read
from pgm_widgets.io.formats.xdsl.writer import write

__all__ = ["read", "write"]
