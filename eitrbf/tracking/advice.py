"""Turns what goes wrong with a store into a message that says what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
import requests
from alembic.util import CommandError
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from eitrbf.errors import InputError, StoreError

# By the module that SQLAlchemy misses, where its package has another name.
_DRIVERS = {"psycopg": '"psycopg[binary]"', "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}
_UNREACHED = re.compile(r"API request to \S+ failed with|Max retries exceeded|too many \d+ error responses")
_UNKNOWN_USER = re.compile(r"UNAUTHENTICATED|error code 401|401 Client Error")
_NOT_ALLOWED = re.compile(r"PERMISSION_DENIED|error code 403|403 Client Error")
_OTHER_SCHEMA = re.compile(r"(?:found version|Can't locate revision identified by) '?(\w+)")
_OLDER_SCHEMA = "is from an older MLflow. Copy it, and then run `mlflow db upgrade` on it"
NEWER_SCHEMA = (
    f"was changed by a newer MLflow than this one ({mlflow.__version__}), and cannot be changed back. Upgrade "
    "eitrbf, or serve the store with the newer `mlflow server` and set MLFLOW_TRACKING_URI to that"
)


def check_address(uri: str) -> None:
    """MLflow would take anything that it does not know for a folder."""
    if uri == "databricks" or ("://" in uri and not uri.startswith("file:")):
        return
    if uri.endswith((".db", ".sqlite")):
        advice = f"For a database file, write sqlite:///{uri}"
    elif uri.startswith(("file:", "/", ".", "~")):
        advice = "MLflow keeps runs in no plain folder. Unset it, and use runs_dir= or --runs-dir"
    else:
        advice = f"For a server, write http://{uri.rpartition('@')[2]}"
    raise InputError(f"MLFLOW_TRACKING_URI is no address of a store. {advice}")


@contextmanager
def store_errors(place: str) -> Iterator[None]:
    """Raises `StoreError` where the next request would fail too, and otherwise `InputError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = _DRIVERS.get(error.name or "", error.name)
        raise StoreError(f"the store {place} needs a driver. Install it: pip install {package}") from error
    except (MlflowException, SQLAlchemyError, CommandError, requests.RequestException) as error:
        if advice := _advice(error):
            raise StoreError(f"the store {place} {advice}") from error
        raise InputError(f"MLflow, at {place}: {without_password(str(error).splitlines()[0])}") from error


def is_known_schema(revision: str) -> bool:
    return any(Path(mlflow.__file__).parent.glob(f"store/db_migrations/versions/{revision}*"))


def is_lasting(error: Exception) -> bool:
    """Whether the fault is the store's, and not that of one request."""
    return _advice(error) is not None


def is_refusal(error: Exception) -> bool:
    return bool(_NOT_ALLOWED.search(_text(error)))


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _text(error: Exception) -> str:
    """MLflow's client passes on many failures only as words."""
    return f"{getattr(error, 'error_code', '')} {error}"


def _advice(error: Exception) -> str | None:
    text = _text(error)
    if _UNKNOWN_USER.search(text):
        return "does not know you. Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
    if _NOT_ALLOWED.search(text):
        return (
            "does not allow you this. Ask for permission, or set MLFLOW_EXPERIMENT_NAME to an experiment of "
            "your own"
        )
    if "SSLError" in text:
        return "has a certificate that is not trusted here. MLFLOW_TRACKING_SERVER_CERT_PATH can name it"
    if _UNREACHED.search(text) or isinstance(error, requests.ConnectionError | requests.Timeout):
        return (
            "does not answer. Start it, raise MLFLOW_HTTP_REQUEST_TIMEOUT (seconds) if it is only slow, or unset "
            "MLFLOW_TRACKING_URI to use the runs folder"
        )
    if found := _OTHER_SCHEMA.search(text):
        return _OLDER_SCHEMA if is_known_schema(found[1]) else NEWER_SCHEMA
    return None
