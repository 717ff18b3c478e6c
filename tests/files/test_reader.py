import csv
import gzip
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay import AssayError
from assay._files import source
from assay._files.layout_options import LayoutOptions
from assay._files.reader import TaskFile
from assay._transport import Unreadable
from helpers import as_lines

ROWS = [
    {"grader": "math", "response": "√2 \u2028 😀", "reference": "007"},
    {"grader": "code", "response": 'a, "b"\n\tc; [{', "reference": "1/2"},
]
CSV = 'grader,response,reference\nmath,√2 \u2028 😀,007\ncode,"a, ""b""\n\tc; [{",1/2\n'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")

    def read(data, name="tasks.jsonl"):
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        with closing(TaskFile(str(folder / name), LayoutOptions(grader="default"))) as file:
            return list(file.tasks())

    return read


def as_table(rows, delimiter=",", **dialect):
    writer = csv.DictWriter(text := io.StringIO(), rows[0], delimiter=delimiter, lineterminator="\n", **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def reasons(rows):
    return [row.reason if isinstance(row, Unreadable) else None for row in rows]


@pytest.mark.parametrize("block", [4, 7, 2**20])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends(read, monkeypatch, encoding, ending, block):
    monkeypatch.setattr(source, "BLOCK_BYTES", block)
    lines = ["", *(json.dumps(row, ensure_ascii=False) for row in ROWS), " ", "null"]
    assert read(ending.join(lines).encode(encoding)) == [*ROWS, Unreadable("Line 5 is not a JSON object.")]
    for text in (CSV, json.dumps(ROWS, indent=1, ensure_ascii=False)):
        data = text.replace("\n", ending).encode(encoding)
        assert read(data, "tasks") == read(gzip.compress(data), "tasks.gz") == ROWS


@pytest.mark.parametrize("name", ["tasks.csv", "tasks.jsonl"])
@pytest.mark.parametrize(
    "data",
    [
        json.dumps(ROWS),
        json.dumps({"version": 2, "tasks": ROWS}),
        json.dumps({"data": ROWS}, indent=2),
        json.dumps({name: {str(at): row[name] for at, row in enumerate(ROWS)} for name in ROWS[0]}),
        "".join(json.dumps(row, indent=2) + "\n" for row in ROWS),
        as_lines(ROWS).replace("}\n", "},\n"),
        as_lines({name.upper(): value for name, value in row.items()} for row in ROWS),
        as_table(ROWS, ";"),
        as_table(ROWS, "\t"),
        as_table(ROWS, "|", quoting=csv.QUOTE_ALL),
        "sep=;\n" + as_table(ROWS, ";"),
        'Rollouts, "second" run\nGrader,math\n,,\n\n' + CSV + ",,\n\n",
        CSV.replace("grader,response,reference", " Grader ,RESPONSE,Reference "),
        CSV.replace("007\n", "007\n\n,,\ngrader,response,reference\n"),
        CSV.replace("reference\n", "reference,note,,\n").replace("007\n", "007,,,,,\n"),
        'grader, response, reference\nmath, √2 \u2028 😀, 007\ncode, "a, ""b""\n\tc; [{", 1/2\n',
        *(f"```text\n{text}\n```\n" for text in (CSV, as_lines(ROWS), json.dumps(ROWS, indent=2))),
        as_parquet(ROWS),
        gzip.compress(as_parquet(ROWS)),
        b"".join(gzip.compress(as_lines([row]).encode()) for row in ROWS) + b"\0\0",
    ],
    ids=range(22),
)
def test_every_form_reads_like_the_clean_file(read, data, name):
    assert read(data, name) == ROWS


_TEXT = st.text("ab \t\n\"',;|\\{}[]é", max_size=12)


@settings(max_examples=60)
@given(st.lists(st.tuples(_TEXT, _TEXT), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_text_survives_any_format(read, pairs, delimiter):
    rows = [{"grader": "math", "response": response, "reference": f"1{reference}"} for response, reference in pairs]
    assert read(as_table(rows, delimiter), "tasks.csv") == read(json.dumps(rows, indent=1)) == rows


@settings(max_examples=150)
@given(st.sampled_from([CSV, json.dumps(ROWS, indent=1), as_lines(ROWS)]), st.integers(0, 150), st.binary(max_size=4))
def test_no_damage_crashes_a_reader(read, text, place, junk):
    data = text.encode()
    try:
        rows = read(data[:place] + junk + data[place + 2 :], "tasks")
    except AssayError as error:
        rows = [Unreadable(str(error))]
    assert rows
    assert all(isinstance(row, dict | Unreadable) for row in rows)


def test_damaged_lines_name_their_cause(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_ROW_MB", 1)
    *damaged, sound = read(b'{"a": "\xe9"}\n' + b'{"a":' * 10**5 + b"\n" + b"x" * 3 * 2**20 + b"\n{}")
    for row, cause in zip(damaged, ["not UTF-8", "100 levels", "longer than 1 MiB"], strict=True):
        assert cause in row.reason
    assert sound == {"grader": "default"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'math,"never closed,1', "Line 4 has a quote"),
        (b'math,"a" b,1', "Line 4 has a quote"),
        (b"math,1,000,1", "Line 4 has 4 cells"),
        (b"math,cut", "Line 4 has 2 cells"),
        (b"math,caf\xe9,1", "Line 4 is not UTF-8"),
    ],
)
@pytest.mark.parametrize("after", [b"math,b,2\nmath,c,3\n", b'math,b,2\nmath,"c,\nd",3\n', b'math,b,2\nmath,c",3\n'])
def test_a_damaged_row_of_a_table_costs_only_itself(read, line, cause, after):
    rows = read(b'grader,response,reference\nmath,"a\nb",1\n' + line + b"\n" + after, "tasks.csv")
    if line.count(b'"') == after.count(b'"') == 1:  # two stray quotes are a cell of several lines
        assert len(rows) == 2
        return
    assert rows[1].reason.startswith(cause)
    assert [row["reference"] for row in rows if isinstance(row, dict)] == ["1", "2", "3"]


@pytest.mark.parametrize("block", [6, 2**20])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", [as_lines(ROWS), CSV, json.dumps(ROWS, indent=1).removesuffix("]")])
@pytest.mark.parametrize("is_cut_off", [False, True])
def test_damaged_utf16_is_named_after_the_rows_before_it(tmp_path, monkeypatch, text, encoding, block, is_cut_off):
    monkeypatch.setattr(source, "BLOCK_BYTES", block)
    data = f"{text}ab".encode(encoding)[:-1] if is_cut_off else f"{text}\ud83dab".encode(encoding, "surrogatepass")
    rows, complaint = read_until_damage(tmp_path / "tasks", data)
    assert rows == ROWS
    assert f"tasks is damaged at line {text.count(chr(10)) + 1}: it is not valid {encoding.upper()}" in complaint


def test_the_rows_of_a_cut_off_gzip_file_are_read_first(tmp_path):
    rows, complaint = read_until_damage(tmp_path / "tasks", gzip.compress(as_lines(ROWS).encode())[:-4])
    assert rows == ROWS
    assert "cut off" in complaint


def read_until_damage(path, data):
    path.write_bytes(data)
    rows = []
    with closing(TaskFile(str(path), LayoutOptions())) as file, pytest.raises(AssayError) as raised:
        rows.extend(file.tasks())
    return rows, str(raised.value)


def test_a_gzipped_pipe_is_answered_line_by_line():
    reading, writing = os.pipe()
    with (
        ThreadPoolExecutor(1) as pool,
        closing(TaskFile(f"/dev/fd/{reading}", LayoutOptions())) as file,
        open(writing, "wb") as pipe,
        gzip.open(pipe, "wt") as packed,
    ):
        tasks = file.tasks()
        for row in ROWS:
            packed.write(as_lines([row]))
            packed.flush()
            assert pool.submit(next, tasks).result(timeout=20) == row
    os.close(reading)


CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "add", "arguments": {"a": 1}}}]}
REPLY = {"role": "assistant", "content": "2"}


