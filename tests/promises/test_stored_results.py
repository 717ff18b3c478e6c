"""Result files that the first release wrote are reported on, and resumed, as it would have done."""

import csv
import gzip
import io
import json

import pyarrow.parquet
import pytest

from assay_tools.cli import main
from helpers import from_lines
from promises.releases import STORED, TODAY, copy_of, stored_lines

RESULTS = STORED / "results"
REPORTS = {report["file"]: report for report in stored_lines("results/reports.jsonl")}
FINISHED = [name for name in REPORTS if name.startswith(("outage.", "with-text."))]
GRADE = ("id", "task", "index", "status", "reward", "correct", "verdict")


def rows_of(path):
    """A file's rows, read without Assay."""
    data = path.read_bytes()
    if path.suffix == ".gz":
        data = gzip.decompress(data)
    if ".parquet" in path.suffixes:
        return pyarrow.parquet.read_table(io.BytesIO(data)).to_pylist()
    if ".json" in path.suffixes:
        return json.loads(data)
    if ".jsonl" in path.suffixes:
        return from_lines(data.decode())
    delimiter = "\t" if ".tsv" in path.suffixes else ","
    return list(csv.DictReader(io.StringIO(data.decode(), newline=""), delimiter=delimiter))


def as_cell(value):
    if value is None:
        return ""
    if isinstance(value, str):
        return value.strip('"')  # in Parquet, a column that mixes text and numbers holds JSON
    return json.dumps(value)


def grades_as_cells(rows):
    return [[as_cell(row[field]) for field in GRADE] for row in rows]


def without_additions(today, then):
    """Today's value, less the keys that the first release did not have."""
    if isinstance(today, dict) and isinstance(then, dict):
        return {key: without_additions(value, then[key]) for key, value in today.items() if key in then}
    if isinstance(today, list) and isinstance(then, list) and len(today) == len(then):
        return list(map(without_additions, today, then))
    if isinstance(today, float):
        return pytest.approx(today)
    return today


def resume(folder, output, *flags):
    copy_of("results", folder)
    TODAY.run(folder, "score", "tasks.jsonl", "--config", "assay.yaml", "-o", output, "--resume", *flags, status=1)
    return rows_of(folder / output)


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_gives_the_same_figures(name, monkeypatch, capsys):
    monkeypatch.chdir(RESULTS)
    assert main(["report", name, "--by", "metadata.level", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert without_additions(report, REPORTS[name]) == REPORTS[name]


@pytest.mark.parametrize("name", FINISHED)
def test_resuming_grades_the_errors_and_keeps_the_rest(name, tmp_path):
    flags = ["--keep-text"] if name.startswith("with-text.") else []
    resumed = resume(tmp_path, name, *flags)

    assert grades_as_cells(resumed) == grades_as_cells(stored_lines("results/whole.jsonl"))
    for today, then in zip(resumed, rows_of(RESULTS / name), strict=True):
        if then["status"] != "error":
            assert without_additions(today, then) == then


@pytest.mark.parametrize(("name", "journal"), [("killed.jsonl", "killed.jsonl"), ("killed.csv", "killed.csv.partial")])
def test_a_run_that_was_killed_twice_is_finished(name, journal, tmp_path):
    resumed = resume(tmp_path, name)

    assert grades_as_cells(resumed) == grades_as_cells(stored_lines("results/whole.jsonl"))
    assert [path.name for path in tmp_path.glob(f"{name}*")] == [name]
    earlier = stored_lines(f"results/{journal}") + stored_lines(f"results/{name}.retried")
    kept = [result for result in earlier if result["status"] != "error"]
    # A result that was graded again would have taken another time.
    times = {(int(row["task"]), int(row["index"])): float(row["seconds"]) for row in resumed}
    assert [times[result["task"], result["index"]] for result in kept] == [result["seconds"] for result in kept]
