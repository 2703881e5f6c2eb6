"""`run --install-kernel`, with the real ipykernel and jupyter_client."""

import json
import sys

import pytest

from support.installed import shared_library
from support.packages import wheel

NOTEBOOK = """
import json
from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel(kernel_name="demo", startup_timeout=120)

def value_of(expression):
    reply = client.execute("", user_expressions={"it": expression}, reply=True, timeout=120)
    return eval(reply["content"]["user_expressions"]["it"]["data"]["text/plain"])

def state():
    return {
        "answer": value_of("__import__('ctypes').CDLL('libcublas.so.13').answer()"),
        "folder": value_of("__import__('os').getcwd()"),
        "process": value_of("__import__('os').getpid()"),
    }

try:
    first = state()
    client.execute("import time; print('asleep', flush=True); time.sleep(600)", stop_on_error=False)
    while client.get_iopub_msg(timeout=120)["msg_type"] != "stream":
        pass
    manager.interrupt_kernel()
    stopped_by = client.get_shell_msg(timeout=120)["content"]["ename"]
    interrupted = state()
    manager.restart_kernel()
    client.wait_for_ready(timeout=120)
    print(json.dumps([first, stopped_by, interrupted, state()]))
finally:
    manager.shutdown_kernel(now=True)
"""


@pytest.mark.network
def test_a_kernel_has_the_settings_and_can_be_interrupted_and_restarted(real_project):
    project = real_project
    project.path = project.path.rename(project.path.with_name("it's $a project"))
    project.env["JUPYTER_DATA_DIR"] = str(project.home / "jupyter")
    project.env["IPYTHONDIR"] = str(project.home / "ipython")
    project.manifest()
    for folder, package in [
        (project.path / ".venv", "ipykernel"),
        (project.home / "server", "jupyter-client"),
    ]:
        project.uv("venv", "--no-project", "--python", sys.executable, folder)
        project.uv("pip", "install", "--only-binary=:all:", "--python", folder, package)

    assert "Installed the Jupyter kernel `demo`" in project.run("run", "--install-kernel", "demo").stderr
    assert "Invalid kernel name" in project.run("run", "--install-kernel", "../a b", status=2).stderr

    # A library that comes later is found too.
    library = shared_library(project.home, "libcublas.so.13", source="int answer(void) { return 42; }")
    cublas = wheel("nvidia-cublas", "13.0.0.19", members={"nvidia/cu13/lib/libcublas.so.13": library})
    project.uv("pip", "install", "--python", ".venv", project.write(cublas.name, cublas.content))

    result = project.execute(project.home / "server/bin/python", "-c", NOTEBOOK, cwd=project.home)
    first, stopped_by, interrupted, restarted = json.loads(result.stdout)
    assert (first["answer"], first["folder"]) == (42, str(project.home))
    assert (stopped_by, interrupted) == ("KeyboardInterrupt", first)
    assert restarted["answer"] == 42
    assert restarted["process"] != first["process"]


def test_an_environment_without_ipykernel_gets_the_cure(project):
    project.manifest()
    project.uv("venv")
    errors = project.run("run", "--install-kernel", "demo", status=2).stderr
    assert errors.endswith("has no ipykernel\nhint: run `uv add --dev ipykernel`\n")
    assert "neither a command" in project.run("run", "--install-kernel", "demo", "true", status=2).stderr
