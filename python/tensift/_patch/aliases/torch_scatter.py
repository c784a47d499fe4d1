"""With this folder on `sys.path`, `import torch_scatter` gives tensift's, submodules and all."""

import sys

import tensift.torch_scatter

# An import returns whatever `sys.modules` then holds, and so not this file.
for _name, _module in sys.modules.copy().items():
    if _name.startswith(tensift.torch_scatter.__name__):
        sys.modules[_name.removeprefix("tensift.")] = _module
