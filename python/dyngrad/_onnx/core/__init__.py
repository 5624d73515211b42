"""Symbolic arrays over a core set of ONNX's operators, each of which has its gradient."""

from .checks import *  # noqa: F403
from .differentiation import *  # noqa: F403
from .functions import *  # noqa: F403
from .loops import *  # noqa: F403
from .reductions import *  # noqa: F403
from .shapes import *  # noqa: F403
from .values import *  # noqa: F403
