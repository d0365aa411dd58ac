"""Images that were made elsewhere, in the place of a method."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eitrbf.arrays import shaped_array
from eitrbf.datasets.settings import DataPlan, DataSettings
from eitrbf.errors import InputError
from eitrbf.files import existing_file
from eitrbf.models.method import Method
from eitrbf.readers.data_sets import every_array


@dataclass(eq=False, repr=False, kw_only=True)
class Predictions(Method):
    path: str

    def input_files(self) -> list[Path]:
        return [existing_file(self.path, "model.path")]

    def check(self, data: DataSettings, plan: DataPlan) -> None:
        self.images(plan.tests, len(plan.test_noise), plan.outputs)

    def fit(self, X: object, y: object) -> None:
        raise InputError("predictions cannot be fitted, so they can be no part of another model")

    def images(self, tests: dict[str, int], levels: int, triangles: int) -> dict[str, np.ndarray]:
        """(levels, n, E) for each of the test splits, of n frames each, that the file has images of."""
        (path,) = self.input_files()
        try:
            arrays = every_array(path)
            # The training frames have no levels of noise, and are never scored.
            splits = {name.removesuffix("_images") for name in arrays if name.endswith("_images")} - {"train"}
            if not splits or not splits <= tests.keys():
                wanted = ", ".join(f"{name}_images" for name in tests)
                raise InputError(
                    f"it may hold {wanted}, and needs one of them, but holds {', '.join(arrays)}"
                )
            return {
                name: shaped_array(arrays, f"{name}_images", levels=levels, frames=count, triangles=triangles)
                for name, count in tests.items()
                if name in splits
            }
        except InputError as error:
            raise InputError(f"model.path={self.path}: {error}") from error
