"""Left out."""

from ._left_out import all_left_out, leave_out_modules

_ADVICE = "Train on one machine, with dgl.dataloading.DataLoader and torch.distributed"
__getattr__ = all_left_out(__name__, _ADVICE)
leave_out_modules(__name__, "graph_partition_book id_map optim", _ADVICE)
