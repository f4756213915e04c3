#include "formats/onnx/onnx.h"
#include "formats/onnx/program.h"

/* There are no magic bytes, but writers begin with the version of the format, and a field follows.
 */
static bool owns_bytes(struct bytes bytes)
{
    return bytes.size >= 4 && bytes.at[0] == PB_TAG(1, PB_VARINT) && bytes.at[1] &&
           bytes.at[1] < 32 &&
           ((bytes.at[2] & 7) == PB_BYTES || bytes.at[2] == PB_TAG(5, PB_VARINT));
}

static snug_status read_onnx(struct pool *scratch, snug_model *model, struct bytes bytes,
                             snug_error *err)
{
    struct onnx *onnx;
    struct body *main;
    NEW(&model->pool, onnx, 1);
    model->details = onnx;
    onnx->file = (struct onnx_file){.model = model,
                                    .first_resident = bytes.at,
                                    .pool = &model->pool,
                                    .wire = {.all = {bytes.at, bytes.at + bytes.size}},
                                    .err = err};
    TRY(snug_onnx_parse(&onnx->file));
    struct reader reader = {
        .pool = scratch, .file = &onnx->file, .options = model->load_options, .err = err};
    struct frame frame = {.opset = onnx->file.main->opset};
    *err->message = '\0';
    TRY(snug_onnx_list_operators(&reader));
    TRY(snug_onnx_open_body(&reader, onnx->file.main, NULL, &main));
    main->frame = &frame;
    TRY(snug_onnx_bind_inputs(&reader, main));
    TRY(snug_onnx_run_body(&reader, main));
    TRY(snug_onnx_require_shapes_used(&reader));
    model->constant_bytes = onnx->file.weight_bytes;
    return snug_onnx_build_graph(&reader, main, model);
}

const struct format snug_onnx_format = {.kind = "onnx",
                                        .ending = ".onnx",
                                        .owns_bytes = owns_bytes,
                                        .is_mapped = true,
                                        .read_bytes = read_onnx,
                                        .rewrite = snug_onnx_write,
                                        .constants_are = "weights and computed constants",
                                        .not_counted = "the kernels' scratch"};
