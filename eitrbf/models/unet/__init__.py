"""The U-Net baselines, which need PyTorch. They are fitted and saved as a user's model is."""

from importlib.util import find_spec

from eitrbf.errors import MissingExtraError

if find_spec("torch") is None:
    raise MissingExtraError("the U-Nets need PyTorch, which the extra `torch` adds: pip install '.[torch]'")
