#include "codegen/compiled.h"

#include "codegen/import/import.h"
#include "codegen/write/write.h"
#include "ir/target/target.h"

static snug_status write_c(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                           snug_output output, struct out *out, snug_error *err)
{
    struct script script;
    const char *file = snug_format(scratch, "%s.c", model->compiled->name);
    NEED(file);
    struct c_writer writer = {scratch, &script, model->compiled->name, snug_prefix_of(file),
                              out,     err};
    TRY(snug_make_script(scratch, &model->compiled->program, plan, &script, err));
    if (output == SNUG_OUTPUT_SOURCE)
        TRY(snug_check_loops(scratch, &script, plan, err));
    return output == SNUG_OUTPUT_HEADER      ? snug_write_c_header(&writer)
           : output == SNUG_OUTPUT_SELF_TEST ? snug_write_c_self_test(&writer)
                                             : snug_write_c_source(&writer);
}

static const struct format COMPILED = {.kind = "compiled",
                                       .extension = ".c",
                                       .write_c = write_c,
                                       .not_counted = "the state and the stack"};

snug_status snug_lower_model(const snug_model *model, const snug_compiling *how, const char *cpu,
                             const snug_target *target, snug_model **compiled, snug_error *err)
{
    struct imported *imported;
    struct compiled *it;
    TRY(snug_create_model(&model->pool.allocator, model->name, compiled));
    snug_model *made = *compiled;
    snug_adopt_parent(made, model);
    NEW(&made->pool, it, 1);
    NEW(&made->pool, imported, 1);
    snug_status status = snug_import(&made->pool, model, how, imported, err);
    made->own_earlier[0] = imported->own_graph;
    TRY(status);
    TRY(snug_prepare_graph(&made->pool, imported->graph, imported->operations, how,
                           &made->own_earlier[1], err));
    *it = (struct compiled){{&made->pool, made->own_earlier[1], imported, .cpu = cpu},
                            .original = model};
    NEED(it->name = snug_copy_text(&made->pool, how->name, strlen(how->name)));
    made->format = &COMPILED;
    made->source = model->source;
    made->compiled = it;
    TRY(snug_lower_program(&it->program, err));
    if (target)
        TRY(snug_offer_constants(&it->program, target->constants_tier != HOME));
    TRY(snug_graph_of_units(&it->program, (unit_vec){0}, &made->own_graph, err));
    made->graph = made->own_graph;
    return SNUG_OK;
}

snug_status snug_unroll(struct pool *pool, const snug_model **model, const snug_plan **plan,
                        snug_error *err)
{
    if (!(*plan)->loops.count || !(*model)->compiled)
        return SNUG_OK;
    const struct program *program = &(*model)->compiled->program;
    snug_graph *graph;
    snug_model *flat;
    snug_plan *unrolled;
    TRY(snug_require_own_loops(program, *plan, err));
    NEW(pool, flat, 1);
    NEW(pool, unrolled, 1);
    NEED(graph = snug_copy(pool, (*model)->graph, sizeof *graph));
    NEED(graph->tensors.at =
             snug_copy(pool, graph->tensors.at, graph->tensors.count * sizeof *graph->tensors.at));
    graph->ops = program->graph->ops;
    for (size_t t = 0; t < graph->tensors.count; t++) {
        bool is_added = t >= program->graph->tensors.count;
        graph->tensors.at[t].producer =
            is_added ? SNUG_NONE : program->graph->tensors.at[t].producer;
        graph->tensors.at[t].is_scratch = is_added;
    }
    flat->pool = snug_pool(&pool->allocator);
    snug_borrow_model(flat, *model);
    flat->graph = graph;
    TRY(snug_unroll_plan(pool, program, graph, *plan, unrolled));
    *model = flat, *plan = unrolled;
    return SNUG_OK;
}
