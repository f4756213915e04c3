"""ONNX's own tests of single operators, with the declared shapes erased."""

from onnx_nodes import TYPE_NAMES, holds, inferred, node_tests, recorded, store_inputs

SETTINGS_HAVE_AT_MOST = 16
# Data decides these shapes, so they are upper bounds.
BOUNDED = {
    "nonmaxsuppression_identical_boxes",
    "nonmaxsuppression_suppress_by_IOU_and_scores",
    "unique_not_sorted_without_axis",
    "unique_sorted_with_axis",
    "unique_sorted_with_axis_3d",
    "unique_sorted_with_negative_axis",
    "unique_sorted_without_axis",
}
# Nothing bounds these, so the command asks for a shape.
REFUSED = {
    *(
        f"image_decoder_decode_{kind}_rgb"
        for kind in ("bmp", "jpeg", "jpeg2k", "png", "pnm", "tiff", "webp")
    ),
    "image_decoder_decode_jpeg_bgr",
    "image_decoder_decode_jpeg_grayscale",
}


def test_shapes_are_those_of_the_recorded_outputs():
    matched, bounded, refused = set(), set(), set()
    for folder, model in node_tests():
        name = folder.name.removeprefix("test_")
        true = {}
        for index, output in enumerate(model.graph.output):
            tensor = recorded(folder, "output", index)
            true[output.name] = (TYPE_NAMES[tensor.data_type], list(tensor.dims))
        # Only where the inputs' shapes do not settle it are the small inputs' elements given.
        for has_settings in (False, True):
            if has_settings:
                store_inputs(folder, model, SETTINGS_HAVE_AT_MOST)
            found = inferred(model)
            if isinstance(found, str):
                assert "--shape" in found, (name, found)
                continue
            assert all(holds(found[output], true[output]) for output in true), (name, found, true)
            if true.items() <= found.items():
                matched.add(name)
                break
        else:
            (refused if isinstance(found, str) else bounded).add(name)
    assert (len(matched), bounded, refused) == (1582, BOUNDED, REFUSED)
