/* A function that tries the compiled model on the user's board. The expected outputs come from
 * running the same script here. */
#include "codegen/kernels/known_inputs.h"
#include "codegen/write/write.h"

enum {
    RUNS = 2 /* The second shows that the state lasts. */
};

struct self_test {
    struct c_writer *writer;
    const struct region *main;
    struct ids inputs;
    struct machine machine;
};

static const struct value *value_of(const struct self_test *it, uint32_t id)
{
    return it->writer->script->program.values.at[id];
}

static char kind_of(const struct value *value)
{
    if (value->type == ELEMENT_FLOAT32)
        return 'f';
    return value->type == ELEMENT_INT8 || value->type == ELEMENT_UINT8 ||
                   value->type == ELEMENT_INT16
               ? 'q'
               : 'i';
}

static struct known_tensor known_input(const struct self_test *it, unsigned run, size_t index)
{
    const struct value *input = value_of(it, it->inputs.at[index]);
    return (struct known_tensor){kind_of(input), MAX(input->width, 1),
                                 input->bytes / MAX(input->width, 1),
                                 (uint32_t)(run * it->inputs.count + index)};
}

/* Runs the script, and writes its outputs as arrays. Input 0 is filled last, so that `known` still
 * describes it if it is fed by rows. */
static snug_status put_expected(struct self_test *it, unsigned run)
{
    const struct script *script = it->writer->script;
    struct known_tensor known;
    for (size_t i = script->input_count; i-- > 0;) {
        known = known_input(it, run, i);
        if (script->inputs[i].space)
            read_known_levels(&known, 0, (size_t)script->inputs[i].bytes,
                              it->machine.arena + script->inputs[i].offset);
    }
    it->machine.reader = (struct row_reader){read_known_levels, &known, 0};
    bool ends = snug_run_script(script, &it->machine);
    it->machine.reader.context = NULL;
    if (!ends)
        return BAD_INPUT(it->writer->err, "a loop does not end on the self-test's inputs");
    for (size_t i = 0; i < script->output_count; i++) {
        const struct value *output = value_of(it, it->main->outputs.at[i]);
        enum element type = output->type == ELEMENT_FLOAT32 || output->type == ELEMENT_INT8
                                ? output->type
                                : ELEMENT_UINT8;
        struct array array = {snug_format(it->writer->pool, "run%u_output%zu", run, i), type,
                              snug_pointer_to(script, script->outputs[i], &it->machine),
                              (size_t)output->bytes / snug_element_width(type)};
        NEED(array.name);
        snug_put_array(it->writer->out, &array);
    }
    return SNUG_OK;
}

static void put_run(const struct self_test *it, unsigned run)
{
    struct out *out = it->writer->out;
    const char *prefix = it->writer->prefix.lower;
    const struct script *script = it->writer->script;
    for (size_t i = script->input_count; i-- > 0;) {
        struct known_tensor known = known_input(it, run, i);
        snug_put_format(out,
                        "    known = (struct known_tensor){'%c', %" PRId32 ", %" PRId32 ", %" PRIu32
                        "};\n",
                        known.kind, known.width, known.count, known.seed);
        if (script->inputs[i].space)
            snug_put_format(
                out, "    read_known_levels(&known, 0, %" PRId32 ", %s_input(arena, %zu));\n",
                script->inputs[i].bytes, prefix, i);
    }
    snug_put_format(out, "    if (%s_%s != 0)\n        return -1;\n", prefix,
                    script->program.fed ? "run_rows(arena, state, read_known_levels, &known)"
                                        : "run(arena, state)");
    for (size_t i = 0; i < it->main->outputs.count; i++) {
        const struct value *output = value_of(it, it->main->outputs.at[i]);
        bool is_real = output->type == ELEMENT_FLOAT32;
        snug_put_format(out,
                        "    if (%s(%s_output(arena, %zu), run%u_output%zu, %" PRId32
                        "))\n        return %zu;\n",
                        is_real ? "!floats_agree" : "memcmp", prefix, i, run, i,
                        is_real ? output->elements : output->bytes, i + 1);
    }
}

snug_status snug_write_c_self_test(struct c_writer *writer)
{
    const struct program *program = &writer->script->program;
    struct self_test it = {.writer = writer, .main = &program->graph->regions.at[SNUG_MAIN_REGION]};
    for (size_t id = 0; id < program->graph->ops.count; id++)
        if (program->ops[id].is_custom)
            return BAD_INPUT(
                writer->err,
                "only your function knows the results of operator %zu, so there is no self-test",
                id);
    NEW(writer->pool, it.machine.arena, (size_t)MIN(writer->script->arena_bytes, SIZE_MAX));
    NEW(writer->pool, it.machine.state, (size_t)MIN(program->state_bytes, SIZE_MAX));
    snug_put(writer->out, "/* A self-test of a model that Snugfit compiled. */\n");
    TRY(snug_put_self_test_kernels(writer));
    TRY(snug_list_given_inputs(writer, &it.inputs));
    snug_reset_state(program, it.machine.state);
    for (unsigned run = 0; run < RUNS; run++)
        TRY(put_expected(&it, run));
    snug_put_format(writer->out,
                    "\nint %s_self_test(void *arena, void *state)\n{\n"
                    "    struct known_tensor known;\n    (void)known;\n    %s_reset(state);\n",
                    writer->prefix.lower, writer->prefix.lower);
    for (unsigned run = 0; run < RUNS; run++)
        put_run(&it, run);
    snug_put_format(writer->out, "    %s_reset(state);\n    return 0;\n}\n", writer->prefix.lower);
    return SNUG_OK;
}
