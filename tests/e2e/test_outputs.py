"""An output appears whole or not at all."""

import os
import resource
import select
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from command import (
    BAD_INPUT,
    EXAMPLE_CSV,
    EXAMPLE_GRAPH,
    EXAMPLE_MODEL,
    NO,
    PATIENCE_SECONDS,
    PROGRAM,
    STORED,
    plan_of,
    read_json,
    refusal,
    snugfit,
    write,
)
from random_buffers import HARD_CSV

KEPT = b"an earlier result"
needs_full_device = pytest.mark.skipif(
    not os.path.exists("/dev/full"), reason="needs a device that is always full"
)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def many_buffers(prefix):
    return "id,lower,upper,size\n" + "".join(f"{prefix}{i},{i},{i + 2},8\n" for i in range(5000))


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))


@pytest.mark.parametrize(
    ("options", "status", "settings"),
    [
        (["--capacity=1"], NO, {}),
        (["--effort=fast"], BAD_INPUT, {}),
        (["-o", "absent/plan.csv"], BAD_INPUT, {}),
        (["-o", "folder.json"], BAD_INPUT, {}),
        (["-o", "plan.xml"], BAD_INPUT, {}),
        (["-o", "large.tflite"], BAD_INPUT, {"preexec_fn": limit_file_size}),
    ],
    ids=["no fit", "bad option", "no folder", "a folder", "bad extension", "no room"],
)
def test_a_failed_run_changes_nothing(options, status, settings):
    write("old.json", KEPT)
    os.mkdir("folder.json")
    outputs = ["-o", "old.json", "-o", "new.h"]
    snugfit("plan", EXAMPLE_MODEL, *outputs, *options, expect=status, **settings)
    assert folder() == {"old.json": KEPT}


@pytest.mark.parametrize("output", ["absent/plan.json", "folder.json", "hard.csv/plan.json"])
def test_an_output_that_cannot_be_written_is_refused_before_the_search(output):
    os.mkdir("folder.json")
    source = write("hard.csv", HARD_CSV)
    assert f"{output}: cannot write" in refusal("plan", source, "--time=1000", "-o", output)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_saving_leaves_no_draft(number):
    source = write("many.csv", many_buffers("b"))
    names = [f"{i}.json" for i in range(60)]
    command = [PROGRAM, "plan", source, "--quiet", *(f"--output={name}" for name in names)]
    with subprocess.Popen(command) as process:
        while len(os.listdir()) == 1 and process.poll() is None:
            pass
        process.send_signal(number)
    assert sorted(os.listdir()) == sorted([source.name, *names])


def test_a_good_run_leaves_its_outputs_and_nothing_else():
    names = ["a.json", "b.CSV", "c.h", "d.tflite"]
    summary = snugfit("plan", EXAMPLE_MODEL, *(f"--output={name}" for name in names)).stdout
    assert sorted(folder()) == names
    assert all(f"Wrote {name}" in summary for name in names)


@pytest.mark.parametrize("source", [EXAMPLE_CSV, EXAMPLE_GRAPH])
def test_no_output_replaces_its_input(source):
    write(source.name, source.read_bytes())
    assert "replace the input" in refusal("plan", source.name, "-o", f"./{source.name}")
    assert folder() == {source.name: source.read_bytes()}


def test_a_replaced_file_keeps_its_mode_and_its_link():
    write("real.json", KEPT).chmod(0o640)
    os.symlink("real.json", "plan.json")
    assert plan_of(EXAMPLE_CSV) == read_json("real.json")
    assert Path("plan.json").is_symlink()
    assert Path("real.json").stat().st_mode & 0o777 == 0o640


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs files of other users")


def owner_and_mode(path):
    about = os.stat(path)
    return about.st_uid, about.st_gid, about.st_mode & 0o777


@needs_root
def test_a_replaced_file_keeps_its_owner_and_its_group():
    write("plan.json", KEPT).chmod(0o640)
    os.chown("plan.json", 1234, 5678)
    assert plan_of(EXAMPLE_CSV)["buffers"]
    assert owner_and_mode("plan.json") == (1234, 5678, 0o640)


