import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from fairops import load_dataset
from fairops.config import locate
from fairops.errors import InputError
from fairops.yaml_files import read_yaml

ROWS = [
    f"0.1,0.2,63.0,676.3,3.0,4.0,{30 + copy}.0,2.5,No,{sex},{race},{outcome}\n"
    for copy in range(8)
    for sex in ("Male", "Female")
    for race in ("Black", "White", "Black", "Other")
    for outcome in ("Passed", "Failed_or_not_attempted")
]
FILES = {"train.csv": "".join(ROWS[:96]).encode(), "test.csv": "".join(ROWS[96:]).encode()}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves made-up files, and writes law.yaml: LSAC's definition, pointed at them."""
    monkeypatch.setenv("FAIROPS_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    Path("site").mkdir()
    for name, content in FILES.items():
        Path("site", name).write_bytes(content)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        definition = read_yaml(locate("dataset", "lsac")) | {"rows": len(ROWS)}
        definition["download"] |= {
            "url": f"http://127.0.0.1:{server.server_port}",
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in FILES.items()},
        }
        Path("law.yaml").write_text(yaml.safe_dump(definition))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def go_offline(server):
    server.shutdown()
    server.server_close()


def test_files_are_downloaded_once(server):
    dataset = load_dataset("law.yaml")
    assert list(dataset.test_rows) == list(range(96, 128))
    assert dataset.classes == ("Failed_or_not_attempted", "Passed")
    assert set(dataset.groups["race"]) == {"Black", "Not Black"}
    go_offline(server)
    assert load_dataset("law.yaml").digest == dataset.digest


def test_offline_the_message_says_which_files_go_where(server):
    go_offline(server)
    with pytest.raises(InputError, match=r"Get test.csv and train.csv from .* in .*cache.lsac"):
        load_dataset("law.yaml")


def test_a_changed_download_is_refused_and_not_kept(server):
    Path("site/train.csv").write_text("changed")
    with pytest.raises(InputError, match="another checksum"):
        load_dataset("law.yaml")
    assert not list(Path("cache/lsac").iterdir())


def test_a_wrong_file_of_the_users_is_refused_and_left_alone(server):
    Path("cache/lsac").mkdir(parents=True)
    Path("cache/lsac/train.csv").write_text("mine")
    with pytest.raises(InputError, match="not the expected file"):
        load_dataset("law.yaml")
    assert Path("cache/lsac/train.csv").read_text() == "mine"


def with_files(**names):
    """Rewrite law.yaml with other names for its files."""
    text = Path("law.yaml").read_text()
    for old, new in names.items():
        text = text.replace(f"{old}.csv", new)
    Path("law.yaml").write_text(text)


@pytest.mark.parametrize("name", ["../x", "a/../../x", "{here}/x", "..\\x", "C:x"])
def test_a_name_outside_the_cache_is_refused(server, name):
    with_files(train=name.format(here=Path.cwd()))
    with pytest.raises(InputError, match="no file within the download's folder"):
        load_dataset("law.yaml")
    assert not Path("cache").exists()


def test_a_file_in_a_subfolder_lands_there_with_the_usual_mode(server):
    Path("site/2024").mkdir()
    Path("site/train.csv").rename("site/2024/train.csv")
    with_files(train="2024/train.csv")
    load_dataset("law.yaml")
    files = sorted(Path("cache/lsac").rglob("*.csv"))
    assert files == [Path("cache/lsac/2024/train.csv"), Path("cache/lsac/test.csv")]
    assert {file.stat().st_mode for file in files} == {Path("law.yaml").stat().st_mode}

    go_offline(server)
    Path("cache/lsac/2024/2024").mkdir()
    files[0].rename("cache/lsac/2024/2024/train.csv")  # where release d8d9b3c put it
    assert len(load_dataset("law.yaml").labels) == len(ROWS)


def test_a_failed_download_is_tried_again(server, monkeypatch):
    failures, serve = [503, 503], SimpleHTTPRequestHandler.do_GET
    monkeypatch.setattr(
        SimpleHTTPRequestHandler,
        "do_GET",
        lambda request: request.send_error(failures.pop()) if failures else serve(request),
    )
    assert (len(load_dataset("law.yaml").labels), failures) == (len(ROWS), [])
