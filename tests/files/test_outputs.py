import csv
import sys
from contextlib import closing

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import AssayError, Result
from assay._contract import RESULT_FIELDS
from assay._files.cells import unguarded
from assay._files.rows import RowFile
from assay_tools.output.columns import MAX_SPREAD_COLUMNS
from assay_tools.output.results import ResultFile
from assay_tools.output.spreadsheet import guarded
from assay_tools.output.writer import Output
from helpers import as_lines, math_task, run_assay

GRADED = {"status": "graded", "reward": -0.5, "correct": False, "verdict": "wrong_answer"}
UNGRADED = {"status": "error", "reward": None, "correct": None, "verdict": None}
RESULTS = [
    Result(
        id="007", task=0, index=0, **GRADED, feedback="=1+1;=2\n√", metadata={"@a": "-x", "scored": {"response": "r"}}
    ),
    Result(id="", task=0, index=1, **UNGRADED, feedback=""),
    Result(id=1, task=1, index=0, **UNGRADED, feedback="Down.", details={"late": "+1"}),
]


def written(path, rows, **options):
    output = Output(str(path), [], **options)
    output.write(rows)
    output.finish()
    return path


@pytest.mark.parametrize("name", ["jsonl", "json", "csv", "TSV", "parquet", "jsonl.gz", "csv.gz", "parquet.gz"])
def test_results_come_back_as_they_were_written(tmp_path, name):
    path = written(tmp_path / f"out.{name}", RESULTS, columns=RESULT_FIELDS, spread=True)
    assert list(ResultFile(str(path)).results()) == RESULTS
    assert list(tmp_path.iterdir()) == [path]
    assert list(ResultFile(str(written(path, [], columns=RESULT_FIELDS, spread=True))).results()) == []


def test_no_cell_of_a_csv_is_a_formula(tmp_path):
    with written(tmp_path / "out.csv", RESULTS, columns=RESULT_FIELDS, spread=True).open(newline="") as file:
        first, _, second = csv.DictReader(file)
    assert (first["feedback"], first["metadata.@a"], first["reward"]) == ("'=1+1;=2\n√", "'-x", "-0.5")
    assert (first["metadata.scored.response"], second["details.late"], second["reward"]) == ("r", "'+1", "")


@given(st.text("'=-+@ \t1a", max_size=6))
def test_guarding_is_safe_and_can_be_undone(text):
    cell = guarded(text)
    assert unguarded(cell) == text
    assert not cell.lstrip(" ").startswith(("=", "+", "-", "@")) or cell[1:].isdigit()


def test_a_quotation_in_a_cell_is_left_alone():
    assert unguarded("'-a'") == "'-a'"


def test_parquet_columns_are_typed_and_hold_anything(tmp_path):
    rows = [{"n": 1, "mixed": 1, "big": 2**70, "text": "\ud83d"}, {"n": 0.5, "mixed": "1", "big": [None], "text": None}]
    path = written(tmp_path / "out.parquet", rows)
    assert pyarrow.parquet.read_table(path)["n"].to_pylist() == [1.0, 0.5]
    with closing(RowFile(str(path))) as file:
        assert list(file.rows()) == [rows[0] | {"text": "?"}, rows[1]]


def test_metadata_with_too_many_keys_stays_one_column(tmp_path):
    rows = [RESULTS[2].to_dict() | {"metadata": {f"k{n}": n}} for n in range(MAX_SPREAD_COLUMNS + 1)]
    path = written(tmp_path / "out.csv", rows, spread=True)
    assert [each.metadata for each in ResultFile(str(path)).results()] == [row["metadata"] for row in rows]


def test_parquet_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(AssayError, match=r"pip install '\.\[parquet\]'"):
        Output("out.parquet", [])


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [
        ("out.csv.partial", ["-o", "out.csv"], "same file"),
        ("out.retried", ["-o", "out"], "same file"),
        ("in", ["--problems", "problems", "-o", "problems"], "same file"),
        ("in", ["-o", "out.xlsx"], "Assay writes"),
    ],
)
def test_no_input_is_overwritten(tmp_path, monkeypatch, source, flags, cause):
    monkeypatch.chdir(tmp_path)
    for name in (source, "problems"):
        (tmp_path / name).write_text(text := as_lines([math_task(id=1)]))
    done = run_assay("score", source, *flags)
    assert done.returncode == 2
    assert cause in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == [text, text]
