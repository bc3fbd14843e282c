"""Tables of data: from frames and files to integer codes, with a report on every column."""

from pgm_widgets.io.data.dataset import ColumnReport, Dataset
from pgm_widgets.io.data.frames import read_frame
from pgm_widgets.io.data.reader import read_data

__all__ = ["ColumnReport", "Dataset", "read_data", "read_frame"]
