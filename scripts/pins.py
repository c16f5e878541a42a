"""Print the installed version of everything that Liftgrove and its tests depend on."""

import tomllib
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def collect(requirements: list[str], extra: str, found: set[tuple[str, str]]) -> None:
    for needed in map(Requirement, requirements):
        if needed.marker and not needed.marker.evaluate({"extra": extra}):
            continue
        name = canonicalize_name(needed.name)
        for its_extra in ("", *needed.extras):
            if (name, its_extra) not in found:
                found.add((name, its_extra))
                collect(distribution(name).requires or [], its_extra, found)


if __name__ == "__main__":
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    found: set[tuple[str, str]] = set()
    collect(project["dependencies"] + project["optional-dependencies"]["dev"], "", found)
    print("# The versions that are tested. `make pins` rewrites this file.")
    for name in sorted({name for name, _ in found}):
        print(f"{name}=={distribution(name).version}")
