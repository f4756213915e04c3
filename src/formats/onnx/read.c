/* The ONNX format's entry point: parses the file, infers the shapes and builds the graph. */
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

/* Copies the dimensions and shapes, which are needed again to read a tiled version of the model. */
static snug_status keep_options(snug_model *model)
{
    const snug_load_options *given = model->load_options;
    struct pool *pool = &model->pool;
    snug_load_options *kept;
    snug_dimension *dimensions;
    snug_shape *shapes;
    NEW(pool, kept, 1);
    NEW(pool, dimensions, given->dimension_count);
    NEW(pool, shapes, given->shape_count);
    for (size_t i = 0; i < given->dimension_count; i++) {
        dimensions[i] = given->dimensions[i];
        NEED(dimensions[i].name = snug_format(pool, "%s", dimensions[i].name));
    }
    for (size_t i = 0; i < given->shape_count; i++) {
        shapes[i] = given->shapes[i];
        NEED(shapes[i].tensor = snug_format(pool, "%s", shapes[i].tensor));
        if (shapes[i].rank)
            NEED(shapes[i].dims =
                     snug_copy(pool, shapes[i].dims, shapes[i].rank * sizeof(int64_t)));
    }
    *kept = (snug_load_options){.dimensions = dimensions,
                                .dimension_count = given->dimension_count,
                                .shapes = shapes,
                                .shape_count = given->shape_count};
    model->load_options = kept;
    return SNUG_OK;
}

snug_status snug_onnx_infer_model(struct onnx_reader *reader, const snug_model *model,
                                  struct body **main)
{
    struct frame *frame;
    reader->file = &((const struct onnx *)model->details)->file;
    reader->options = model->load_options;
    reader->is_tiled = model->original;
    *reader->err->message = '\0';
    NEW(reader->pool, frame, 1);
    frame->opset = reader->file->main->opset;
    TRY(snug_onnx_list_operators(reader));
    TRY(snug_onnx_open_body(reader, reader->file->main, NULL, main));
    (*main)->frame = frame;
    TRY(snug_onnx_bind_inputs(reader, *main));
    TRY(snug_onnx_run_body(reader, *main));
    return snug_onnx_require_shapes_used(reader);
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
    struct onnx_reader reader = {.pool = scratch, .err = err};
    TRY(snug_onnx_infer_model(&reader, model, &main));
    model->constant_bytes = onnx->file.weight_bytes;
    FOR_EACH (const struct declared, input, onnx->file.main->inputs)
        model->has_open_sizes |= snug_onnx_is_open(input);
    TRY(snug_onnx_build_graph(&reader, main, model));
    return keep_options(model);
}

const struct format snug_onnx_format = {.kind = "onnx",
                                        .extension = ".onnx",
                                        .owns_bytes = owns_bytes,
                                        .is_mapped = true,
                                        .read_bytes = read_onnx,
                                        .rewrite = snug_onnx_write,
                                        .tiler = &snug_onnx_tiler,
                                        .constants_are = "weights and computed constants",
                                        .not_counted = "the kernels' scratch"};
