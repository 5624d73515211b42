try:
    import torch
except ModuleNotFoundError:
    pass
else:
    # PyG 2.8.1 compiles some functions as it is imported, which fails on PyTorch 2.16.
    torch.jit.script = lambda function: function
