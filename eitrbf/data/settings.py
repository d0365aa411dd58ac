"""What shapes a data set. `conf/data/` holds the values and says what they mean."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator


class Strict(BaseModel):
    """Settings that refuse unknown names, NaN and later changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the lower end must come first")
    return pair


Positive = Annotated[float, Field(ge=1e-6, le=1e6, strict=True)]
Range = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]
Size = Annotated[int, Field(ge=2, le=100_000_000, strict=True)]
Rings = Annotated[int, Field(ge=2, le=250, strict=True)]
Shape = Literal["circle", "ellipse", "polygon"]
Shift = Literal["ellipses", "polygons", "resistive", "contact", "displaced", "fine"]


class Setup(Strict):
    """The body, its electrodes and the protocol. The defaults are the paper's."""

    outline: Literal["disc", "thorax"] = "disc"
    electrodes: int = Field(16, ge=6, le=64)
    electrode_width: Positive = 3.75
    contact_impedance: Positive = 0.01
    current: Positive = 0.01
    drive_skip: int = Field(0, ge=0)
    sense_skip: int = Field(0, ge=0)
    rotating: bool = False
    rings: Rings = 24
    image_rings: Rings = 12

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if max(self.drive_skip, self.sense_skip) > self.electrodes - 2:
            raise ValueError(f"with {self.electrodes} electrodes a skip can be {self.electrodes - 2} at most")
        if self.electrode_width * self.electrodes >= 360:
            raise ValueError(f"{self.electrodes} electrodes of {self.electrode_width}° would touch")
        if 2 * self.rings < self.electrodes:
            raise ValueError(f"{self.electrodes} electrodes need {(self.electrodes + 1) // 2} rings or more")
        for name in ("electrodes", "electrode_width", "rings", "image_rings"):
            if self.outline == "thorax" and getattr(self, name) != Setup.model_fields[name].default:
                raise ValueError(f"the thorax has a fixed mesh with 16 electrodes, so {name} cannot be set")
        return self

    def setup_fields(self) -> dict[str, Any]:
        """What `Setup(**fields)` takes, also when called on a subclass."""
        return self.model_dump(include=set(Setup.model_fields))


class SimulatedData(Setup):
    """A set-up, its phantoms and the sizes of the splits."""

    kind: Literal["simulated"] = "simulated"
    name: str = "paper"
    shapes: tuple[Shape, ...] = Field(("circle",), min_length=1)
    radius: Range = (0.1, 0.25)
    conductivity: Range = (10.0, 20.0)
    resistive: float = Field(0.0, ge=0, le=1)
    train: Size = 8000
    test: Size = 2000
    triple: Size = 1000
    shifted: tuple[Shift, ...] = ()
    shifted_size: Size = 500

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.radius[1] > 0.35:
            raise ValueError("three inclusions fit in the body only if the radius is 0.35 or less")
        if self.outline == "thorax" and "displaced" in self.shifted:
            raise ValueError("the thorax has a fixed mesh, so its electrodes cannot be displaced")
        return self

    @property
    def sizes(self) -> dict[str, int]:
        """Phantoms in each split."""
        shifted: dict[str, int] = dict.fromkeys(self.shifted, self.shifted_size)
        return {"train": self.train, "test": self.test, "triple": self.triple} | shifted

    @property
    def values(self) -> int:
        """In a frame, at most."""
        return self.electrodes * (self.electrodes - 3)

    @property
    def outputs(self) -> int:
        """Triangles in an image, at most."""
        return 4 * self.image_rings**2

    @property
    def bytes_per_phantom(self) -> int:
        return 8 * (self.values + self.outputs + 3 * 7)
