/* Reads an NNTrainer description by running the stages of network.h. */
#include "formats/nntrainer/ini.h"
#include "formats/nntrainer/network.h"

static bool only_moves(const struct op *op)
{
    return op->kind == KIND_MOVE || op->kind == KIND_RESHAPE || op->kind == KIND_JOIN;
}

/* NNTrainer passes indices as floats. A tensor that is used only as an embedding's
 * indices gets an integer type, so that it has no gradient. */
static snug_status mark_indices(struct pool *scratch, snug_graph *graph)
{
    uint32_t *index_reads, *reads;
    NEW(scratch, index_reads, graph->tensors.count);
    NEW(scratch, reads, graph->tensors.count);
    for (size_t id = graph->ops.count; id-- > 0;) {
        const struct op *op = &graph->ops.at[id];
        bool gives_indices = only_moves(op);
        for (size_t i = 0; i < op->outputs.count; i++)
            gives_indices &= index_reads[op->outputs.at[i]] &&
                             index_reads[op->outputs.at[i]] == reads[op->outputs.at[i]];
        for (size_t i = 0; i < op->inputs.count; i++) {
            reads[op->inputs.at[i]]++;
            index_reads[op->inputs.at[i]] += gives_indices || (op->kind == KIND_GATHER && i == 1);
        }
    }
    for (size_t id = 0; id < graph->tensors.count; id++) {
        struct tensor *tensor = &graph->tensors.at[id];
        if (reads[id] && index_reads[id] == reads[id] &&
            (tensor->producer == SNUG_NONE || only_moves(&graph->ops.at[tensor->producer])))
            tensor->type = "int32";
    }
    return SNUG_OK;
}

static snug_status build(struct ini_network *network, const struct text *text)
{
    struct ini_cursor *cursor = &network->cursor;
    section_vec sections = {0};
    id_vec order = {0};
    TRY(snug_ini_parse(cursor, text, &sections));
    TRY(snug_ini_read_settings(network, &sections));
    TRY(snug_ini_list_layers(network, &sections));
    TRY(snug_ini_connect(network, &order));
    for (size_t i = 0; i < order.count; i++)
        TRY(snug_ini_add_layer(network, &network->layers.at[order.at[i]]));
    TRY(snug_graph_set_ends(network->graph, SNUG_MAIN_REGION, network->inputs.at,
                            network->inputs.count, network->outputs.at, network->outputs.count,
                            cursor->err));
    TRY(snug_graph_finish(network->graph, cursor->err));
    return mark_indices(cursor->pool, network->graph);
}

static snug_status read_ini(struct pool *scratch, snug_model *model, const struct text *text,
                            snug_error *err)
{
    TRY(snug_graph_create(&model->pool.allocator, &model->own_graph, err));
    model->graph = model->own_graph;
    struct ini_network network = {.cursor = {.pool = scratch, .err = err},
                                  .model = model,
                                  .graph = model->own_graph,
                                  .batch = 1,
                                  .is_training = model->load_options->train != NULL};
    NEW(&model->pool, network.details, 1);
    *network.details = (struct ini_details){.decays = {0.9, 0.999}, .epsilon = 1e-7};
    model->details = network.details;
    snug_status status = build(&network, text);
    for (size_t i = 0; i < network.backbones.count; i++)
        snug_graph_destroy(network.backbones.at[i]);
    if (status == SNUG_BAD_INPUT && network.cursor.section)
        snug_error_prefix(err, "[%.*s]: ", SHOWN(network.cursor.section->name));
    return snug_locate(status, network.cursor.text, network.cursor.at, err);
}

const struct format snug_ini_format = {
    .kind = "ini",
    .extension = ".ini",
    .owns_text = snug_ini_starts_with_section,
    .read_text = read_ini,
    .constants_are = "weights",
    .not_counted = "the scratch of kernels, such as a convolution's columns"};
