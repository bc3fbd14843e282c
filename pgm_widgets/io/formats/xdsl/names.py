"""What pgm_widgets adds to an XDSL file, so as to read back the model that it wrote."""

# Properties of a node, each followed by the identifier that stands for the real name.
REAL_NAME = "pgm_name_"
REAL_STATE = "pgm_state_"
# A property of the network: the identifiers in declared order.
ORDER = "pgm_order"
# The author of a file whose positions are stand-ins. GeNIe replaces it on saving.
UNPLACED = "pgm_widgets, without positions"
