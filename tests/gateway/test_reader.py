import gzip
import json
from contextlib import closing

import pytest

from assay import AssayError
from assay._transport import Unreadable
from assay_gateway.files import reader

ROWS = [{"grader": "math", "response": "√2 \u2028 😀", "reference": "007"}, {"grader": "code", "response": "a\r\nb"}]


@pytest.fixture
def read(tmp_path):
    def read(data):
        (path := tmp_path / "tasks.jsonl").write_bytes(data)
        with closing(reader.TaskFile(str(path), "default")) as file:
            return [task for batch in file.batches() for task in batch]

    return read


@pytest.mark.parametrize("block", [4, 7, 2**20])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_encodings_and_line_ends(read, monkeypatch, encoding, ending, block):
    monkeypatch.setattr(reader, "_BLOCK_BYTES", block)
    lines = ["", *(json.dumps(row, ensure_ascii=False) for row in ROWS), " ", "null"]
    assert read(ending.join(lines).encode(encoding)) == [*ROWS, Unreadable("Line 5 is not a JSON object.")]


def test_other_columns_move_into_metadata_and_none_is_lost(read):
    row = {"response": "a", "level": 1, "source": "column", "metadata": {"source": "own"}}
    metadata = {"source": "own", "level": 1, "column_source": "column"}
    assert read(json.dumps(row).encode()) == [{"response": "a", "grader": "default", "metadata": metadata}]


def test_damaged_lines_name_their_cause(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_LINE_MB", 1)
    *damaged, sound = read(b'{"a": "\xe9"}\n' + b'{"a":' * 10**5 + b"\n" + b"x" * 3 * 2**20 + b"\n{}")
    for row, cause in zip(damaged, ["not UTF-8", "100 levels", "longer than 1 MiB"], strict=True):
        assert cause in row.reason
    assert sound == {"grader": "default"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(b"{}", mtime=0), "gzip"),
        (json.dumps(ROWS).encode(), "one JSON document"),
        (json.dumps(ROWS[0], indent=1).encode(), "one JSON document"),
        ("{}".encode("utf-16-le"), "byte-order mark"),
    ],
)
def test_another_format_is_refused_as_a_whole(read, data, cause):
    with pytest.raises(AssayError, match=cause):
        read(data)
