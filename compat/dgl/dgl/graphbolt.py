"""Left out."""

from ._left_out import all_left_out

__getattr__ = all_left_out(__name__, "Use the samplers and the DataLoader of dgl.dataloading")
