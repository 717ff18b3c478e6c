"""Runs a release of Assay by its command, so that the first release and today's can be put through the same steps."""

import re
import shutil
import sqlite3
import subprocess
from contextlib import chdir, closing
from pathlib import Path
from string import Template

from helpers import ASSAY, environment, from_lines
from servers import Gateway, Part, Worker, free_port

FIRST_COMMIT = "18b4de9"
STORED = Path(__file__).with_name(FIRST_COMMIT)
VARIABLES = {"PYTHONPATH": str(STORED / "plugins"), "ASSAY_PLUGINS": "", "HELPFULNESS_KEY": "reward-key"}
_CERTIFICATE = (
    "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
)


class AnyGateway(Gateway):
    """A gateway that is started by any command."""

    def __init__(self, log, command, **variables):
        Part.__init__(self, log, command, **variables)
        self.url, self.grpc_url, *_ = *re.findall(r"(?:http|grpc)s?://[\d.:]+", log.read_text()), None


class Release:
    """Each method runs a command in `folder`, with the stored plug-ins on Python's path."""

    def __init__(self, command):
        self.command = list(command)

    def run(self, folder, *arguments, status=0):
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=300, env=environment(**VARIABLES)
        )
        assert done.returncode == status, done.stderr
        return done.stdout

    def gateway(self, folder, *arguments):
        with chdir(folder):
            return AnyGateway(_new_log(folder), [*self.command, "serve", *arguments], **VARIABLES)

    def worker(self, folder, service, *arguments):
        with chdir(folder):
            return Worker(_new_log(folder), [*self.command, "worker", "--services", service, *arguments], **VARIABLES)


TODAY = Release(ASSAY)


def _new_log(folder):
    return folder / f"{len(list(folder.glob('*.log')))}.log"


def copy_of(name, folder):
    """Copy one of the stored folders' files into `folder`."""
    return shutil.copytree(STORED / name, folder, dirs_exist_ok=True)


def stored_lines(path):
    return from_lines((STORED / path).read_text())


def fill_in(folder, **values):
    """Put ports and URLs into the folder's configuration."""
    path = folder / "assay.yaml"
    template = Template(path.read_text())
    path.write_text(template.safe_substitute(values))


def grades(results):
    """What must never change of each result. Feedback, details and versions may."""
    fields = ("id", "task", "index", "status", "reward", "correct", "verdict", "components", "grader", "metadata")
    return [{field: result[field] for field in fields} for result in results]


def score_with_every_key(release, folder, stack, redis_url, models_url):
    """Start a gateway and workers from the stored configuration alone, and score its tasks through them."""
    copy_of("configuration", folder)
    fill_in(folder, port=free_port(), redis=redis_url, models=models_url)
    subprocess.run(["openssl", *_CERTIFICATE.split()], cwd=folder, check=True, capture_output=True)
    with closing(sqlite3.connect(folder / "pets.db")) as database:
        database.executescript((folder / "pets.sql").read_text())

    for service in ("verifier", "sandbox", "rm"):
        stack.enter_context(release.worker(folder, service, "--config", "assay.yaml"))
    stack.enter_context(release.gateway(folder, "--config", "assay.yaml"))
    return from_lines(release.run(folder, "score", "tasks.jsonl", "--config", "assay.yaml", status=1))


def score_with_plugins(release, folder):
    plugins = STORED / "plugins"
    arguments = plugins / "tasks.jsonl", "--config", plugins / "assay.yaml", "--workers", 1
    return from_lines(release.run(folder, "score", *arguments, status=1))


def drawn_problems(folder):
    """For each step that a training run saved, the problems in the order drawn, and whether each was trained on."""
    return {
        path.name.partition(".")[0]: [
            [task["id"], task["metadata"]["trained"]] for task in from_lines(path.read_text())
        ]
        for path in sorted(folder.glob("out/rollouts/*.tasks.jsonl"))
    }
