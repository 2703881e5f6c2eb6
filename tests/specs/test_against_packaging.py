"""gpustack's reading of the packaging standards against the `packaging` library's."""

import functools
import itertools
import json
import random
import re
import subprocess
import tomllib
from pathlib import Path
from urllib.parse import unquote

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"


def ask(kind, questions):
    lines = "".join("\t".join([kind, *question]) + "\n" for question in questions)
    program = ROOT / "build" / "tests" / "specs_answers"
    output = subprocess.run([program], input=lines, capture_output=True, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def compare(kind, questions, reference, read=lambda answer: answer):
    """Requires the same answers, and the same verdicts on what is invalid."""
    differences, valid = [], 0
    for question, answer in zip(questions, ask(kind, questions), strict=True):
        try:
            expected = reference(*question)
            valid += 1
        except ValueError:
            expected = None
        if (answer if answer is None else read(answer)) != expected:
            differences.append((question, answer, expected))
    assert differences[:10] == []
    assert valid > len(questions) / 4


def compare_versions(texts):
    def describe(text):
        v = Version(text)
        return [str(v), list(v.release), v.is_prerelease, v.is_devrelease, v.local or "", v.public]

    compare("version", [(text,) for text in texts], describe)


def compare_order(pairs):
    compare("order", pairs, lambda a, b: (Version(a) > Version(b)) - (Version(a) < Version(b)))


def compare_specifiers(pairs):
    compare("contains", pairs, lambda text, v: SpecifierSet(text).contains(Version(v), prereleases=True))


def compare_requirements(texts):
    def describe(text):
        parsed = Requirement(text)
        extras = {canonicalize_name(extra) for extra in parsed.extras}
        # Redundant parentheses are not kept.
        marker = re.sub("[()]", "", str(parsed.marker))
        return canonicalize_name(parsed.name), extras, set(parsed.specifier), parsed.url, marker

    compare("requirement", [(text,) for text in texts], describe, read=describe)


def compare_wheels(names):
    def describe(name):
        project, version, _, wheel_tags = parse_wheel_filename(name)
        return project, str(version), {str(tag) for tag in wheel_tags}

    def read(answer):
        return answer[0], answer[1], {"-".join(tag) for tag in itertools.product(*answer[2:])}

    compare("wheel", [(name,) for name in names], describe, read)


@functools.cache
def supported_tags(cpu, python, glibc):
    legacy = {"manylinux2014": 17, "manylinux2010": 12, "manylinux1": 5}
    minors = range(5 if cpu == "x86_64" else 17, int(glibc) + 1)
    systems = [f"manylinux_2_{minor}" for minor in minors] + [n for n in legacy if legacy[n] in minors]
    platforms = [f"{system}_{cpu}" for system in [*systems, "linux"]]
    version, interpreter = Version(python).release, "cp" + python.replace(".", "")
    return {
        *tags.cpython_tags(version, [interpreter], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    }


def compare_tags(names, draw):
    machines = list(itertools.product(["x86_64", "aarch64"], ["3.9", "3.12", "3.14"], ["17", "28", "39"]))
    questions = [(name, *draw.choice(machines)) for name in names]
    compare(
        "suits",
        questions,
        lambda name, *machine: not supported_tags(*machine).isdisjoint(parse_wheel_filename(name)[3]),
    )


def environment(draw):
    python = draw.choice(["3.8.0", "3.9.18", "3.10.2", "3.12.0", "3.14.1"])
    return {
        "python_version": python.rpartition(".")[0],
        "python_full_version": python,
        "implementation_version": python,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "os_name": draw.choice(["posix", "nt"]),
        "sys_platform": draw.choice(["linux", "darwin", "win32"]),
        "platform_system": draw.choice(["Linux", "Darwin", "Windows"]),
        "platform_machine": draw.choice(["x86_64", "aarch64"]),
        "platform_release": "6.8.0-1008-nvidia-64k",
    }


def compare_markers(texts, draw):
    def evaluate(text, extra, *variables):
        # The marker itself, its printed form, and the opposite of its opposite.
        return [Marker(text).evaluate({"extra": extra, **dict(pair.split("=") for pair in variables)})] * 3

    questions = [
        (text, draw.choice(["", "all", "gpu-x"]), *map("=".join, environment(draw).items())) for text in texts
    ]
    compare("marker", questions, evaluate)


def random_version(draw, numbers=(0, 0, 1, 1, 2)):
    def maybe(chance, *spellings):
        return draw.choice(spellings).format(draw.choice(numbers)) if draw.random() < chance else ""

    return (
        maybe(0.05, "{}!", "v")
        + ".".join(str(draw.choice(numbers)) for _ in range(draw.choice([1, 2, 2, 2, 3, 4, 5])))
        + maybe(0.3, "a{}", "b{}", "rc{}", "-Alpha.{}", "c", "_preview{}", "pre0{}", ".beta")
        + maybe(0.3, ".post{}", "-{}", "rev{}", "_r")
        + maybe(0.3, ".dev{}", "DEV", "-dev_{}")
        + maybe(0.2, "+cu12{}", "+{}", "+0{}.A", "+a-{}_b")
    )


def random_large_version(draw):
    """Its numbers lie on both sides of each limit of the packed form."""
    return random_version(draw, (0, 1, 1, 1023, 1024, 4095, 4096, 32767, 32768, 20261225, 2**63))


def random_specifier(draw):
    sign = draw.choice(["==", "!=", "<", "<=", ">", ">=", "~=", "==="])
    return sign + draw.choice(["", " "]) + random_version(draw) + (".*" if draw.random() < 0.15 else "")


def random_marker(draw, depth=3):
    if depth > 0 and draw.random() < 0.6:
        joined = (
            f"{random_marker(draw, depth - 1)} {draw.choice(['and', 'or'])} {random_marker(draw, depth - 1)}"
        )
        return draw.choice(["{}", "({})", "( {} )"]).format(joined)
    forms = [
        ("python_version {} '{}'", "==|!=|<|<=|>|>=|~=", "3.0|3.9|3.10|3.12"),
        ('python_full_version{}"{}"', "==|!=|<|<=|>|>=|~=", "3.9.18|3.10|3.12.0rc1|3.14.0"),
        ("python_full_version {} '{}'", "==|!=", "3.*|3.12.*"),
        ("sys.platform {} '{}'", "==|!=|in|not in", "linux|win32|linux darwin"),
        ("'{1}' {0} platform_release", "in|not  in", "64k|tegra"),
        ("extra {} '{}'", "==|!=", "all|GPU_X|other"),
    ]
    form, signs, values = draw.choice(forms)
    return form.format(draw.choice(signs.split("|")), draw.choice(values.split("|")))


def random_requirement(draw):
    specifiers = ", ".join(random_specifier(draw) for _ in range(draw.randrange(3)))
    return (
        draw.choice(["a", "Flask", "zope.interface", "a_b--c", "a-", ""])
        + draw.choice(["", "", "[x]", " [ X_y , z ] ", "[]", "[x,]", "[x y]"])
        + draw.choice([specifiers, specifiers, f" ({specifiers})", " @ https://example.org/a.whl;x=1 "])
        + draw.choice(["", f"; {random_marker(draw, 1)}"])
    )


def random_wheel(draw):
    def field(choices):
        return ".".join(draw.sample(choices.split(), draw.choice([1, 2, 3])))

    systems = "linux manylinux2014 manylinux_2_17 manylinux_2_28 manylinux_2_34 musllinux_1_2"
    platforms = [f"{system}_{cpu}" for system in systems.split() for cpu in ["x86_64", "aarch64"]]
    return "-".join(
        [
            draw.choice(["a", "A.b", "a_b"]),
            random_version(draw).replace("-", "_") + draw.choice(["", "", "-1", "-2b", "-b"]),
            field("py2 py3 py38 py313 cp38 cp39 cp312 cp314 pp310"),
            field("none abi3 cp39 cp312 cp314 cp314t"),
            field(" ".join([*platforms, "any", "win_amd64", "manylinux1_x86_64"])) + ".whl",
        ]
    )


def damaged(draw, text):
    at = draw.randrange(len(text) + 1)
    return text[:at] + draw.choice(["", *".-_+!*a0 "]) + text[at + draw.randrange(2) :]


@pytest.fixture
def draw():
    return random.Random(440)


def test_random_versions(draw):
    texts = [random_large_version(draw) for _ in range(5000)]
    compare_versions(texts + [damaged(draw, random_version(draw)) for _ in range(5000)])


@pytest.mark.parametrize("generate", [random_version, random_large_version])
def test_random_order(draw, generate):
    texts = [generate(draw) for _ in range(5000)]
    compare_order([*itertools.pairwise(texts), *itertools.pairwise(sorted(texts, key=Version))])


def test_random_specifiers(draw):
    compare_specifiers([(random_specifier(draw), random_version(draw)) for _ in range(10000)])


def test_every_specifier_around_one_release():
    suffixes = itertools.product(["", "rc1", "rc2"], ["", ".post0", ".post1"], ["", ".dev0", ".dev1"])
    public = ["1.0" + "".join(suffix) for suffix in suffixes]
    specifiers = [sign + version for sign in ["==", "<", "<=", ">", ">=", "~="] for version in public]
    compare_specifiers(list(itertools.product(specifiers, public + [f"{text}+cu130" for text in public])))


def test_random_markers(draw):
    compare_markers([random_marker(draw) for _ in range(2000)], draw)


def test_random_requirements(draw):
    compare_requirements([random_requirement(draw) for _ in range(4000)])


def test_random_wheels(draw):
    names = [random_wheel(draw) for _ in range(4000)]
    compare_wheels(names)
    compare_tags(names, draw)


@functools.cache
def recorded():
    """Every version, requirement and wheel name in the recorded data."""
    versions, requirements, wheels = set(), set(), set()
    for path in DATA.glob("pytorch-index/**/*"):
        if path.is_file():
            text = unquote(path.read_text(errors="replace"))
            wheels.update(re.findall(r"(?<![\w.+!-])\w[\w.+!-]+\.whl", text))
            versions.update(re.findall(r'^(?:version = "|Version: )([^"\n]+)', text, re.MULTILINE))
            requirements.update(re.findall(r"^Requires-Dist: (.+)", text, re.MULTILINE))
            requirements.update(f"a; {marker}" for marker in re.findall(r'marker = "([^"]+)"', text))
            requirements.update(f"a{bounds}" for bounds in re.findall(r'specifier = "([^"]+)"', text))
    for path in DATA.glob("requirement-sets/*.in"):
        requirements.update(line.partition("#")[0].strip() for line in path.read_text().splitlines())
    for path in DATA.glob("resolver-scenarios/*/*.toml"):
        scenario = tomllib.loads(path.read_text())
        requirements.update(scenario["root"].get("requires", []))
        for package in scenario.get("packages", {}).values():
            versions.update(package["versions"])
            for release in package["versions"].values():
                requirements.update(release.get("requires", []), *release.get("extras", {}).values())
    versions.update(name.split("-")[1] for name in wheels if "-" in name)
    return sorted(versions), sorted(requirements), sorted(wheels)


@pytest.mark.usefixtures("shared")
def test_recorded_data(draw):
    versions, requirements, wheels = recorded()
    compare_versions(versions)
    compare_order(list(itertools.pairwise(versions)))
    compare_requirements(requirements)
    bounds = {re.sub(r"^[^<>=!~]*", "", text.partition(";")[0]).strip(" )") for text in requirements}
    compare_specifiers([(text, version) for text in sorted(bounds) for version in draw.sample(versions, 10)])
    compare_markers([text.partition(";")[2] for text in requirements if ";" in text], draw)
    compare_wheels(wheels)
    compare_tags(wheels, draw)
