"""Gives a PyTorch model the first weights of its pair."""

import harness
import torch


@torch.no_grad()
def assign(model: torch.nn.Module, weights: harness.Weights) -> None:
    for name, values in weights.items():
        owner, _, attribute = name.replace("/", ".").rpartition(".")
        module = model.get_submodule(owner)
        # PyTorch's Linear keeps its weight the other way round.
        getattr(module, attribute).copy_(torch.from_numpy(values.T if isinstance(module, torch.nn.Linear) else values))
