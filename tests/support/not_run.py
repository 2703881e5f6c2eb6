"""A pytest plugin that ends a run with one line for each reason why tests did not run.

`-rs` gives a line for each test, and knows neither deselected tests nor GoogleTest's.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.paths import ROOT

ON_REQUEST = {"network": "needs real PyPI", "slow": "takes minutes or gigabytes"}

# A reason and a file for each test.
deselected: list[tuple[str, str]] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--gtest-reports", type=Path, help="a folder of GoogleTest's XML, whose skips to list")


def pytest_deselected(items: list[pytest.Item]) -> None:
    for marker, why in ON_REQUEST.items():
        reason = f"deselected: {why}; run `scripts/test -m {marker}`"
        deselected.extend((reason, item.path.name) for item in items if item.get_closest_marker(marker))


def pytest_collection_finish(session: pytest.Session) -> None:
    # Under xdist only the workers collect, and each of them collects everything.
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["deselected"] = deselected


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node) -> None:
    # A worker that crashed has no output.
    deselected[:] = getattr(node, "workeroutput", {}).get("deselected", deselected)


def skipped_by_pytest(reporter: pytest.TerminalReporter) -> Iterator[tuple[str, str]]:
    for report in reporter.stats.get("skipped", []):
        yield "skipped: " + report.longrepr[2].removeprefix("Skipped: "), Path(report.fspath).name


def skipped_by_gtest(folder: Path | None) -> Iterator[tuple[str, str]]:
    for report in sorted(folder.glob("*.xml")) if folder else []:
        for skip in ElementTree.parse(report).iter("skipped"):
            place, _, reason = skip.attrib["message"].partition("\n")
            yield "skipped: " + reason.strip().replace(f"{ROOT}/", ""), Path(place.rpartition(":")[0]).name


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    skipped = [*skipped_by_gtest(config.option.gtest_reports), *skipped_by_pytest(terminalreporter)]
    files = defaultdict(list)
    for reason, file in sorted(skipped) + deselected:
        files[reason].append(file)
    if files:
        terminalreporter.section("not run")
    for reason, names in files.items():
        terminalreporter.line(f"{len(names):3} {reason} ({', '.join(sorted(set(names)))})")
