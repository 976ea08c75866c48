"""A location on the command line, and the format that it stands for."""

from __future__ import annotations

from typing import Any

from sparkgraph.adapters import locations
from sparkgraph.jobs.keywords import Call
from sparkgraph.jobs.user_code import load_format


class Place(Call):
    """The pending construction of the input or output format for one location."""

    def __init__(self, role: str, location: str, name: str | None) -> None:
        reference, self.location = locations.choose(role, location, name)
        super().__init__(role, load_format(reference, role), leading=1)

    def build(self) -> Any:
        self.require_complete(self.function.__name__)
        return self(locations.first_argument(self.function, self.location))