@needs_root
@pytest.mark.parametrize("old", [KEPT, KEPT * 1000], ids=["shorter", "longer"])
@pytest.mark.parametrize("owner", [(1234, 5678), (4321, 999)], ids=["a colleague", "another group"])
def test_a_user_who_may_not_give_a_file_away_keeps_its_owner_too(owner, old):
    wanted = plan_of(EXAMPLE_CSV)
    write("plan.json", old).chmod(0o660)
    os.chown("plan.json", *owner)
    os.chmod(".", 0o777)
    shutil.copy(PROGRAM, "snugfit")
    command = ["./snugfit", "plan", "-", "-o", "plan.json"]
    subprocess.run(command, input=EXAMPLE_CSV.read_bytes(), user=4321, group=5678, check=True)
    assert read_json("plan.json") == wanted
    assert owner_and_mode("plan.json") == (*owner, 0o660)
    assert sorted(os.listdir()) == ["plan.json", "snugfit"]


def test_a_named_pipe_is_written_and_not_replaced():
    os.mkfifo("pipe.h")
    reader = os.open("pipe.h", os.O_RDONLY | os.O_NONBLOCK)
    snugfit("plan", EXAMPLE_CSV, "-o", "pipe.h", "-o", "file.h")
    with open(reader, "rb") as pipe:
        assert pipe.read() == Path("file.h").read_bytes()


@needs_full_device
def test_a_summary_that_cannot_be_printed_is_an_error():
    with open("/dev/full", "wb") as full:
        result = subprocess.run([PROGRAM, "plan", EXAMPLE_CSV], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == BAD_INPUT
    assert b"standard output" in result.stderr


@needs_full_device
def test_a_full_device_as_one_output_keeps_the_others_as_they_were():
    write("old.json", KEPT)
    os.symlink("/dev/full", "full.h")
    message = refusal("plan", EXAMPLE_CSV, "-o", "old.json", "-o", "full.h", "-o", "new.csv")
    assert "full.h: cannot write it: No space" in message
    assert folder() == {"old.json": KEPT}


def test_a_closed_standard_output_ends_the_command_after_its_outputs():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([PROGRAM, "plan", EXAMPLE_CSV, "-o", "saved.json"], stdout=writer)
    os.close(writer)
    assert result.returncode == -signal.SIGPIPE
    assert read_json("saved.json") == plan_of(EXAMPLE_CSV)


@contextmanager
def stalled_on_a_pipe():
    """The command, in the middle of writing more than its named pipe holds."""
    write("old.json", KEPT)
    os.mkfifo("pipe.csv")
    command = [PROGRAM, "plan", "-", "-o", "old.json", "-o", "pipe.csv", "-o", "new.h"]
    reader = open(os.open("pipe.csv", os.O_RDONLY | os.O_NONBLOCK), "rb")  # noqa: SIM115
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process,
        reader,
    ):
        process.stdin.write(many_buffers("b" * 200).encode())
        process.stdin.close()
        assert select.select([reader], [], [], PATIENCE_SECONDS)[0]
        yield process, reader


def test_a_named_pipe_that_closes_is_an_error():
    with stalled_on_a_pipe() as (process, reader):
        reader.close()
        assert b"pipe.csv: cannot write it: Broken pipe" in process.stderr.read()
    assert process.returncode == BAD_INPUT
    assert folder() == {"old.json": KEPT}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_in_the_middle_of_writing_changes_no_output(number):
    with stalled_on_a_pipe() as (process, _):
        process.send_signal(number)
        assert process.wait(PATIENCE_SECONDS) == -number
    assert Path("old.json").read_bytes() == KEPT
    assert not Path("new.h").exists()