@pytest.mark.parametrize("write", [json.dumps, repr])
@pytest.mark.parametrize(
    "response",
    [
        [CALL, {"role": "tool", "content": "2"}, REPLY],
        REPLY,
        {"role": "assistant", "content": 7},
        {"object": "chat.completion", "choices": [{"message": CALL}]},
        {"choices": [{"message": REPLY}]},
        {"object": "response", "output": [{"type": "function_call", "name": "add", "arguments": "{}"}]},
    ],
)
@pytest.mark.parametrize("column", ["response", "completion"])
def test_a_response_cell_is_text_whatever_the_policy_wrote(read, column, response, write):
    (task,) = read(as_table([{column: write(response), "reference": "2"}]), "tasks.csv")
    assert task["response"] == write(response)


@pytest.mark.parametrize("write", [json.dumps, repr])
def test_a_messages_cell_is_a_transcript(read, write):
    messages = [CALL, {"role": "tool", "content": "2"}, REPLY]
    assert read(as_table([{"messages": write(messages), "reference": "2"}]), "tasks.csv")[0]["response"] == messages


def test_parquet_adds_no_arguments_to_a_call(read):
    calls = [{"function": {"name": "f", "arguments": arguments}} for arguments in ({"a": 1}, {"b": 2})]
    messages = [{"role": "assistant", "tool_calls": calls}]
    assert read(as_parquet([{"messages": messages}]))[0]["response"] == messages


