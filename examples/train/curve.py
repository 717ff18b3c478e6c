"""Plots a run's accuracy, with matplotlib: python examples/train/curve.py OUTPUT_FOLDER PICTURE"""

import json
import sys
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

folder, picture = sys.argv[1:]
entries = [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]
labels = {key: key.removeprefix("eval_").replace("/", ", ") for entry in entries for key in entry if "/pass@" in key}
labels["sampled/correct"] = "training samples"

rcParams["svg.fonttype"] = "none"
figure = Figure(figsize=(6, 3.2), layout="constrained")
axes = figure.subplots()
for key, label in labels.items():
    having = [entry for entry in entries if key in entry]
    axes.plot([entry["step"] for entry in having], [entry[key] for entry in having], marker=".", label=label)
axes.set(xlabel="Step", ylabel="Share correct", ylim=(-0.03, 1.03))
axes.grid(alpha=0.3)
axes.legend(loc="lower right")
figure.savefig(picture)
