"""From a source's rows to the problems that a run trains on."""

import gzip
import json

import pyarrow
import pyarrow.csv
import pyarrow.parquet
import pytest

from assay import AssayError, Client
from assay_trainer.config import Source
from assay_trainer.problems import MAX_COLUMN_BYTES, Problem, read_problems
from helpers import as_lines

CHAT = [{"role": "user", "content": "1 + 1?"}]
WORKED = "1 + 1 = 2\n#### 2"
TASK = {"grader": "math", "prompt": "1 + 1?", "reference": "2"}
ROUTED = {"recipes": {"mixed": {"route": "kind", "to": {"sum": "math", "word": "text"}}}}


@pytest.fixture
def read(tmp_path):
    def read(*rows, one_of_several=False, **keys):
        (tmp_path / "rows.jsonl").write_text("\ufeff" + as_lines(rows) + "\n")
        return read_problems("a", Source("rows.jsonl", **keys), tmp_path, chat=True, one_of_several=one_of_several)

    return read


@pytest.mark.parametrize(
    ("row", "keys", "metadata"),
    [
        (TASK, {}, {}),
        (TASK | {"grader": "text"}, {"grader": "math"}, {}),
        ({"question": "1 + 1?", "answer": WORKED}, {}, {"solution": WORKED}),
        ({"messages": [*CHAT, {"role": "assistant", "content": "3"}], "Gold": "2"}, {}, {}),
        ({"turns": CHAT, "label": "2"}, {"prompt_column": "turns", "reference_column": "label"}, {}),
        ({"data_source": "math", "prompt": CHAT, "reward_model": {"ground_truth": "2"}}, {}, {"data_source": "math"}),
        (TASK | {"reference": None, "answer": "3", "reward_model": {"ground_truth": "2"}}, {}, {"answer": "3"}),
        (TASK | {"task_id": "t", "messages": 3, "response": "3"}, {}, {"task_id": "t", "messages": 3}),
        (TASK | {"options": ["2"], "metadata": "x"}, {}, {"column_options": ["2"], "column_metadata": "x"}),
    ],
)
def test_layouts(read, row, keys, metadata):
    assert read(row, **keys) == [Problem("a", 0, "math", CHAT, "2", {}, metadata)]


def test_an_id_is_the_rows_own_or_its_position(read):
    assert [problem.id for problem in read(TASK | {"id": "x"}, TASK | {"uid": "y"}, TASK | {"id": 0.5})] == ["x", 1, 2]


def test_the_source_adds_options_and_an_instruction(read):
    row = TASK | {"options": {"a": 1, "b": None}}
    (problem,) = read(row, options={"a": 0, "b": 0}, instruction="Box it.")
    assert problem.options == {"a": 1, "b": 0}
    assert problem.prompt[0]["content"] == "1 + 1?\n\nBox it."


def test_no_reference_is_guessed_for_a_grader_that_needs_none(read, caplog):
    row = {"prompt": "?", "answer": WORKED}
    assert read(row, grader="judge")[0].reference is None
    assert read(row, grader="judge", reference_column="answer")[0].reference == WORKED
    assert read(row | {"solution": "2"}, grader="mine")[0].reference is None
    assert "as in data.a.reference_column: answer" in caplog.text


@pytest.mark.parametrize("name", ["rows.csv", "rows.json", "rows.parquet", "rows.jsonl.gz", "verl.parquet"])
def test_a_recipe_routes_on_a_column(tmp_path, name):
    rows = [{"question": "1 + 1?", "answer": "2", "kind": "sum"}, {"question": "Who?", "answer": "Ada", "kind": "word"}]
    path = tmp_path / name
    if name == "verl.parquet":
        for row in rows:
            row["prompt"] = [{"role": "user", "content": row.pop("question")}]
            row["reward_model"] = {"ground_truth": row.pop("answer")}
            row["data_source"] = "ours"
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        pyarrow.csv.write_csv(pyarrow.Table.from_pylist(rows), path)
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows, indent=2))
    else:
        path.write_bytes(gzip.compress(as_lines(rows).encode()))
    sums, words = read_problems("a", Source(name, "mixed"), tmp_path, chat=False)
    with Client(config=ROUTED, workers=1) as client:
        results = client.score([sums.task([r"\boxed{4/2}", r"\boxed{3}"]), words.task(["ada", "Bob"])])
    assert [result.reward for result in results] == [1, 0, 1, 0]


def test_domain_names_the_source_only_where_there_are_several(read, caplog):
    rows = [TASK | {"domain": "algebra"}, TASK]
    assert [problem.task([])["metadata"] for problem in read(*rows)] == [{"domain": "algebra"}, {"domain": "a"}]
    first, _ = read(*rows, one_of_several=True)
    assert first.task([])["metadata"] == {"domain": "a", "column_domain": "algebra"}
    assert "is `metadata.column_domain`" in caplog.text


def test_a_large_column_is_left_out_and_named_once(read, caplog):
    large = "x" * MAX_COLUMN_BYTES
    row = TASK | {"trace": large, "metadata": {"kept": large}}
    assert read(row, row)[1].metadata == {"kept": large}
    assert caplog.text.count("`trace` is left out") == 1


@pytest.mark.parametrize(
    ("row", "keys", "complaint"),
    [
        ({"question": "?", "problem": "?", "answer": "2"}, {}, "Choose with data.a.prompt_column"),
        (TASK, {"reference_column": "gold"}, "data.a.reference_column names 'gold'"),
        ({"data_source": "ours", "prompt": "?", "reward_model": {}}, {}, "Name one with data.a.grader"),
        ({"text": "?", "answer": "2"}, {}, "Name one with data.a.prompt_column"),
        ({"question": "", "answer": "2"}, {}, "no prompt in 'question', which is empty"),
        (7, {}, "Line 1 is not a JSON object"),
    ],
)
def test_complaints_name_the_row_and_the_key_that_settles_it(read, row, keys, complaint):
    with pytest.raises(AssayError, match=f"Row 1 of .*{complaint}"):
        read(row, **keys)
