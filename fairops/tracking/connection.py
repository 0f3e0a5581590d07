"""Reaching a store: a quick, clear refusal where MLflow would retry for minutes."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import requests
import sqlalchemy
from filelock import FileLock, Timeout
from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_TIMEOUT

from fairops.config import fingerprint
from fairops.errors import InputError, counted, warn
from fairops.passwords import parse_url, without_password, without_passwords

_CONNECT_SECONDS = 5
_DATABASE_SECONDS = 30  # Its drivers count the log-in too, for which a server may have to wake.
_UNESCAPED = "it should read SCHEME://USER:PASSWORD@HOST/NAME, with %40 for @ in a password"
_DATABASES = ("postgresql", "mysql", "mssql")


def cause_of(error: BaseException) -> str:
    """Return a store's error as one line that is safe to show and to log."""
    # MLflow, Optuna and SQLAlchemy each wrap the database's own words, or replace them.
    inner: BaseException | None = error
    while inner is not None and not isinstance(inner, sqlalchemy.exc.DBAPIError):
        inner = inner.__cause__ or inner.__context__
    cause = getattr(inner, "orig", None) or error
    lines = without_passwords(str(cause)).strip().splitlines()
    return lines[0][:300] if lines else type(cause).__name__


def sqlite_path(uri: str) -> Path | None:
    if not uri.startswith("sqlite:///"):
        return None
    return Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).absolute()


def local_path(location: str) -> Path | None:
    """Return the path of a location of artifacts, or None if it is not on this machine."""
    parts = urlparse(location)
    if parts.scheme not in ("", "file"):
        return None
    return Path(url2pathname(parts.path) if parts.scheme else location)


def sqlite_uri(path: Path) -> str:
    return "sqlite:///" + str(path).replace("%", "%25").replace("?", "%3F")


def resolved(uri: str) -> str:
    """Spell a URI so that its store opens from any folder and with the installed driver."""
    if path := sqlite_path(uri):
        return sqlite_uri(path) + "".join(uri.partition("?")[1:])
    # SQLAlchemy 2.1 takes this scheme for psycopg 3; the `postgres` extra has psycopg2.
    if uri.startswith("postgresql://") and not find_spec("psycopg"):
        return uri.replace("postgresql://", "postgresql+psycopg2://", 1)
    return uri.rstrip("/") if uri.startswith("http") else uri


def _fault(uri: str) -> str | None:
    scheme = uri.partition("://")[0].partition("+")[0].lower()
    if path := sqlite_path(uri):
        if not path.parent.is_dir():
            return f"the folder {path.parent} does not exist"
        if not path.exists():
            return None if os.access(path.parent, os.W_OK) else "its folder is not writable"
        try:
            with closing(sqlite3.connect(path, timeout=60)) as database:
                database.execute("pragma schema_version")
        except sqlite3.Error as error:
            return str(error)
    elif scheme in ("http", "https"):
        try:
            patience = _CONNECT_SECONDS, MLFLOW_HTTP_REQUEST_TIMEOUT.get()
            status = requests.head(uri, timeout=patience).status_code
        except requests.ReadTimeout:
            waited = counted(patience[1], "second")
            return f"it gave no answer in {waited} (MLFLOW_HTTP_REQUEST_TIMEOUT)"
        except requests.exceptions.SSLError:
            return None  # It answers; MLflow has its own settings for certificates.
        except requests.RequestException:
            return "no server answers there"
        if status in (502, 503, 504):
            return f"the server is down (HTTP {status})"
    elif not parse_url(uri) and without_password(uri) != uri:
        return _UNESCAPED  # A driver would quote the part of a password that it took for the host.
    elif scheme in _DATABASES:
        options = {} if scheme == "mssql" else {"connect_timeout": _DATABASE_SECONDS}
        try:
            sqlalchemy.create_engine(
                uri, connect_args=options, poolclass=sqlalchemy.NullPool
            ).connect().close()
        except ImportError as error:
            return f"its driver '{error.name}' is not installed (see the `postgres` extra)"
        except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
            return cause_of(error)
    return None


def check_reachable(uri: str, what: str, way_out: str) -> None:
    if fault := _fault(uri):
        raise InputError(f"Cannot reach {what} at {without_password(uri)}: {fault}. {way_out}")


@contextmanager
def lock(uri: str, name: str, waiting: str | None = None, once: bool = False) -> Iterator[None]:
    """Keep other processes out of one piece of work. A killed holder releases it.

    PostgreSQL holds the lock itself, for every machine; otherwise it holds on this machine.
    A name that is used only `once` leaves no file behind.
    """
    with _taking(uri, name, once) as take:
        if not take(False):
            if waiting:
                warn(waiting)
            take(True)
        yield


def is_locked(uri: str, name: str) -> bool:
    """Whether a live process holds the lock with this name, which is used only once."""
    with _taking(uri, name, once=True) as take:
        return not take(False)


@contextmanager
def _taking(uri: str, name: str, once: bool) -> Iterator[Callable[[bool], bool]]:
    """Give a function that takes the lock until the block ends, and is told whether to wait."""
    if uri.startswith("postgresql"):
        number = {"number": int(fingerprint(name)[:15], 16)}
        engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as database:

            def ask(wait: bool) -> bool:
                function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
                return bool(database.scalar(sqlalchemy.text(f"select {function}(:number)"), number))

            yield ask
        return
    path = sqlite_path(uri)
    folder = path.parent / ".fairops" if path else Path.home() / ".cache" / "fairops"
    folder.mkdir(parents=True, exist_ok=True)
    # The file of a name that is used once does not depend on how the server's URL is spelled.
    file = folder / f"{fingerprint('' if once else path.name if path else uri, name)}.lock"
    held = FileLock(file)

    def take(wait: bool) -> bool:
        with suppress(Timeout):
            held.acquire(timeout=-1 if wait else 0)
        return held.is_locked

    try:
        yield take
    finally:
        if once and held.is_locked:
            with suppress(OSError):
                file.unlink()
        held.release()


@contextmanager
def new_sqlite_file(path: Path) -> Iterator[str]:
    """Give a URI at which to build a database, which moves to `path` only once it is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent / ".fairops") as folder:
        draft = Path(folder) / path.name
        yield sqlite_uri(draft)
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
