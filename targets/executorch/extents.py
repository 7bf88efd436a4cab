"""Exports a module for more sizes than those of its example."""

from typing import Any

import torch


def export_with_open_extents(model: Any) -> Any:
    """Memory is planned ahead, so each extent needs a bound. torch takes an example's extents of 0 and 1 for fixed."""
    shapes = tuple(
        {axis: torch.export.Dim.AUTO(min=0, max=extent + 1) for axis, extent in enumerate(each.shape) if extent > 1}
        for each in model.fed
    )
    return torch.export.export(model, model.fed, dynamic_shapes=(shapes,) if shapes else None)
