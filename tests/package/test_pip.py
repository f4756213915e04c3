"""pip installs from a git URL and from a wheel, each into a clean environment.

One build serves all: the repository holds just the sdist's files, and pip keeps its wheel."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
# The backend is among the tests' requirements, so nothing is fetched.
OFFLINE = ("--no-index", "--no-deps")
QUICK_BUILD = ("--no-build-isolation", "-Ccmake.define.CMAKE_C_FLAGS_RELEASE=-O0 -pipe")
USE = """
import importlib.metadata, importlib.util, pathlib, sys
import snugfit
assert pathlib.Path(snugfit.__file__).is_relative_to(sys.prefix)
assert importlib.util.find_spec("numpy") is None
assert importlib.metadata.version("snugfit") == snugfit.__version__
(backend,) = importlib.metadata.entry_points(group="torch_dynamo_backends")
assert (backend.name, backend.value) == ("snugfit", "snugfit.torch._backend:by_name")
assert importlib.util.find_spec(backend.module.removesuffix("._backend"))
assert snugfit.pack([0, 3, 0], [3, 9, 9], [40, 40, 24]).size == 64
print(snugfit.plan(sys.argv[1]), end="")
"""


def run(*command, cwd, **environment):
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("SNUGFIT", "PYTHON"))}
    done = subprocess.run(
        command, cwd=cwd, env=clean | environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repository_of_the_sdist(folder):
    """Returns the URL of its one commit."""
    make_sdist = "import sys, scikit_build_core.build as b; b.build_sdist(sys.argv[1])"
    run(sys.executable, "-c", make_sdist, folder, cwd=ROOT)
    (sdist,) = folder.glob("snugfit-*.tar.gz")
    run("tar", "-xf", sdist, "--strip-components=1", "--exclude=PKG-INFO", cwd=folder)
    sdist.unlink()
    run("git", "init", "-q", cwd=folder)
    run("git", "add", "-A", cwd=folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run("git", *identity, "commit", "-q", "--no-gpg-sign", "-m", "Test", cwd=folder)
    return f"git+{folder.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=folder).strip()}"


def install_and_use(folder, source, *options):
    """The environment is lent the build's tools for the install alone."""
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder.parent)
    python, model = folder / "bin/python", ROOT / "examples/tiny_cnn.tflite"
    tools = os.pathsep.join(path for path in sys.path if path.endswith("site-packages"))
    install = (python, *PIP[1:], "install", *OFFLINE, *options, source)
    run(*install, cwd=folder, PYTHONPATH=tools, CMAKE_BUILD_PARALLEL_LEVEL="2")
    summary = run(python, "-c", USE, model, cwd=folder)
    assert summary.startswith("Tensors need")
    assert run(folder / "bin/snugfit", "plan", model, cwd=folder).startswith(summary)


def plan_in_a_cmake_build(folder, environment):
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.16)
        project(firmware C)
        find_package(snugfit REQUIRED)
        snugfit_plan(planned MODEL "{ROOT}/examples/tiny_cnn.tflite" HEADER arena.h)""")
    run("cmake", "-B", "build", cwd=folder, PATH=f"{environment}/bin:{os.environ['PATH']}")
    run("cmake", "--build", "build", cwd=folder)
    assert "TINY_CNN_TENSOR_BYTES" in (folder / "build/arena.h").read_text()


def test_pip_installs_the_command_and_the_package(tmp_path):
    source = repository_of_the_sdist(tmp_path / "source")
    install_and_use(tmp_path / "from_git", source, *QUICK_BUILD, "--cache-dir", tmp_path / "cache")

    (wheel,) = (tmp_path / "cache").rglob("snugfit-*-py3-none-*.whl")
    assert not wheel.name.endswith("-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith((".py", "/"))]
    files = sorted(Path(name).name for name in names if ".dist-info" not in name)
    package = [f"snugfit-{name}.cmake" for name in ("config-version", "config", "plan")]
    assert files == ["libsnugfit.so", "py.typed", "snugfit", *package]
    install_and_use(tmp_path / "from_wheel", wheel)
    plan_in_a_cmake_build(tmp_path / "firmware", tmp_path / "from_wheel")
