import re

import pytest

from assay import AssayError
from assay._settings import Settings, load_settings
from helpers import ROOT


def test_arguments_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    file = tmp_path / "assay.yaml"
    file.write_text("workers: 1\nport: 1\nmax_tasks: 1\n")
    monkeypatch.setenv("ASSAY_WORKERS", "2")
    monkeypatch.setenv("ASSAY_PORT", "2")
    monkeypatch.setenv("ASSAY_SERVICES", "verifier, sandbox")
    settings = load_settings(file, workers=3, port=None)
    assert (settings.workers, settings.port, settings.max_tasks) == (3, 2, 1)
    assert settings.services == ("verifier", "sandbox")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    (file := tmp_path / "assay.yaml").write_text("# é\r\nworkers: 3\r\n", encoding)
    assert load_settings(file).workers == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("worker: 2", "Did you mean 'workers'"),
        ("workers: 0", ">= 1"),
        ("- a", "key: value"),
        ("port: 1\napi_key: sesame: x", "line 2"),
        ("api_key: open sesame", "api_key"),
        ("api_key: *sesame", "line 1"),
    ],
)
def test_a_wrong_file_is_explained_without_its_key(tmp_path, text, cause):
    (file := tmp_path / "assay.yaml").write_text(text)
    with pytest.raises(AssayError, match=cause) as raised:
        load_settings(file)
    assert "assay.yaml" in str(raised.value)
    assert "sesame" not in str(raised.value)


def test_a_wrong_variable_is_named(monkeypatch):
    monkeypatch.setenv("ASSAY_WORKERS", "many")
    with pytest.raises(AssayError, match="ASSAY_WORKERS"):
        load_settings()


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    assert [key for key in Settings.__struct_fields__ if not re.search(rf"^\|[^|]*`{key}`", page, re.M)] == []
