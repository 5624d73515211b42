"""Graphs made from graphs or from points. The argument is left as it is, unless a transform says otherwise."""

import sys as _sys

from .blocks import *
from .edges import *
from .features import *
from .module import *
from .paths import *
from .points import *

functional = _sys.modules[f"{__name__}.functional"] = _sys.modules[__name__]
