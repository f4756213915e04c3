/* Lists the layers of a file, and expands each .ini backbone into its own layers. */
#include "base/arith.h"
#include "formats/nntrainer/layers/layers.h"
#include "formats/tflite/tflite.h"

enum {
    MAX_BACKBONE_DEPTH = 16
};

struct inclusion {
    const struct text *text;
    const struct inclusion *outer;
    int depth;
    bool is_trainable; /* The outermost backbone's section decides for all within. */
};

static snug_status list_file(struct ini_network *network, const section_vec *sections,
                             const struct inclusion *file);

static bool has_extension(struct ini_span path, const char *extension)
{
    return span_length(path) >= strlen(extension) &&
           span_spells((struct ini_span){path.end - strlen(extension), path.end}, extension);
}

static snug_status fetch_backbone(struct ini_network *network, const char **path,
                                  struct bytes *bytes)
{
    struct ini_cursor *cursor = &network->cursor;
    struct ini_span given = snug_ini_value(cursor, "backbone");
    const char *beside = cursor->text->name, *slash = strrchr(beside, '/');
    cursor->at = given.begin;
    if (!network->model->read_file)
        return BAD_INPUT(cursor->err, "a model from memory or a pipe cannot have a backbone, "
                                      "which is found beside the model's file");
    NEED(*path = snug_copy_text(cursor->pool, given.begin, span_length(given)));
    if (slash && **path != '/')
        NEED(*path = snug_format(cursor->pool, "%.*s/%s", (int)(slash - beside), beside, *path));
    snug_status status = network->model->read_file(cursor->pool, *path, bytes, cursor->err);
    return status == SNUG_IO_ERROR ? SNUG_BAD_INPUT : status;
}

static snug_status include_ini(struct ini_network *network, const struct inclusion *outer,
                               bool is_trainable)
{
    struct ini_cursor *cursor = &network->cursor;
    section_vec sections = {0};
    struct bytes bytes;
    struct text *text;
    const char *path;
    NEW(cursor->pool, text, 1);
    TRY(fetch_backbone(network, &path, &bytes));
    TRY(snug_decode_text(cursor->pool, path, bytes, text, cursor->err));
    /* Files are compared by content, since many paths can lead to one file. */
    for (const struct inclusion *file = outer; file; file = file->outer)
        if (strcmp(file->text->begin, text->begin) == 0)
            return BAD_INPUT(cursor->err, "the backbone %.200s includes itself", path);
    if (outer->depth == MAX_BACKBONE_DEPTH)
        return BAD_INPUT(cursor->err, "backbones nest more than %d deep", MAX_BACKBONE_DEPTH);
    TRY(snug_ini_parse(cursor, text, &sections));
    return list_file(network, &sections,
                     &(struct inclusion){text, outer, outer->depth + 1, is_trainable});
}

static snug_status load_tflite(struct ini_network *network, struct ini_layer *layer)
{
    struct ini_cursor *cursor = &network->cursor;
    snug_model inner = {.pool = snug_pool(&cursor->pool->allocator)};
    struct bytes bytes;
    TRY(fetch_backbone(network, &inner.name, &bytes));
    RESERVE(cursor->pool, network->backbones, network->backbones.count + 1);
    snug_status status = snug_tflite_format.read_bytes(cursor->pool, &inner, bytes, cursor->err);
    layer->backbone = network->backbones.at[network->backbones.count++] = inner.own_graph;
    snug_pool_free(&inner.pool);
    if (status == SNUG_BAD_INPUT)
        snug_error_prefix(cursor->err, "%s: ", inner.name);
    return status;
}

static snug_status list_section(struct ini_network *network, const struct inclusion *file)
{
    struct ini_cursor *cursor = &network->cursor;
    struct ini_span backbone = snug_ini_value(cursor, "backbone");
    struct ini_layer layer = {.section = cursor->section, .is_trainable = true};
    uint32_t earlier;
    TRY(snug_ini_refuse_typos(cursor, "backbone", true));
    if (backbone.begin)
        TRY(snug_ini_refuse_typos(cursor, "trainable", false));
    TRY(snug_ini_flag(cursor, "trainable", &layer.is_trainable));
    if (file->outer)
        layer.is_trainable = file->is_trainable;
    if (has_extension(backbone, ".ini"))
        return include_ini(network, file, layer.is_trainable);
    if (!span_length(layer.section->name))
        return REFUSE_AT(cursor, layer.section->name.begin, "this section has no name");
    if (backbone.begin && !has_extension(backbone, ".tflite"))
        return REFUSE(cursor, "backbone", "a backbone must be an .ini or a .tflite file");
    TRY(snug_ini_find_type(cursor, &layer.type));
    if (backbone.begin)
        TRY(load_tflite(network, &layer));
    /* NNTrainer sets the section's name last, over any `name` key. */
    NEED(layer.name = snug_ini_name(cursor->pool, layer.section->name));
    TRY(snug_names_add(cursor->pool, &network->names, layer.name, (uint32_t)network->layers.count,
                       &earlier));
    if (earlier != SNUG_NONE)
        return REFUSE_AT(cursor, layer.section->name.begin,
                         "the layer at %.200s:%zu has the same name",
                         network->layers.at[earlier].section->text->name,
                         network->layers.at[earlier].section->line);
    PUSH(cursor->pool, network->layers, layer);
    return SNUG_OK;
}

/* As each file must add a layer and no name may repeat, backbones cannot multiply the work. */
static snug_status list_file(struct ini_network *network, const section_vec *sections,
                             const struct inclusion *file)
{
    size_t before = network->layers.count;
    for (size_t i = 0; i < sections->count; i++) {
        enter_section(&network->cursor, &sections->at[i]);
        if (!snug_ini_is_setting(&sections->at[i]))
            TRY(list_section(network, file));
    }
    network->cursor.section = NULL;
    return network->layers.count > before
               ? SNUG_OK
               : REFUSE_AT(&network->cursor, file->text->begin, "no section describes a layer");
}

snug_status snug_ini_list_layers(struct ini_network *network, const section_vec *sections)
{
    return list_file(network, sections, &(struct inclusion){.text = network->cursor.text});
}
