"""No password or private address reaches anything that is printed or stored."""

import subprocess
import uuid
from pathlib import Path

import pytest
import sqlalchemy

import fairops
from fairops.tracking.connection import resolved
from tests.commands.work import BENCHMARK, SEARCH, benchmark, runs, search
from tests.support import free_port

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
SECRET = "Zq7secret"


def files():
    return b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me@azure:{secret}@{host}/db",
        "postgresql://me:a@{secret}@{host}/db",
        "postgresql://me:a@b/{secret}@{host}/db",
        "postgresql://me:a/b {secret}@{host}/db",
        "postgresql://me@{host}/db?passwd={secret}",
        "postgresql://me@{host}/db?sslmode=require&sslpassword={secret}",
        "postgresql://me@{host}/db?password=a@{secret}",
        "postgresql://{host}/db?user=me@azure&password={secret}",
        "postgresql://me:{secret}",
        "postgres://me@azure:{secret}@{host}/db",
        "mssql+pyodbc://{host}/db?driver=X&PWD={secret}",
        "mssql+pyodbc://{host}/db?driver=X;UID=me;PWD={secret}",
        "mssql+pyodbc:///?odbc_connect=SERVER%3D{host}%3BPWD%3D{secret}",
        "http://me@azure:{secret}@{host}",
        "me:{secret}@{host}/db",
    ],
)
def test_a_store_out_of_reach_is_named_without_its_password(gate, monkeypatch, url):
    url = url.format(secret=SECRET, host=f"127.0.0.1:{free_port()}")
    with pytest.raises(fairops.InputError) as refusal:
        search(storage=url)
    assert SECRET not in str(refusal.value)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
    with pytest.raises(fairops.InputError) as refusal:
        benchmark()
    assert SECRET not in str(refusal.value)


@pytest.fixture
def guarded(databases):
    """The two databases, for a user whose name holds @ and who needs a password."""
    urls, user = [sqlalchemy.make_url(url) for url in databases], f"me{uuid.uuid4().hex}@azure"
    engine = sqlalchemy.create_engine(
        resolved(databases[0]), isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool
    )
    with engine.connect() as server:
        server.exec_driver_sql(f"""create role "{user}" login password '{SECRET}'""")
        for url in urls:
            server.exec_driver_sql(f'alter database {url.database} owner to "{user}"')
    return [f"postgresql://{user}:{SECRET}@{u.host}:{u.port}/{u.database}" for u in urls]


def test_a_password_reaches_no_output_tag_artifact_study_or_registry_entry(
    guarded, databases, gate, start, monkeypatch
):
    tracking, storage = guarded
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking)
    printed = []

    def run(*words, status=0):
        command = start("fairops", *words)
        assert command.status == status, command.stderr
        printed.append(command.stdout + command.stderr)

    for words in (SEARCH, SEARCH[:-1]):
        run(*words, "--storage", storage, "--study", "s", "--jobs", 1)
    run(*BENCHMARK, "--storage", storage, "--study", "s", "--jobs", 1)
    run("analyze")
    run("promote", "--name", "hiring", "--card", "card.md", "--json")
    run("predict", "models:/hiring/1", "hiring.csv", "--out", "scored.csv", "--trust-model")
    run("predict", "models:/nobody/1", "hiring.csv", "--out", "scored.csv", status=2)
    run("analyze", "0" * 32, status=2)
    run(*SEARCH, "--storage", storage.replace(SECRET, f"{SECRET}x"), status=2)

    dumps = [subprocess.check_output(["pg_dump", url]) for url in databases]
    assert all(b"azure:***@" in found for found in (dumps[0], files(), printed[0].encode()))
    assert b"model_versions" in dumps[0]
    for found in (*dumps, files(), "".join(printed).encode()):
        assert SECRET.encode() not in found


def test_predict_takes_a_plain_postgresql_store(databases, gate, start, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", databases[0])
    benchmark()
    fairops.promote(name="hiring")
    words = ["predict", "models:/hiring/1", "hiring.csv", "--out", "scored.csv", "--json"]
    assert start("fairops", *words, "--trust-model").json()["rows"] == 200


@pytest.mark.slow
def test_a_password_in_an_older_run_does_not_travel_on(empty_store, gate):
    benchmark()
    (config,) = Path("mlruns").rglob("config.json")
    leaked = f"fairops benchmark --storage postgresql://me@azure:{SECRET}@db/optuna"
    config.write_text(config.read_text().replace("fairops benchmark", leaked))
    shown = fairops.promote(name="hiring").card, fairops.analyze().report.read_text("utf-8")
    assert [("db/optuna" in text, SECRET in text) for text in shown] == [(True, False)] * 2


@pytest.mark.slow
def test_the_working_folders_uv_project_is_not_copied(empty_store, gate):
    for name in ("uv.lock", "pyproject.toml"):
        Path(name).write_text(f'index = "https://me:{SECRET}@index.example/simple"')
    benchmark(), search(), fairops.promote(name="hiring")
    stored = [path for path in Path("mlruns").rglob("*") if path.is_file()]
    assert sum(path.name == "MLmodel" for path in stored) >= len(runs("model")) + 2
    assert [path for path in stored if SECRET.encode() in path.read_bytes()] == []
