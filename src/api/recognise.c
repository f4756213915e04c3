/* Detects the format of an input, and calls that format's reader. */
#include <string.h>

#include "api/input.h"
#include "base/arith.h"
#include "formats/hlo/hlo.h"
#include "formats/iopddl/iopddl.h"
#include "formats/native/csv/csv.h"
#include "formats/native/graph/graph_file.h"
#include "formats/native/trace/profile.h"
#include "formats/native/trace/trace.h"
#include "formats/nntrainer/ini.h"
#include "formats/onnx/onnx.h"
#include "formats/tflite/tflite.h"

static const struct format *const FORMATS[] = {
    &snug_tflite_format, &snug_onnx_format,  &snug_hlo_format, &snug_iopddl_format,
    &snug_trace_format,  &snug_graph_format, &snug_ini_format, &snug_csv_format};

static snug_status format_named(struct pool *pool, const char *kind, const struct format **format,
                                snug_error *err)
{
    const char *kinds = "";
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        *format = FORMATS[i];
        if (strcmp(kind, FORMATS[i]->kind) == 0)
            return SNUG_OK;
        NEED(kinds = snug_format(pool, "%s%s%s", kinds, i ? ", " : "", FORMATS[i]->kind));
    }
    return BAD_INPUT(err, "unknown input format '%s'; there are: %s", kind, kinds);
}

/* `text` is NULL if the bytes are not text, or not yet known to be. */
static const struct format *format_owning(struct bytes bytes, const struct text *text)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (text ? FORMATS[i]->owns_text && FORMATS[i]->owns_text(text)
                 : FORMATS[i]->owns_bytes && FORMATS[i]->owns_bytes(bytes))
            return FORMATS[i];
    return NULL;
}

bool snug_is_binary_model(struct bytes bytes)
{
    return format_owning(bytes, NULL) != NULL;
}

static const struct format *format_of_name(const char *name)
{
    size_t length = strlen(name) - (snug_has_extension(name, ".gz") ? strlen(".gz") : 0);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        size_t wanted = strlen(FORMATS[i]->extension);
        if (length >= wanted && snug_spells(name + length - wanted, wanted, FORMATS[i]->extension))
            return FORMATS[i];
    }
    return NULL;
}

static snug_status refuse_placeholders(const char *name, struct bytes bytes, snug_error *err)
{
    static const struct {
        const char *start, *trouble;
    } PLACEHOLDERS[] = {
        {"version https://git-lfs", "a Git LFS pointer, not the file itself: run git lfs pull"},
        {"<!doctype html", "a web page, not the file itself: download the raw file"},
        {"pk\3\4", "a zip archive or a spreadsheet: unpack it, or save it as CSV"}};
    const char *start = (const char *)bytes.at + strspn((const char *)bytes.at, " \t\r\n");
    for (size_t i = 0; i < COUNT_OF(PLACEHOLDERS); i++)
        if (snug_spells(start, strnlen(start, strlen(PLACEHOLDERS[i].start)),
                        PLACEHOLDERS[i].start))
            return BAD_INPUT(err, "%s: this is %s", name, PLACEHOLDERS[i].trouble);
    if (start == (const char *)bytes.at + bytes.size)
        return BAD_INPUT(err, "%s: the file is empty", name);
    return SNUG_OK;
}

static snug_status read_binary(struct pool *scratch, snug_model *model, struct bytes bytes,
                               snug_error *err)
{
    snug_status status = model->format->read_bytes(scratch, model, bytes, err);
    if (status == SNUG_BAD_INPUT)
        snug_error_prefix(err, "%s: ", model->name);
    return status;
}

