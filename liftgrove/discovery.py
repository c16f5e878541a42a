"""Finding a package's modules, so that adding one needs no list to be edited."""

import importlib
import pkgutil
from types import ModuleType


def modules_of(package: str) -> list[ModuleType]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    names = sorted(module.name for module in found if not module.name.startswith("_"))
    return [importlib.import_module(f"{package}.{name}") for name in names]
