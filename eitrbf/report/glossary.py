"""What the report calls each metric, method and data set, and what a stranger needs to know of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any


@dataclass(frozen=True)
class Metric:
    heading: str
    ideal: float | None  # The best method is the one nearest to it. None has no best.
    meaning: str
    is_error: bool = False  # Then a margin is a share, and an axis is logarithmic.
    digits: int = 3  # In a ranking.

    @property
    def term(self) -> str:
        """As it stands within a sentence."""
        words = self.heading.partition(" (")[0]
        return words if words[:2].isupper() or words == "Dice" else words.lower()

    def loss(self, value: float) -> float:
        """Lower is better."""
        return -value if self.ideal == inf else abs(value - (self.ideal or 0))


METRICS = {
    "mse": Metric("MSE", 0, "Mean squared error over the triangles of an image. Lower is better.", True),
    "predicted_mse": Metric(
        "Predicted MSE", None, "The MSE that a method expects of itself. Its true MSE is best."
    ),
    "mae": Metric("MAE", 0, "Mean absolute error. Lower is better.", True),
    "r2": Metric("R²", 1, "The share of the true images' variance that is explained. 1 is best."),
    "ssim": Metric("SSIM", 1, "Structural similarity to the true image, on 64 × 64 pixels. 1 is best."),
    "psnr": Metric("PSNR (dB)", inf, "The true image's range against the error. Higher is better."),
    "correlation": Metric("Correlation", 1, "Pearson's, between an image and the true one. 1 is best."),
    "dynamic_range": Metric("Dynamic range", 1, "An image's range over that of the true one. 1 is best."),
    "dice": Metric("Dice", 1, "The overlap of the objects in an image with the true ones. 1 is best."),
    "relative_error": Metric("Relative error", 0, "The norm of the error over that of the true image.", True),
    "amplitude": Metric(
        "Amplitude", 1, "The integral of one inclusion's image over the true one. 1 is best."
    ),
    "position_error": Metric(
        "Position error", 0, "How far one inclusion is drawn towards the centre, in radii."
    ),
    "position_distance": Metric("Position distance", 0, "From an object to its image, in radii.", True),
    "resolution": Metric("Resolution", None, "The radius of one inclusion's image. The true radius is best."),
    "shape_deformation": Metric("Shape deformation", 0, "The share of that image outside a circle.", True),
    "ringing": Metric("Ringing", 0, "The change of the wrong sign round that image, against its own.", True),
    "lost_found": Metric(
        "Lost found", 1, "The share of unventilated lung regions that show as such. 1 is best."
    ),
    "lost_invented": Metric(
        "Lost invented", 0, "The share of ventilated regions that show as lost. 0 is best."
    ),
    "side_error": Metric(
        "Side error", 0, "From the left share of ventilation to the true one. 0 is best.", True
    ),
    "found": Metric("Found", 1, "The share of a real tank's objects that show in the right place."),
    "misfit": Metric(
        "Misfit", 0, "The share of the measured change that the image leaves unexplained.", True
    ),
    # The challenge's leaders lie hundredths apart.
    "score": Metric(
        "Score", inf, "That of the challenge: at most 3 a level, and 21 over all seven.", digits=4
    ),
}
# These are medians over seeds, and are never tested. Each has its heading, its fact and a factor on that.
TIMES = {"fit_time": ("Fit (s)", "time/fit", 1.0), "frame_time": ("Frame (ms)", "time/frame", 1e3)}

METHODS = {
    "rbf-none": "The paper's network of radial basis functions (RBF), with no penalty.",
    "rbf-tikhonov": "The paper's network with Tikhonov's penalty on its weights. It is not the classical method.",
    "rbf-lasso": "The paper's network with the Lasso penalty.",
    "rbf-enet": "The paper's network with the Elastic Net penalty.",
    "rbf-augment": "The paper's network with no penalty, trained on frames with Gaussian noise.",
    "rbf_tuned": "eitrbf's cascade of RBF networks with learnt centres.",
    "rbf_quick": "A linear stage and one RBF network, fitted in seconds.",
    "shape_fit": "Fits objects to the frame from a network's image, and averages all that explain it.",
    "limit": "No method but a bound: the least MSE that any method can expect. It sees the truth.",
    "unet": "A U-Net that sharpens linear images.",
    "fc_unet": "A dense layer and a U-Net, straight from the frame.",
    "mlp": "A multilayer perceptron.",
    "mlp_symmetric": "The perceptron, with the inputs and the symmetry of rbf_tuned.",
    "noser": "Classical: one regularised Gauss-Newton step.",
    "tv": "Classical: Gauss-Newton steps with a total variation penalty.",
    "jac": "Classical: pyEIT's one-step Gauss-Newton method.",
    "greit": "Classical: pyEIT's GREIT.",
    "bp": "Classical: pyEIT's back-projection.",
    "mean": "The constant predictor, which always answers with the mean training image.",
    "predictions": "Images that were made elsewhere.",
}

_DATA_SETS = {
    "paper": "simulated discs",
    "tank": "simulated tanks",
    "chest": "simulated chests",
    "kit4": "the KIT4 tank",
    "ktc2023": "the KTC2023 tank",
}


def data_title(settings: Mapping[str, Any]) -> str:
    """For a run's settings, as it stands after "on"."""
    name = settings["data"]
    if name == "paper" and settings.get("data.outline", "disc") != "disc":
        return "simulated bodies"
    return _DATA_SETS.get(name, f"data={name}")
