"""A written ONNX model loads where it was written, with the weights that it was planned with."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import snugfit

PROGRAM = Path(__file__).parents[2] / "build/snugfit"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("out")


def export(path, scale=1, count=300, **settings):
    """Adds up weights from an initializer, an attribute, a branch and a function. Its nodes are
    not sorted, so they move when it is written."""

    def weights(name, fill):
        return numpy_helper.from_array(np.full(count, fill * scale, np.float32), name)

    def floats(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [count])

    def branch(name, fill):
        node = helper.make_node("Add", ["b", f"{name}_w"], [name])
        return helper.make_graph([node], name, [], [floats(name)], [weights(f"{name}_w", fill)])

    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    body = [
        helper.make_node("Constant", [], ["k"], value=weights("in_function", 1000)),
        helper.make_node("Add", ["p", "k"], ["q"]),
    ]
    function = helper.make_function("local", "More", ["p"], ["q"], body, opsets[:1])
    branches = {"then_branch": branch("yes", 100), "else_branch": branch("no", 7)}
    nodes = [
        helper.make_node("More", ["c"], ["y"], domain="local"),
        helper.make_node("If", ["flag"], ["c"], **branches),
        helper.make_node("Constant", [], ["v"], value=weights("in_attribute", 10)),
        helper.make_node("Add", ["x", "w"], ["a"]),
        helper.make_node("Add", ["a", "v"], ["b"]),
    ]
    inputs = [floats("x"), helper.make_tensor_value_info("flag", TensorProto.BOOL, [])]
    graph = helper.make_graph(nodes, "g", inputs, [floats("y")], [weights("w", 1)])
    model = helper.make_model(graph, opset_imports=opsets, functions=[function], ir_version=10)
    settings.setdefault("location", f"{Path(path).name}.data")
    Path(path).parent.joinpath(settings["location"]).unlink(missing_ok=True)
    onnx.save(
        model,
        path,
        save_as_external_data=True,
        convert_attribute=True,
        size_threshold=0,
        **settings,
    )


def scale_of(path, count=300):
    feeds = {"x": np.zeros(count, np.float32), "flag": np.array(True)}
    (result,) = onnxruntime.InferenceSession(onnx.load(path).SerializeToString()).run(None, feeds)
    (scale,) = np.unique(result / 1111)
    return scale


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def with_reference(path, **entries):
    weights = TensorProto(name="w", data_type=1, dims=[4], data_location=TensorProto.EXTERNAL)
    for key, value in entries.items():
        weights.external_data.add(key=key, value=value)
    ends = ([helper.make_tensor_value_info(name, 1, [4])] for name in "xy")
    graph = helper.make_graph([helper.make_node("Add", ["x", "w"], ["y"])], "g", *ends, [weights])
    Path(path).write_bytes(helper.make_model(graph).SerializeToString())
    return path


@pytest.mark.parametrize("path", ["out/m.onnx", "out/" + "long" * 50 + ".onnx", "beside.onnx"])
@pytest.mark.parametrize("one_file", [True, False])
def test_the_command_takes_the_data_along(path, one_file):
    export("m.onnx", all_tensors_to_one_file=one_file)
    before = everything()
    subprocess.run([PROGRAM, "plan", "m.onnx", "-o", path, "-o", "plan.json"], check=True)
    assert everything().keys() - before.keys() == set(
        map(Path, [path, f"{path}.data", "plan.json"])
    )
    for old in before:
        old.unlink()
    assert scale_of(path) == 1


@pytest.mark.parametrize("count", [300, 1_000_000])
@pytest.mark.parametrize("path", ["first.onnx", "out/m.onnx", "m.onnx"])
def test_a_plan_keeps_its_data_when_the_model_is_exported_again(path, count):
    export("m.onnx", 1, count)
    plan = snugfit.plan("m.onnx")
    os.truncate("m.onnx.data", 0)
    export("m.onnx", 2, count)
    plan.save(path)
    assert scale_of(path, count) == 1
    assert path == "m.onnx" or scale_of("m.onnx", count) == 2


def test_a_model_that_replaces_its_source_leaves_the_data_as_it_is():
    export("m.onnx", location="weights.bin")
    before = everything()
    snugfit.plan("m.onnx").save("m.onnx")
    assert everything().keys() == before.keys()
    assert scale_of("m.onnx") == 1


def test_the_data_is_found_after_a_change_of_folder():
    export("m.onnx")
    plan = snugfit.plan("m.onnx")
    os.chdir("out")
    plan.save("m.onnx")
    assert scale_of("m.onnx") == 1


def test_another_file_with_the_old_name_is_neither_used_nor_replaced():
    export("out/other.onnx", 2, location="weights.bin")
    export("m.onnx", 1, location="weights.bin")
    snugfit.plan("m.onnx").save("out/m.onnx")
    assert (scale_of("out/m.onnx"), scale_of("out/other.onnx")) == (1, 2)


def test_the_data_file_is_replaced_only_with_its_model():
    export("out/m.onnx", 2)
    export("m.onnx", 1)
    plan = snugfit.plan("m.onnx")
    os.rename("out/m.onnx", "out/renamed.onnx")
    before = everything()
    with pytest.raises(snugfit.InputError, match=r"would replace out/m\.onnx\.data"):
        plan.save("plan.json", "out/m.onnx")
    assert everything() == before
    os.rename("out/renamed.onnx", "out/m.onnx")
    plan.save("out/m.onnx")
    os.remove("out/m.onnx")  # As a build's clean step does.
    plan.save("out/m.onnx")
    assert scale_of("out/m.onnx") == 1


def test_a_model_from_memory_needs_its_data_in_place():
    export("m.onnx")
    plan = snugfit.plan(Path("m.onnx").read_bytes())
    with pytest.raises(snugfit.InputError, match=r"put the data at out/m\.onnx\.data"):
        plan.save("out/planned.onnx")
    plan.save("planned.onnx")
    assert scale_of("planned.onnx") == 1


def test_links_into_a_cache_are_followed():
    os.mkdir("blobs")
    os.mkdir("snapshot")
    export("blobs/m.onnx")
    for name in ("m.onnx", "m.onnx.data"):
        os.symlink(f"../blobs/{name}", f"snapshot/{name}")
    snugfit.plan("snapshot/m.onnx").save("out/m.onnx")
    assert scale_of("out/m.onnx") == 1


def test_no_file_from_outside_the_models_folder_is_copied():
    os.mkdir("in")
    Path("private").write_bytes(bytes(16))
    os.symlink("../private", "in/link")
    for location in ("link", "../private"):
        plan = snugfit.plan(with_reference("in/m.onnx", location=location))
        with pytest.raises(snugfit.InputError, match="outside the folder"):
            plan.save("m.onnx")


def test_a_tensor_with_no_length_takes_the_rest_of_its_file():
    Path("w.bin").write_bytes(np.arange(6, dtype=np.float32).tobytes())
    snugfit.plan(with_reference("m.onnx", location="w.bin", offset="8")).save("out/m.onnx")
    (weights,) = onnx.load("out/m.onnx").graph.initializer
    assert list(numpy_helper.to_array(weights)) == [2, 3, 4, 5]


@pytest.mark.parametrize("entries", [{"length": "17"}, {"offset": "-1"}, {"offset": "x"}])
def test_a_tensor_outside_its_file_is_refused(entries):
    Path("w.bin").write_bytes(bytes(16))
    plan = snugfit.plan(with_reference("m.onnx", location="w.bin", **entries))
    with pytest.raises(snugfit.InputError, match="outside the 16 bytes"):
        plan.save("out/m.onnx")


def test_a_model_that_lacks_its_data_is_written_as_it_is():
    snugfit.plan(with_reference("m.onnx", location="absent.bin")).save("out/m.onnx")
    assert everything() == dict.fromkeys(
        map(Path, ["m.onnx", "out/m.onnx"]), Path("m.onnx").read_bytes()
    )


def test_data_that_is_too_large_to_keep_is_shared_while_it_stays_the_same():
    Path("w.bin").touch()
    os.truncate("w.bin", 3 << 30)
    plan = snugfit.plan(with_reference("m.onnx", location="w.bin", length="16"))
    plan.save("beside.onnx")
    assert Path("beside.onnx").read_bytes() == Path("m.onnx").read_bytes()
    os.truncate("w.bin", 16)
    for path in ("again.onnx", "out/m.onnx"):
        with pytest.raises(snugfit.FileError, match=r"w\.bin has changed"):
            plan.save(path)
    assert sorted(os.listdir()) == ["beside.onnx", "m.onnx", "out", "w.bin"]
