/* A function that tries the compiled model on the user's board. The expected outputs come from
 * running the same script here. */
#include "codegen/kernels/known_inputs.h"
#include "codegen/write/write.h"

enum {
    RUNS = 2 /* The second shows that the state lasts. */
};

struct rehearsal {
    struct c_writer *writer;
    const struct region *main;
    uint8_t *arena, *state;
};

static const struct value *value_of(const struct rehearsal *it, uint32_t id)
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

static uint32_t seed_of(const struct rehearsal *it, unsigned run, size_t input)
{
    return (uint32_t)(run * it->main->inputs.count + input);
}

static snug_status put_expected(struct rehearsal *it, unsigned run)
{
    const struct script *script = it->writer->script;
    for (size_t i = 0; i < script->input_count; i++) {
        const struct value *input = value_of(it, it->main->inputs.at[i]);
        if (input->bytes)
            fill_with_known_levels(it->arena + script->inputs[i].offset, kind_of(input),
                                   input->width, input->bytes / input->width, seed_of(it, run, i));
    }
    if (!snug_run_script(script, it->arena, it->state))
        return BAD_INPUT(it->writer->err, "a loop does not end on the self-test's inputs");
    for (size_t i = 0; i < script->output_count; i++) {
        const struct value *output = value_of(it, it->main->outputs.at[i]);
        enum element type = output->type == ELEMENT_FLOAT32 || output->type == ELEMENT_INT8
                                ? output->type
                                : ELEMENT_UINT8;
        struct array array = {snug_format(it->writer->pool, "run%u_output%zu", run, i), type,
                              snug_pointer_to(script, script->outputs[i], it->arena, it->state),
                              (size_t)output->bytes / snug_element_width(type)};
        NEED(array.name);
        snug_put_array(it->writer->out, &array);
    }
    return SNUG_OK;
}

static void put_run(const struct rehearsal *it, unsigned run)
{
    struct out *out = it->writer->out;
    const char *prefix = it->writer->prefix.lower;
    for (size_t i = 0; i < it->main->inputs.count; i++) {
        const struct value *input = value_of(it, it->main->inputs.at[i]);
        if (input->bytes)
            snug_put_format(out,
                            "    fill_with_known_levels(%s_input(arena, %zu), '%c', %" PRId32
                            ", %" PRId32 ", %" PRIu32 ");\n",
                            prefix, i, kind_of(input), input->width, input->bytes / input->width,
                            seed_of(it, run, i));
    }
    snug_put_format(out, "    if (%s_run(arena, state) != 0)\n        return -1;\n", prefix);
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
    struct rehearsal it = {.writer = writer,
                           .main = &program->source->regions.at[SNUG_MAIN_REGION]};
    for (size_t id = 0; id < program->source->ops.count; id++)
        if (program->ops[id].is_custom)
            return BAD_INPUT(
                writer->err,
                "only your function knows the results of operator %zu, so there is no self-test",
                id);
    NEW(writer->pool, it.arena, writer->script->arena_bytes);
    NEW(writer->pool, it.state, program->state_bytes);
    snug_put_format(
        writer->out,
        "/* A self-test of a model that Snugfit compiled. */\n"
        "#include \"%s.h\"\n\n#include <math.h>\n#include <stdint.h>\n#include <string.h>\n\n",
        writer->stem);
    TRY(snug_put_kernels(writer, "known_inputs"));
    snug_reset_state(program, it.state);
    for (unsigned run = 0; run < RUNS; run++)
        TRY(put_expected(&it, run));
    snug_put_format(writer->out,
                    "\nint %s_self_test(void *arena, void *state)\n{\n    %s_reset(state);\n",
                    writer->prefix.lower, writer->prefix.lower);
    for (unsigned run = 0; run < RUNS; run++)
        put_run(&it, run);
    snug_put_format(writer->out, "    %s_reset(state);\n    return 0;\n}\n", writer->prefix.lower);
    return SNUG_OK;
}
