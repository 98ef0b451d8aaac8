"""River forecasts and return-period flood alerts.

Each function runs one of floodcast's commands inside this process. Keyword arguments are that command's options:
`flow_unit="cfs"` is `--flow-unit cfs`, and `no_assimilation=True` is `--no-assimilation`.
"""

from ._listener import FloodcastWarning
from ._native import __version__
from ._project import Backtest, Evaluation, Project
from ._standalone import delineate, frequency, simulate

__all__ = [
    "Backtest",
    "Evaluation",
    "FloodcastWarning",
    "Project",
    "__version__",
    "delineate",
    "frequency",
    "simulate",
]
