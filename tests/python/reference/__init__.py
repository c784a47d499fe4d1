"""The operators in plain Python and NumPy, with tensift's names and arguments. Slow, but evident.

They take well-formed arguments, and raise only the errors that depend on the data.
"""

from .dedupe import *  # noqa: F403
from .move import *  # noqa: F403
from .segment import *  # noqa: F403
from .select import *  # noqa: F403
from .sorts import *  # noqa: F403
