"""How a kernel comes to be machine code, and what answers until then."""
