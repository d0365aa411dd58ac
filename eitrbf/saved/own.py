"""A user's model as a zip archive, with no pickle: through its own `save` and `load`, or else through skops.

The archive holds the model's state under state/ and the user's modules that it needs under source/.
`loader.txt` names the class whose `load` reads the state, and is empty for skops.
"""

import io
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from eitrbf.errors import InputError, MissingExtraError
from eitrbf.models.own import OwnModel
from eitrbf.sources import code_behind, is_installed

_SKOPS_FILE = "model.skops"
# These only hold or compute numbers. Any other class or function could do anything.
_HARMLESS_CLASSES = ("sklearn.", "eitrbf.models.")
_HARMLESS_FUNCTIONS = ("sklearn.metrics.", "sklearn.feature_selection.")
_HARMLESS_NAMES = (
    "numpy.dtype",
    "numpy.mean",
    "numpy.median",
    "collections.OrderedDict",
    "collections.defaultdict",
)
_OUR_LOADERS = ("eitrbf.models.unet.estimator.UNet", "eitrbf.models.unet.estimator.FCUNet")
_TOLERANCE = 1e-4  # Between the images of a model and of its saved copy, as a share of their size.


def packed(model: OwnModel, most_bytes: int) -> bytes:
    """Raises `InputError` unless the archive gives the model back."""
    if model.archive:
        return model.archive
    kind = type(model.estimator)
    has_hooks = hasattr(kind, "save") and hasattr(kind, "load")
    try:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if has_hooks:
                model.estimator.save(folder)
            else:
                import skops.io

                skops.io.dump(model.estimator, folder / _SKOPS_FILE)
            loader = f"{kind.__module__}.{kind.__qualname__}" if has_hooks else ""
            needed = _needed(loader, folder)
            _check_copy(model, OwnModel(_read(loader, folder, needed), model.probe))
            files = {
                f"state/{path.relative_to(folder).as_posix()}": path.read_bytes()
                for path in folder.rglob("*")
                if path.is_file()
            }
    except Exception as error:  # The user's own code runs here.
        advice = f"{'Mend its' if has_hooks else 'Give it'} save(folder) and load(folder)"
        raise InputError(
            f"this {kind.__name__} cannot be saved ({type(error).__name__}: {str(error)[:200]}). "
            f"{advice}: see docs/own-method.md"
        ) from error
    if sum(map(len, files.values())) > most_bytes:
        raise InputError(f"this {kind.__name__} cannot be saved, as it takes more than {most_bytes >> 30} GB")
    code = code_behind(frozenset(name.rpartition(".")[0] for name in needed))
    files |= {f"source/{path}": text for path, text in code.files.items()} | {"loader.txt": loader.encode()}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def unpacked(content: bytes, most_bytes: int, trust_code: bool) -> OwnModel:
    """Without `trust_code`, only harmless classes load, and the user's own where those are the very same."""
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))  # Models may read their files later.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > most_bytes:
            raise InputError(f"it unpacks to more than {most_bytes >> 30} GB")
        archive.extractall(folder)
    loader = (folder / "loader.txt").read_text()
    state = folder / "state"
    source = folder / "source"
    state.mkdir(exist_ok=True)
    needed = _needed(loader, state)
    files = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    modules = {".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in files}
    is_here = all(_is_importable(path, (source / path).read_bytes()) for path in files)
    if not trust_code:
        own_modules = modules if is_here else set()
        unknown = [name for name in needed if not _is_safe(name, own_modules, is_loader=bool(loader))]
        if unknown:
            raise InputError(
                f"it would run the code of {', '.join(unknown[:10])}. If that is your own, unchanged, name its folder "
                "with --config-dir (config_dir= in Python). If you trust whoever made it, --trust-code "
                "(trust_code=True) runs the code that is stored with it"
            )
    try:
        with nullcontext() if is_here else _imported_from(source, modules):
            return OwnModel(_read(loader, state, needed), np.empty(0), content)
    except MissingExtraError:
        raise
    except Exception as error:
        raise InputError(
            f"its own code failed ({type(error).__name__}: {error}); see the run's requirements.txt"
        ) from error


def _needed(loader: str, state: Path) -> list[str]:
    """The classes and functions that loading would use, beyond those that skops trusts."""
    if loader:
        return [loader]
    import skops.io

    return skops.io.get_untrusted_types(file=state / _SKOPS_FILE)


def _read(loader: str, state: Path, needed: list[str]) -> Any:
    if loader:
        return _defined(loader).load(state)
    import skops.io

    return skops.io.load(state / _SKOPS_FILE, trusted=needed)


def _check_copy(model: OwnModel, copy: OwnModel) -> None:
    images, again, copied = (each.predict(model.probe.copy()) for each in (model, model, copy))
    # A model that draws random numbers differs from itself too.
    allowed = 10 * np.linalg.norm(again - images) + _TOLERANCE * np.linalg.norm(images)
    if not np.linalg.norm(copied - images) <= allowed:
        raise ValueError("its saved copy gives other images")


def _is_safe(name: str, own_modules: set[str], is_loader: bool) -> bool:
    if is_loader and name in _OUR_LOADERS:
        return True
    module = name.rpartition(".")[0]
    if module not in own_modules and (is_loader or not module.startswith(_HARMLESS_CLASSES)):
        return name in _HARMLESS_NAMES and not is_loader
    with suppress(ImportError, AttributeError):
        found = _defined(name)  # It must not be something that the module only imports.
        is_harmless = isinstance(found, type) or module.startswith(_HARMLESS_FUNCTIONS)
        return found.__module__ == module and (module in own_modules or is_harmless)
    return False


def _defined(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)


def _is_importable(path: Path, text: bytes) -> bool:
    """Whether Python would import that very text, from a folder that the user chose.

    The working folder and the script's are not chosen: a model may have been sent there with its code.
    """
    package = path.with_suffix("").parts[0]
    is_imported = package in sys.modules
    spec = find_spec(package) if package.isidentifier() and package not in ("eitrbf", "__main__") else None
    if spec is None or path.suffix != ".py":
        return False
    root = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""]))).absolute().parent
    is_chosen = is_imported or root in [Path(folder).absolute() for folder in sys.path[1:] if folder]
    file = root / path
    return is_chosen and file.is_file() and not is_installed(file) and file.read_bytes() == text


@contextmanager
def _imported_from(folder: Path, modules: set[str]) -> Iterator[None]:
    """The stored modules stand in for any of the same names, which are put back afterwards."""
    displaced = {name: sys.modules.pop(name) for name in modules if name in sys.modules}
    sys.path.insert(0, str(folder))
    invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.path.append(str(folder))  # For what they import only when they predict.
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(displaced)


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    """A folder that lasts as long as the process."""
    return tempfile.TemporaryDirectory(prefix="eitrbf-")