/* `bytes` are one allocation of the model's pool. */
static snug_status read_model(struct pool *scratch, snug_model *model, struct bytes bytes,
                              const char *kind, snug_error *err)
{
    struct text text;
    model->format = format_owning(bytes, NULL);
    if (!model->format)
        TRY(refuse_placeholders(model->name, bytes, err));
    if (kind)
        TRY(format_named(scratch, kind, &model->format, err));
    if (model->format && model->format->read_bytes)
        return read_binary(scratch, model, bytes, err);

    snug_status decoded = snug_decode_text(scratch, model->name, bytes, &text, err);
    if (!model->format && decoded == SNUG_OK)
        model->format = format_owning(bytes, &text);
    if (!model->format)
        model->format = format_of_name(model->name);
    if (!model->format && decoded != SNUG_NO_MEMORY)
        return BAD_INPUT(
            err,
            "%s: this is not a TFLite or ONNX model, HLO module, graph file, NNTrainer .ini, "
            "trace, CSV of buffers or IOPDDL instance",
            model->name);
    if (model->format && model->format->read_bytes)
        return read_binary(scratch, model, bytes, err);
    TRY(decoded);
    TRY(model->format->read_text(scratch, model, &text, err));
    snug_release(&model->pool, (void *)bytes.at);
    return SNUG_OK;
}

/* An instance or a profile may be too large to hold as text, so the start of the input decides how
 * it is read. */
static snug_status read_input(struct pool *scratch, snug_model *model, struct input *input,
                              const char *kind, snug_error *err)
{
    char *head;
    size_t size;
    struct bytes bytes;
    NEW(&input->pool, head, STREAM_BYTES + 1);
    TRY(snug_pull_input(input, (uint8_t *)head, STREAM_BYTES, &size, err));
    struct json_stream stream = snug_json_stream(head, head + size, err);
    TRY(snug_stream_peek(&stream));
    bool is_named = kind && strcmp(kind, snug_iopddl_format.kind) == 0;
    bool is_instance = (is_named && *stream.at == '{' && stream.at[1]) ||
                       ((is_named || !kind) && snug_starts_instance(head, head + size));
    if (is_instance || ((!kind || strcmp(kind, snug_trace_format.kind) == 0) &&
                        snug_starts_profile(head, head + size))) {
        stream.buffer = head;
        stream.pull = snug_pull_input;
        stream.context = input;
        model->format = is_instance ? &snug_iopddl_format : &snug_trace_format;
        return (is_instance ? snug_read_instance : snug_read_profile)(scratch, model, &stream);
    }
    TRY(snug_read_rest(&model->pool, input, (struct bytes){(uint8_t *)head, size}, &bytes, err));
    return read_model(scratch, model, bytes, kind, err);
}

static snug_status read_origin(struct pool *scratch, snug_model *model, struct origin origin,
                               const char *kind, snug_error *err)
{
    struct input input;
    snug_status status = snug_open_input(&scratch->allocator, origin, &input, err);
    if (status == SNUG_OK)
        status = read_input(scratch, model, &input, kind, err);
    snug_close_input(&input);
    return status;
}

/* Maps a large file and sets the format. False if it has to be read instead. */
static bool map_model(snug_model *model, const char *path, const char *kind)
{
    struct bytes bytes = snug_map_file(path);
    const struct format *format = bytes.at ? format_owning(bytes, NULL) : NULL;
    if (!format || !format->is_mapped || (kind && strcmp(kind, format->kind) != 0)) {
        snug_unmap_file(bytes);
        return false;
    }
    /* Weights that may be written later must not change with the file. */
    if (!model->load_options->skip_weights) {
        snug_unmap_file(bytes);
        bytes = snug_map_copy(path);
        if (!bytes.at)
            return false;
    }
    model->format = format;
    model->mapped = bytes;
    model->release_pages = snug_release_pages;
    return true;
}

snug_status snug_recognise_and_read(struct pool *scratch, snug_model *model, struct origin origin,
                                    const char *kind, snug_error *err)
{
    return is_named_file(origin) && map_model(model, origin.name, kind)
               ? read_binary(scratch, model, model->mapped, err)
               : read_origin(scratch, model, origin, kind, err);
}
