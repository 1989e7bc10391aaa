"""Derives the light distribution from the full project, so that the two cannot drift apart."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent
FULL = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        project = FULL["project"]
        shared = ("license", "requires-python", "keywords", "classifiers", "scripts")
        heavy = [
            line for line in project["dependencies"] if Requirement(line).name in self.config["leave-out"]
        ]
        metadata.update({field: project[field] for field in shared})
        metadata["dependencies"] = [line for line in project["dependencies"] if line not in heavy]
        metadata["optional-dependencies"] = {"full": heavy} | {
            name: project["optional-dependencies"][name] for name in ("peers", "ray")
        }


class Files(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        wheel = FULL["tool"]["hatch"]["build"]["targets"]["wheel"]
        places = {name: name for name in wheel["packages"]} | wheel["force-include"]
        build_data["force_include"] |= {str(ROOT / source): target for source, target in places.items()}
        build_data["extra_metadata"] |= {str(ROOT / name): name for name in FULL["project"]["license-files"]}
