/* The functions that read and write the weights in a compiled model's state. */
#include "codegen/kernels/progress.h"
#include "codegen/write/write.h"

static void list_in_comment(const struct c_writer *writer)
{
    const struct imported *imported = writer->script->program.imported;
    snug_put(writer->out,
             "\n/* The weights in the state, as floats in the model's own layout.\n *\n");
    FOR_EACH_OF (const struct stored_weight, weight, imported->weights.at, imported->listed_count) {
        snug_put_format(writer->out, " *   weight %td: ", weight - imported->weights.at);
        snug_put_remark(writer->out, weight->floats.name);
        snug_put(writer->out, ", ");
        snug_put_shape(writer->out, weight->shape, weight->rank);
        snug_put(writer->out, weight->is_trained ? ", trained\n" : "\n");
    }
    snug_put(writer->out, " */\n");
}

void snug_declare_weights(const struct c_writer *writer)
{
    const struct imported *imported = writer->script->program.imported;
    const char *lower = writer->prefix.lower;
    if (!imported->listed_count)
        return;
    list_in_comment(writer);
    snug_put_format(writer->out,
                    "#define %s_WEIGHT_COUNT %zu\n"
                    "const char *%s_weight_name(int index);\n"
                    "size_t %s_weight_bytes(int index);\n"
                    "void %s_read_weight(const void *state, int index, float *to);\n"
                    "void %s_write_weight(void *state, int index, const float *from);\n",
                    writer->prefix.upper, imported->listed_count, lower, lower, lower, lower);
    if (!imported->parts)
        return;
    snug_put_format(writer->out, "\n#define %s_LEARNING_RATE ", writer->prefix.upper);
    snug_put_element(writer->out, ELEMENT_FLOAT32, &(float){(float)imported->rate}, 0);
    snug_put_format(writer->out,
                    " /* After a reset. */\nvoid %s_set_learning_rate(void *state, float rate);\n",
                    lower);
}

static void put_entry(struct out *out, const struct stored_floats *weight, size_t index)
{
    snug_put(out, "    {");
    snug_put_literal(out, weight->name);
    snug_put_format(out, ", %zu, %" PRId32 ", ", weight->offset, weight->count);
    snug_put_format(out, weight->initial ? "weight%zu, " : "NULL, ", index);
    snug_put_element(out, ELEMENT_FLOAT32, &weight->centre, 0);
    snug_put(out, ", ");
    snug_put_element(out, ELEMENT_FLOAT32, &weight->range, 0);
    snug_put_format(out, ", %" PRId32 ", {", weight->loop_count);
    for (int32_t i = 0; i < MAX(weight->loop_count, 1); i++)
        snug_put_format(out, "%s{%" PRId32 ", %" PRId32 "}", i ? ", " : "", weight->loops[i][0],
                        weight->loops[i][1]);
    snug_put(out, "}},\n");
}

static void put_functions(const struct c_writer *writer)
{
    const struct program *program = &writer->script->program;
    const char *lower = writer->prefix.lower;
    snug_put_format(
        writer->out,
        "\nstatic int32_t floats_of_weight(int index)\n{\n"
        "    return index >= 0 && index < %s_WEIGHT_COUNT ? weights[index].count : 0;\n}\n\n"
        "const char *%s_weight_name(int index)\n{\n"
        "    return floats_of_weight(index) ? weights[index].name : NULL;\n}\n\n"
        "size_t %s_weight_bytes(int index)\n{\n"
        "    return (size_t)floats_of_weight(index) * sizeof(float);\n}\n\n"
        "void %s_read_weight(const void *state, int index, float *to)\n{\n"
        "    for (int32_t i = 0; i < floats_of_weight(index); i++)\n"
        "        to[i] = *stored_at(&weights[index], state, i);\n}\n\n"
        "void %s_write_weight(void *state, int index, const float *from)\n{\n"
        "    for (int32_t i = 0; i < floats_of_weight(index); i++)\n"
        "        *stored_at(&weights[index], state, i) = from[i];\n}\n",
        writer->prefix.upper, lower, lower, lower, lower);
    if (program->imported->parts)
        snug_put_format(writer->out,
                        "\nvoid %s_set_learning_rate(void *state, float rate)\n{\n"
                        "    memcpy((char *)state + %" PRIu64 ", &rate, sizeof rate);\n}\n",
                        lower,
                        program->values.at[program->imported->progress]->state_offset +
                            offsetof(struct training_progress, rate));
}

snug_status snug_define_weights(const struct c_writer *writer)
{
    const struct imported *imported = writer->script->program.imported;
    if (!imported->weights.count)
        return SNUG_OK;
    for (size_t i = 0; i < imported->weights.count; i++) {
        const struct stored_floats *weight = &imported->weights.at[i].floats;
        struct array initial = {snug_format(writer->pool, "weight%zu", i), ELEMENT_FLOAT32,
                                weight->initial, (size_t)weight->count};
        NEED(initial.name);
        if (weight->initial)
            snug_put_array(writer->out, &initial);
    }
    snug_put(writer->out, "static const struct stored_floats weights[] = {\n");
    for (size_t i = 0; i < imported->weights.count; i++)
        put_entry(writer->out, &imported->weights.at[i].floats, i);
    snug_put(writer->out, "};\n");
    put_functions(writer);
    return SNUG_OK;
}
