"""The code, libraries and machine behind a run."""

import platform
import shutil
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

from eitrbf.fingerprint import library_versions
from eitrbf.resources import thread_count


@cache
def provenance() -> dict[str, str]:
    versions = {name: version(name) for name in ("eitrbf", "mlflow", "hydra-core")} | library_versions()
    tags = {f"version.{name}": number for name, number in versions.items()}
    tags |= {"version.python": platform.python_version(), "machine.platform": platform.platform()}
    tags["machine.threads"] = str(thread_count())
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
        tags["version.git"] = subprocess.run(
            command, capture_output=True, text=True, check=False
        ).stdout.strip()
    return tags