def test_a_pipe_gets_nothing_from_a_run_that_fails():
    os.mkfifo("pipe.h")
    with open(os.open("pipe.h", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        refusal("plan", EXAMPLE_MODEL, "-o", "pipe.h", "-o", "a.tflite", preexec_fn=limit_file_size)
        assert not pipe.read()


def test_a_link_to_a_file_that_is_yet_to_be_made_is_followed():
    os.mkdir("real")
    os.symlink("made.json", "real/link.json")
    os.symlink("real/link.json", "plan.json")
    assert plan_of(EXAMPLE_CSV) == read_json("real/made.json")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_output_replaces_its_input_through_a_link(link):
    write("in.csv", EXAMPLE_CSV.read_bytes())
    link("in.csv", "link.csv")
    assert "replace the input" in refusal("plan", "in.csv", "-o", "link.csv")
    assert "replace the input" in refusal("plan", "link.csv", "-o", "in.csv")
    assert set(folder().values()) == {EXAMPLE_CSV.read_bytes()}


def test_no_output_replaces_the_file_on_standard_input():
    with write("in.csv", EXAMPLE_CSV.read_bytes()).open() as source:
        command = [PROGRAM, "plan", "-", "-o", "in.csv"]
        result = subprocess.run(command, stdin=source, capture_output=True)
    assert b"replace the input" in result.stderr
    assert folder() == {"in.csv": EXAMPLE_CSV.read_bytes()}


def test_a_tiled_model_does_not_replace_the_original():
    write("in.tflite", EXAMPLE_MODEL.read_bytes())
    assert "replace the input" in refusal("plan", "in.tflite", "--tile", "-o", "in.tflite")


def test_a_check_cannot_write_on_its_plan():
    plan = plan_of(EXAMPLE_GRAPH)
    refusal("check", EXAMPLE_GRAPH, "plan.json", "-o", "plan.json")
    assert read_json("plan.json") == plan


@pytest.mark.parametrize(
    "options",
    [
        ["plan", "-o", "new.json", "-o", "./new.json"],
        ["plan", "-o", "old.json", "-o", "link.h"],
        ["shard", "--devices=2", "-o", "new.json", "--device-plan=new.json"],
        ["shard", "--devices=2", "--device-graph=old.json", "--device-plan=link.h"],
    ],
)
def test_two_outputs_cannot_be_one_file(options):
    write("old.json", KEPT)
    os.symlink("old.json", "link.h")
    assert "the same file" in refusal(*options, STORED / "axes-graph-1.json")
    assert folder() == {"old.json": KEPT, "link.h": KEPT}


@needs_full_device
def test_a_sharding_is_not_written_without_its_device_files():
    write("old.json", KEPT)
    os.symlink("/dev/full", "full.h")
    outputs = ["-o", "old.json", "--device-graph=new.json", "--device-plan=full.h"]
    assert "full.h" in refusal("shard", STORED / "axes-graph-1.json", "--devices=2", *outputs)
    assert folder() == {"old.json": KEPT}


def test_only_reports_are_written_for_a_plan_that_does_not_fit():
    for name in ("old.json", "old.html", "why.html"):
        write(name, KEPT)
    job = ["plan", EXAMPLE_GRAPH, "--capacity=1", "-o", "old.json", "-o", "old.html"]
    assert "--report report.html" in snugfit(*job, expect=NO).stdout
    result = snugfit(*job, "--report=why.html", "-o", "new.h", "--report=why.svg", expect=NO)
    assert result.stdout.endswith("No -o file was written.\nWrote why.html\nWrote why.svg\n")
    assert "no plan fits" in result.stderr
    files = folder()
    assert b"Does not fit" in files.pop("why.html")
    assert b"<svg" in files.pop("why.svg")
    assert files == {"old.json": KEPT, "old.html": KEPT}


def test_a_report_of_a_plan_that_fits_is_one_more_output():
    snugfit("plan", EXAMPLE_GRAPH, "-o", "a.html", "--report=b.html")
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()
    assert "for other files use -o" in refusal("plan", EXAMPLE_GRAPH, "--report=plan.json")


@needs_full_device
def test_a_report_that_cannot_be_written_outweighs_the_miss():
    os.symlink("/dev/full", "full.svg")
    assert "full.svg" in refusal("plan", EXAMPLE_GRAPH, "--capacity=1", "--report=full.svg")