def test_a_damaged_item_of_a_json_list_costs_only_itself(read):
    found = reasons(read('[\n{"response": "a"},\n{"response": oops},\n7,\n{"response": "]"},\n{"response": "cu'))
    assert [reason and reason[:30] for reason in found] == [
        None,
        "The item at line 3 is not vali",
        "The item at line 4 is not a JS",
        None,
        "The item at line 6 is never cl",
    ]


@pytest.mark.parametrize("first", ["{", '{"responses": [', "[", "some, text", "[1]", '{"a": 1'])
@pytest.mark.parametrize("count", [1, 2])
def test_a_damaged_first_line_does_not_change_the_format(read, first, count):
    damaged, *sound = read(f"{first}\n{as_lines(ROWS[:count])}")
    assert (damaged.reason[:7], sound) == ("Line 1 ", ROWS[:count])


def test_tsv_that_was_never_quoted(read):
    assert read('response\treference\n"Two" it is\t2\n', "tasks.tsv")[0]["response"] == '"Two" it is'


def test_cells_stay_text_unless_their_column_is_a_list_or_an_object(read):
    row = {
        "id": "007",
        "grader": "math",
        "prompt": "[{'role': 'user', 'content': 'Hi'}]",
        "responses": "['[1, 2]', \"it's\"]",
        "reference": "[1, 2]",
        "options.ordered": "TRUE",
        "metadata.level": "1e3",
    }
    code = row | {"grader": "code", "reference": '{"test_code": "assert f()"}'}
    tasks = read(as_table([row, code, row | {"responses": "['a' 'b']"}]), "tasks.csv")
    assert tasks[0] == {
        "id": "007",
        "grader": "math",
        "prompt": [{"role": "user", "content": "Hi"}],
        "responses": ["[1, 2]", "it's"],
        "reference": "[1, 2]",
        "options": {"ordered": True},
        "metadata": {"level": "1e3"},
    }
    assert tasks[1]["reference"] == {"test_code": "assert f()"}
    assert tasks[2].reason == "On line 4, `responses` must hold a JSON list."


@pytest.mark.parametrize(
    ("delimiter", "grader", "cell", "cause"),
    [
        (";", "math", "2,5", "decimal comma"),
        (";", "Math", "-1.234,5", "decimal comma"),
        (";", "math", "2, 5", None),
        (";", "text", "2,5", None),
        (",", "math", "1,234", None),
        (",", "math", "#DIV/0!", "a value was lost"),
        (",", "math", "NaN", "a value was lost"),
        (",", "text", "#N/A", None),
    ],
)
def test_a_math_reference_that_a_spreadsheet_may_have_changed_is_refused(read, delimiter, grader, cell, cause):
    row = {"grader": grader, "response": "2.5", "reference": cell}
    (task,) = read(as_table([row], delimiter), "tasks.csv")
    assert cause in task.reason if cause else task == row


def test_an_empty_cell_is_an_empty_response(read):
    assert read("response,reference\n,2\n", "tasks.csv") == [{"grader": "default", "response": "", "reference": "2"}]


def test_parquet_adds_no_keys_to_a_reference(read):
    references = [{"language": "c", "tests": [{"stdin": "1", "stdout": "2"}]}, {"test_code": "assert f()"}]
    tasks = read(as_parquet([{"response": "", "reference": each} for each in references]))
    assert [task["reference"] for task in tasks] == references


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(as_lines(ROWS).encode())[:-9], "cut off"),
        (b"\x1f\x8b" + b"x" * 20, "damaged"),
        (as_parquet(ROWS)[:-20], "as Parquet"),
        (b"PK\x03\x04", "Excel"),
        (b"\0\0\0\0", "not text"),
        (b"response,Reference,response\na,b,c", "two columns named 'response'"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(read, data, cause):
    with pytest.raises(AssayError, match=cause):
        read(data)
