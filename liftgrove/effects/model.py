"""The model that a version serves."""

from dataclasses import dataclass

from liftgrove.arrays import Floats
from liftgrove.experiment import Feature


@dataclass(frozen=True)
class EffectModel:
    columns: tuple[Feature, ...]
    arms: tuple[str, ...]
    degrees_of_freedom: int

    def predict(self, values: Floats) -> tuple[Floats, Floats]:
        """Effects and standard errors, each (units, treated arms), for `Features.values`."""
        raise NotImplementedError
