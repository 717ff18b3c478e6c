"""Figures on public data that is kept beside the repository."""

import csv
import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from helpers import CASES, from_lines

DATA = CASES.parent / "data"
pytestmark = [pytest.mark.heavy, pytest.mark.skipif(not DATA.is_dir(), reason="the public data is absent")]
MUTATIONS = [
    (r" DESC\b", " ASC"),
    (r" = ", " <> "),
    (r" > ", " < "),
    (r"\bDISTINCT ", ""),
    (r"\bCOUNT\(", "1 + COUNT("),
    (r"\b(?:AVG|MAX|SUM)\(", "MIN("),
    (r" AND ", " OR "),
    (r"(?s)\A(.*)", r"SELECT * FROM (\1) LIMIT -1 OFFSET 1"),
    (r"(?s)\A(.*)", r"SELECT *, 1 FROM (\1)"),
]


def test_ifeval_gives_the_papers_figures_for_gpt4(client):
    rows, answers = (from_lines(path.read_text("utf-8")) for path in sorted((DATA / "ifeval").glob("input_*.jsonl")))
    tasks = [
        {
            "grader": "instructions",
            "prompt": row["prompt"],
            "response": answer["response"],
            "reference": {key: row[key] for key in ("instruction_id_list", "kwargs")},
        }
        for row, answer in zip(rows, answers, strict=True)
    ]
    results = client.score(tasks)
    figures = []
    for mode in ("strict", "loose"):
        held = [each.details[mode] for each in results]
        figures += [100 * sum(map(all, held)) / len(held), 100 * sum(map(sum, held)) / sum(map(len, held))]
    print(figures)
    assert figures == pytest.approx([76.89, 83.57, 79.30, 85.37], abs=0.7)


def bag(connection, query):
    """The result, whatever the order of its rows and columns."""
    cursor = connection.execute(query)
    return len(cursor.description), Counter(frozenset(Counter(row).items()) for row in cursor)


def mutants(setup, golds):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(setup)
        expected = [bag(connection, gold) for gold in golds]
        changed = (re.sub(pattern, replacement, golds[0], count=1) for pattern, replacement in MUTATIONS)
        return [query for query in changed if bag(connection, query) not in expected]


def test_sql_eval_accepts_gold_queries_and_rejects_mutants(score):
    with (DATA / "sql_eval" / "questions_gen_sqlite.csv").open(encoding="utf-8") as file:
        names = ("academic", "atis", "geography", "restaurants", "scholar")
        rows = [row for row in csv.DictReader(file) if row["db_name"] in names]
    assert len(rows) == 130
    counts = Counter()
    for row in rows:
        setup = re.sub(r"public\.|::\w+", "", (DATA / "sql_eval" / "db" / f"{row['db_name']}.sql").read_text("utf-8"))
        golds = [query for query in row["query"].split(";") if query.strip()]
        wrong = mutants(setup, golds)
        assert wrong
        results = score("sql", golds + wrong, {"setup": setup, "query": row["query"]})
        assert [each.reward for each in results] == [1] * len(golds) + [0] * len(wrong), row["question"]
        counts.update(gold=len(golds), mutant=len(wrong))
    print(counts)
