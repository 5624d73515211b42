"""Left out."""

from ._left_out import all_left_out

__getattr__ = all_left_out(__name__, "Train on one machine, with dgl.dataloading.DataLoader and torch.distributed")
