"""Left out."""

from ._left_out import all_left_out

__getattr__ = all_left_out(__name__, "Use torch.sparse, which g.adj_external() gives, or update_all and dgl.ops")
