"""Groups that merge, for kernels. Each member points towards its group's leader."""

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.jit import innermost


@innermost
def leader_of(pointers: Ints, member: int) -> int:
    """The member that points to itself. The way there is halved, for the next search."""
    while pointers[member] != member:
        pointers[member] = pointers[pointers[member]]
        member = pointers[member]
    return member
