"""Programs as PyTorch operators. Only this package imports PyTorch."""

try:
    from torch.compiler import nonstrict_trace as _nonstrict_trace  # noqa: F401
except ImportError as error:
    raise ImportError("tilestitch.torch needs a recent PyTorch: pip install 'tilestitch[torch]'") from error

from ._operator import Operator, operator

__all__ = ["Operator", "operator"]
