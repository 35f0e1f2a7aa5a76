"""Print the lowest version that pyproject.toml allows of everything that users install."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = [project["optional-dependencies"][name] for name in ("dask", "excel", "parquet")]
for requirement in (x for listed in (project["dependencies"], *extras) for x in listed):
    name, _, version = requirement.partition(">=")
    print(f"{name.partition('[')[0]}=={version}")
