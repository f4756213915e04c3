#include "codegen/compiled.h"

#include "codegen/write/write.h"

static snug_status write_c(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                           snug_output output, struct out *out, snug_error *err)
{
    struct script script;
    const char *file = snug_format(scratch, "%s.c", model->compiled->name);
    NEED(file);
    struct c_writer writer = {scratch, &script, model->compiled->name, snug_prefix_of(file),
                              out,     err};
    if (plan->is_timed || is_unpacked(plan) || plan->memories.count > 1)
        return BAD_INPUT(err, "a compiled model needs offsets in one arena");
    TRY(snug_make_script(scratch, &model->compiled->program, plan, &script));
    return output == SNUG_OUTPUT_HEADER      ? snug_write_c_header(&writer)
           : output == SNUG_OUTPUT_SELF_TEST ? snug_write_c_self_test(&writer)
                                             : snug_write_c_source(&writer);
}

static const struct format COMPILED = {.kind = "compiled",
                                       .extension = ".c",
                                       .write_c = write_c,
                                       .not_counted = "the state and the stack"};

/* Input 0 becomes the output of one more operator, and an empty tensor takes its place. */
static snug_status add_feed(snug_model *made, const snug_graph *source,
                            struct operation *operations, snug_error *err)
{
    const struct region *main = &source->regions.at[SNUG_MAIN_REGION];
    snug_tensor_spec empty = SNUG_TENSOR_SPEC_INIT;
    snug_op_spec feed = SNUG_OP_SPEC_INIT;
    uint32_t *inputs;
    if (!main->inputs.count || !in_arena(source, main->inputs.at[0]))
        return BAD_INPUT(err, "it has no input to feed by rows");
    TRY(snug_graph_create(&made->pool.allocator, &made->own_forward, err));
    snug_graph *graph = made->own_forward;
    TRY(snug_copy_all_but_ops(source, graph, err));
    NEED(inputs = snug_copy(&made->pool, main->inputs.at, main->inputs.count * sizeof *inputs));
    empty.name = "fed input", empty.type = "int8", empty.shape = &(int64_t){0}, empty.rank = 1;
    TRY(snug_add_named_tensor(&made->pool, graph, empty, inputs, err));
    TRY(snug_graph_set_ends(graph, SNUG_MAIN_REGION, inputs, main->inputs.count, main->outputs.at,
                            main->outputs.count, err));
    feed.name = feed.type = "feed", feed.outputs = main->inputs.at, feed.output_count = 1;
    for (uint32_t id = 0; id <= source->ops.count; id++) {
        if (id == main->end_op)
            TRY(snug_graph_add_op(graph, &feed, NULL, err));
        if (id == source->ops.count)
            break;
        snug_op_spec spec = snug_spec_of_op(&source->ops.at[id]);
        uint32_t *after;
        NEW(&made->pool, after, spec.after_count);
        for (size_t i = 0; i < spec.after_count; i++)
            after[i] = spec.after[i] + (id >= main->end_op);
        spec.after = after;
        TRY(snug_copy_op(&source->ops.at[id], &spec, graph, err));
    }
    memmove(operations + main->end_op + 1, operations + main->end_op,
            (source->ops.count - main->end_op) * sizeof *operations);
    operations[main->end_op] = (struct operation){.verb = "feed"};
    return snug_graph_finish(graph, err);
}

snug_status snug_lower_model(const snug_model *model, const snug_compiling *how,
                             snug_model **compiled, snug_error *err)
{
    struct operation *operations;
    struct compiled *it;
    TRY(snug_create_model(&model->pool.allocator, model->name, compiled));
    snug_model *made = *compiled;
    snug_adopt_parent(made, model);
    NEW(&made->pool, it, 1);
    NEW(&made->pool, operations, model->graph->ops.count + 1);
    TRY(model->format->list_operations(&made->pool, model, operations, err));
    if (how->feeds_rows)
        TRY(add_feed(made, model->graph, operations, err));
    *it = (struct compiled){{.pool = &made->pool,
                             .source = how->feeds_rows ? made->own_forward : model->graph,
                             .operations = operations},
                            .source = model};
    NEED(it->name = snug_copy_text(&made->pool, how->name, strlen(how->name)));
    made->format = &COMPILED;
    made->source = model->source;
    made->compiled = it;
    TRY(snug_lower_program(&it->program, err));
    TRY(snug_graph_of_units(&it->program, (unit_vec){0}, &made->own_graph, err));
    made->graph = made->own_graph;
    return SNUG_OK;
}
