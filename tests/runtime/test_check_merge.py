"""`check --merge`, on reports as jobs really save them."""

import json
import random

import pytest

from support.installed import Venv
from support.paths import GPUSTACK


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return Venv(tmp_path_factory.mktemp("empty")).python


@pytest.fixture
def report_of(project, fake_driver, python):
    def report(node, machine, **changes):
        variables = {**fake_driver(machine, **changes), "SLURMD_NODENAME": node}
        return project.run("check", "-p", python, "--json", env=variables, status=None).stdout

    return report


def test_merge_names_the_nodes_that_fail_or_differ(project, report_of):
    machines = ["h100", "h100", "h100", "cuda-12", "hidden"]
    lines = [f"{index}: {report_of(f'n{index}', machine)}" for index, machine in enumerate(machines)]
    project.write("all.json", "".join(lines) + "srun: error: n4: task 4: Exited with exit code 1\n")
    merged = project.run("check", "--merge", "all.json", "--json", status=1).json()
    assert (merged["failed"], merged["differing"]) == (["n4"], ["n3", "n4"])
    assert {"value": "570.124.06", "nodes": ["n3"]} in merged["differences"]["driver"]
    assert (
        "FAILED on n4: driver: no GPU is visible"
        in project.run("check", "--merge", "all.json", status=1).stdout
    )


def test_merge_notices_what_is_missing(project, report_of):
    report = report_of("n0", "h100")
    project.write("n0.json", report)
    project.write("n1.json", json.dumps(json.loads(report_of("n1", "h100")), indent=2))
    project.write("empty.json", "")
    project.write("cut.json", report[:-40])
    assert project.run("check", "--merge", "n0.json", "n1.json").stdout == "2 of 2 nodes passed.\n"
    assert (
        "only 1 of 2"
        in project.run("check", "--merge", "--nodes", "2", "n0.json", "n0.json", status=1).stdout
    )
    assert "empty.json holds no" in project.run("check", "--merge", "n0.json", "empty.json", status=1).stdout
    assert "cut.json:1:" in project.run("check", "--merge", "cut.json", status=2).stderr
    piped = project.execute("sh", "-c", 'cat n0.json | "$0" check --merge -', GPUSTACK)
    assert piped.stdout == "1 of 1 node passed.\n"


@pytest.fixture
def reports(report_of):
    """Of nodes with four GPUs, of which n1 fails and n2 has another driver."""
    found = [
        report_of("n0", "gh200", count=4),
        report_of("n1", "gh200", count=4, miscount=1),
        report_of("n2", "gh200", count=4, version=12080),
        report_of("n3", "gh200", count=4),
    ]
    assert min(map(len, found)) > 1024
    return found


def pieces(text):
    return [
        line[at : at + 1024] for line in text.splitlines(keepends=True) for at in range(0, len(line), 1024)
    ]


def mixed(lists, seed=0):
    turns = [number for number, items in enumerate(lists) for _ in items]
    random.Random(seed).shuffle(turns)
    rest = list(map(iter, lists))
    return "".join(next(rest[number]) for number in turns)


def labelled(texts, label):
    return mixed(
        [
            [label.format(task) + piece.removesuffix("\n") + "\n" for piece in pieces(text)]
            for task, text in enumerate(texts)
        ]
    )


def pretty(report):
    return json.dumps(json.loads(report), indent=2) + "\n"


LAYOUTS = {
    "after a module's greeting": lambda texts: "".join("Loading cuda/13.0..." + text for text in texts),
    "after a greeting with a colon": lambda texts: "".join(
        "Loading: {cuda} " + pretty(text) for text in texts
    ),
    "pretty among others": lambda texts: texts[0] + pretty(texts[1]) + pretty(texts[2]) + texts[3],
    "keys sorted": lambda texts: "".join(
        json.dumps(json.loads(text), sort_keys=True) + "\n" for text in texts
    ),
    "keys reversed": lambda texts: "".join(
        json.dumps(dict(reversed(json.loads(text).items()))) for text in texts
    ),
    "in a list": lambda texts: json.dumps(list(map(json.loads, texts))),
    "from sync": lambda texts: "".join(f'{{"target": "a", "check": {text}}}' for text in texts),
    "beside a log": lambda texts: '{"host": "db", "step": 1}\n{"cut": [\n'.join(texts),
    "from Windows": lambda texts: "\ufeff" + labelled(texts, "{}: ").replace("\n", "\r\n"),
    "pretty and labelled": lambda texts: labelled(map(pretty, texts), "{:2}: "),
    **{
        f"labelled {label}": lambda texts, label=label: labelled(texts, label)
        for label in ("{}: ", "n{}:", "P0 {}: ", "[1,{}]<stdout>:")
    },
}


def test_every_layout_reads_like_a_clean_one(project, reports):
    def merge(text):
        project.write("all.json", text.encode())
        return project.run("check", "--merge", "all.json", "--json", status=1).json()

    clean = merge("".join(reports))
    assert (clean["failed"], clean["differing"], len(clean["nodes"])) == (["n1"], ["n2"], 4)
    for name, lay_out in LAYOUTS.items():
        assert merge(lay_out(reports)) == clean, name
    for seed in range(20):
        assert merge(mixed([*map(pieces, reports), ["srun: error: n1: task 1\n"]], seed)) == clean


def test_a_report_that_lost_any_part_is_an_error(project, reports):
    failed = reports[1]
    for remains in (
        failed[:12],
        failed[:1024],
        failed[20:],
        pretty(failed)[:300],
        failed.replace('"rows"', '"r"'),
    ):
        project.write("all.json", f"{reports[0]}{remains}\n{reports[2]}".encode())
        assert "not a whole report" in project.run("check", "--merge", "all.json", status=2).stderr


def test_a_node_whose_check_ends_in_an_error_still_reports(project, report_of, fake_driver):
    job = {**fake_driver("h100"), "SLURM_JOB_ID": "7", "SLURMD_NODENAME": "n1"}
    broken = project.run("check", "--json", "-p", "unmounted/python", env=job, status=2).stdout
    project.write("all.json", report_of("n0", "h100") + broken)
    assert (
        "FAILED on n1: environment: there is no Python"
        in project.run("check", "--merge", "all.json", status=1).stdout
    )
