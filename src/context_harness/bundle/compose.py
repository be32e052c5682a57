# SHIM
from typing import Any

Material = Any
