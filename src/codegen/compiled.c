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
    TRY(snug_prepare_graph(&made->pool, model->graph, operations, how->feeds_rows,
                           &made->own_source, err));
    *it = (struct compiled){
        {.pool = &made->pool, .source = made->own_source, .operations = operations},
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
