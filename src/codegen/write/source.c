/* The C file: kernels, constants, and the functions of the header. */
#include "codegen/write/write.h"

enum {
    LINE_FIELDS = 4
};

static void put_address(const struct c_writer *writer, struct address address)
{
    if (address.space == SPACE_NONE)
        snug_put(writer->out, "NULL");
    else if (address.space == SPACE_READER)
        snug_put(writer->out, "&reader");
    else if (address.bank)
        snug_put_format(writer->out, "bank%" PRIu32 " + %" PRIu64, address.bank,
                        address.offset - writer->script->banks.at[address.bank].base);
    else if (address.space != SPACE_FLASH)
        snug_put_format(writer->out, "%s + %" PRIu64,
                        address.space == SPACE_ARENA ? "arena" : "state", address.offset);
    else if (address.offset)
        snug_put_format(writer->out, "(const char *)%s + %" PRIu64,
                        writer->script->program.arrays.at[address.array].name, address.offset);
    else
        snug_put(writer->out, writer->script->program.arrays.at[address.array].name);
}

static void put_parameters_name(const struct c_writer *writer, const struct statement *statement)
{
    const struct lowered *lowered = lowered_of(writer->script, statement);
    snug_put_format(writer->out, "op%" PRIu32, statement->op);
    if (lowered->calls.count > 1)
        snug_put_format(writer->out, "_%td", statement->call - lowered->calls.at + 1);
}

static void put_parameters(const struct c_writer *writer, const struct statement *statement)
{
    const struct kernel_call *call = statement->call;
    struct out *out = writer->out;
    snug_put_format(out, "static const struct %s ", call->kernel->name);
    put_parameters_name(writer, statement);
    snug_put(out, call->fields.count ? " = {" : " = {0");
    for (size_t i = 0; i < call->fields.count; i++) {
        const struct parameter *field = &call->fields.at[i];
        snug_put(out, i % LINE_FIELDS == 0 && call->fields.count > 2 ? (i ? ",\n    " : "\n    ")
                      : i                                            ? ", "
                                                                     : "");
        snug_put_format(out, ".%s = ", field->name);
        if (field->array != SNUG_NONE) {
            snug_put(out, writer->script->program.arrays.at[field->array].name);
            continue;
        }
        for (size_t k = 0; k < MAX(field->count, 1); k++) {
            snug_put(out, k ? ", " : field->count ? "{" : "");
            snug_put_element(out, field->type, field->at, k);
        }
        snug_put(out, field->count ? "}" : "");
    }
    snug_put(out, "};\n");
}

/* A region that is run from two places has each of its calls twice. */
static snug_status put_constants(const struct c_writer *writer)
{
    const struct script *script = writer->script;
    const struct program *program = &script->program;
    bool **is_put;
    NEW(writer->pool, is_put, program->source->ops.count);
    for (size_t i = 0; i < program->arrays.count; i++)
        if (script->is_array_used[i])
            snug_put_array(writer->out, &program->arrays.at[i]);
    snug_put(writer->out, "\n");
    FOR_EACH (const struct statement, statement, script->statements) {
        const struct lowered *lowered = lowered_of(script, statement);
        const struct operation *operation = &program->operations[statement->op];
        if (!is_put[statement->op])
            NEW(writer->pool, is_put[statement->op], lowered->calls.count + 1);
        bool *is_done =
            &is_put[statement->op][statement->call ? statement->call - lowered->calls.at : 0];
        if (*is_done || (!statement->call && statement->kind != STATEMENT_CUSTOM))
            continue;
        *is_done = true;
        const char *name = snug_format(writer->pool, "op%" PRIu32 "_options", statement->op);
        NEED(name);
        if (statement->call)
            put_parameters(writer, statement);
        else
            snug_put_array(writer->out, &(struct array){name, ELEMENT_UINT8, operation->options,
                                                        operation->option_bytes});
    }
    return SNUG_OK;
}

/* A copy of the parameters, which points to the arrays that were fetched ahead. */
static void put_fetched(const struct c_writer *writer, const struct statement *statement)
{
    const struct kernel_call *call = statement->call;
    snug_put_format(writer->out, "struct %s fetched = ", call->kernel->name);
    put_parameters_name(writer, statement);
    for (size_t i = 0; i < call->fields.count; i++) {
        if (!statement->fields[i].space)
            continue;
        snug_put_format(writer->out, "; fetched.%s = (const void *)(", call->fields.at[i].name);
        put_address(writer, statement->fields[i]);
        snug_put(writer->out, ")");
    }
    snug_put(writer->out, "; ");
}

static void put_call(const struct c_writer *writer, const struct statement *statement, int indent)
{
    const struct kernel_call *call = statement->call;
    const struct row_stage *stage = statement->stage;
    if (stage)
        snug_put_format(
            writer->out,
            "if (find_due(&due, turn, %" PRId32 ", %" PRId32 ", %" PRId32 ", %" PRId32 "))\n%*s",
            statement->loop->batch, stage->delay, stage->period, stage->rows, indent + 4, "");
    snug_put(writer->out, "{ ");
    if (statement->fields)
        put_fetched(writer, statement);
    snug_put_format(writer->out, "%s(&%s", call->kernel->name, statement->fields ? "fetched" : "");
    if (!statement->fields)
        put_parameters_name(writer, statement);
    for (size_t i = 0; i < call->argument_count; i++) {
        struct address address = statement->addresses[i];
        if (address.slots) {
            snug_put_format(writer->out, ", SLOTS(arena, %" PRIu64 ", %s)", address.offset,
                            writer->script->program.arrays.at[address.array].name);
            continue;
        }
        snug_put(writer->out, ", ROWS(");
        put_address(writer, address);
        snug_put_format(writer->out, ", %" PRId32 ")", call->arguments[i].row_bytes);
    }
    snug_put_format(writer->out, stage ? ", due.first, due.end); }\n" : ", 0, %" PRId32 "); }\n",
                    call->rows);
    if (writer->script->program.ops[statement->op].is_feed)
        snug_put_format(writer->out, "%*sif (reader.status != 0)\n%*sreturn reader.status;\n",
                        indent, "", indent + 4, "");
}

static void put_pointers(const struct c_writer *writer, const char *type,
                         const struct address *addresses, size_t count)
{
    snug_put_format(writer->out, count ? "(%s *const[]){" : "NULL", type);
    for (size_t i = 0; i < count; i++) {
        put_address(writer, addresses[i]);
        snug_put(writer->out, i + 1 < count ? ", " : "}");
    }
    snug_put(writer->out, ", ");
}

static void put_custom(const struct c_writer *writer, const struct statement *statement, int indent)
{
    const struct program *program = &writer->script->program;
    const struct op *op = &program->source->ops.at[statement->op];
    snug_put(writer->out, "if ((status = ");
    snug_put_custom_name(writer, statement->op);
    snug_put_format(writer->out, "(%" PRIu32 ", ", statement->op);
    put_pointers(writer, "const void", statement->addresses, op->inputs.count);
    put_pointers(writer, "void", statement->addresses + op->inputs.count, op->outputs.count);
    snug_put_format(writer->out, "op%" PRIu32 "_options, %zu)) != 0)\n%*sreturn status;\n",
                    statement->op, program->operations[statement->op].option_bytes, indent + 4, "");
}

static void put_test(const struct c_writer *writer, const char *start, struct address byte,
                     const char *end)
{
    snug_put_format(writer->out, "%s*(", start);
    put_address(writer, byte);
    snug_put_format(writer->out, ")%s", end);
}

static void put_statement(const struct c_writer *writer, const struct statement *statement,
                          int *indent)
{
    struct out *out = writer->out;
    enum statement_kind kind = statement->kind;
    *indent -= 4 * (kind == STATEMENT_ELSE || kind == STATEMENT_END_IF ||
                    kind == STATEMENT_END_LOOP || kind == STATEMENT_END_TURNS);
    snug_put_format(out, "%*s", *indent, "");
    switch (kind) {
    case STATEMENT_CALL:
        put_call(writer, statement, *indent);
        break;
    case STATEMENT_CUSTOM:
        put_custom(writer, statement, *indent);
        break;
    case STATEMENT_WAIT:
        snug_put(out, "copier->wait(copier->context, ");
        put_address(writer, *statement->addresses);
        snug_put(out, ");\n");
        break;
    case STATEMENT_START:
    case STATEMENT_COPY:
        snug_put(out, kind == STATEMENT_COPY ? "memmove(" : "copier->start(copier->context, ");
        put_address(writer, statement->addresses[1]);
        snug_put(out, ", ");
        put_address(writer, statement->addresses[0]);
        snug_put_format(out, ", %" PRId32 ");\n", statement->addresses[1].bytes);
        break;
    case STATEMENT_TURNS:
        snug_put_format(out,
                        "for (int32_t turn = 0; turn < %" PRId32 "; turn += %" PRId32
                        ") {\n%*sstruct due_rows due;\n",
                        statement->loop->turns, statement->loop->batch, *indent + 4, "");
        break;
    case STATEMENT_IF:
        put_test(writer, "if (", *statement->addresses, ") {\n");
        break;
    case STATEMENT_ONCE:
        put_test(writer, "if (!", *statement->addresses, ") {\n");
        snug_put_format(out, "%*s", *indent + 4, "");
        put_test(writer, "", *statement->addresses, " = 1;\n");
        break;
    case STATEMENT_BREAK:
        put_test(writer, "if (!", *statement->addresses, ")\n");
        snug_put_format(out, "%*sbreak;\n", *indent + 4, "");
        break;
    default:
        snug_put(out, kind == STATEMENT_LOOP   ? "for (;;) {\n"
                      : kind == STATEMENT_ELSE ? "} else {\n"
                                               : "}\n");
    }
    *indent += 4 * (kind == STATEMENT_IF || kind == STATEMENT_ONCE || kind == STATEMENT_ELSE ||
                    kind == STATEMENT_LOOP || kind == STATEMENT_TURNS);
}

static void put_run(const struct c_writer *writer)
{
    int indent = 4;
    if (writer->script->banks.count)
        snug_open_run_of_banks(writer);
    else
        snug_put_format(
            writer->out,
            writer->script->program.fed
                ? "\nint %s_run_rows(void *arena_at, void *state_at,\n"
                  "    int (*read)(void *context, size_t offset, size_t bytes, void *to), "
                  "void *context)\n"
                  "{\n    struct row_reader reader = {read, context, 0};\n    uint8_t *arena = "
                  "arena_at;\n"
                : "\nint %s_run(void *arena_at, void *state_at)\n{\n    uint8_t *arena = "
                  "arena_at;\n",
            writer->prefix.lower);
    snug_put(writer->out, "    uint8_t *state = state_at;\n"
                          "    int status = 0;\n    (void)arena, (void)state;\n");
    FOR_EACH (const struct statement, statement, writer->script->statements)
        put_statement(writer, statement, &indent);
    snug_put(writer->out, "    return status;\n}\n");
}

static void put_reset(const struct c_writer *writer)
{
    const struct program *program = &writer->script->program;
    snug_put_format(writer->out, "\nvoid %s_reset(void *state)\n{\n", writer->prefix.lower);
    snug_put_format(writer->out,
                    program->state_bytes ? "    memset(state, 0, %s_STATE_BYTES);\n"
                                         : "    (void)state;\n",
                    writer->prefix.upper);
    FOR_EACH (struct value *const, value, program->values)
        if ((*value)->is_state && (*value)->reset_byte)
            snug_put_format(writer->out,
                            "    memset((char *)state + %" PRIu64 ", %d, %" PRId32 ");\n",
                            (*value)->state_offset, (*value)->reset_byte, (*value)->bytes);
    if (program->origin->weights.count)
        snug_put_format(writer->out,
                        "    for (uint32_t i = 0; i < %zu; i++)\n        reset_stored(&weights[i], "
                        "state, i);\n",
                        program->origin->weights.count);
    snug_put(writer->out, "}\n");
}

static void put_ends(const struct c_writer *writer, const char *end, const char *qualifier,
                     const struct address *addresses, size_t count)
{
    struct out *out = writer->out;
    snug_put_format(out,
                    "\n%svoid *%s_%s(%svoid *arena_at, int index)\n{\n"
                    "    %suint8_t *arena = arena_at;\n    (void)arena;\n    switch (index) {\n",
                    qualifier, writer->prefix.lower, end, qualifier, qualifier);
    for (size_t i = 0; i < count; i++) {
        snug_put_format(out, "    case %zu: return ", i);
        put_address(writer, addresses[i].space || addresses[i].bytes
                                ? addresses[i]
                                : (struct address){.space = SPACE_ARENA});
        snug_put(out, ";\n");
    }
    snug_put_format(out,
                    "    default: return NULL;\n    }\n}\n\n"
                    "size_t %s_%s_bytes(int index)\n{\n    switch (index) {\n",
                    writer->prefix.lower, end);
    for (size_t i = 0; i < count; i++)
        snug_put_format(out, "    case %zu: return %" PRId32 ";\n", i, addresses[i].bytes);
    snug_put(out, "    default: return 0;\n    }\n}\n");
}

snug_status snug_write_c_source(struct c_writer *writer)
{
    const struct script *script = writer->script;
    snug_put_format(
        writer->out,
        "/* A model, compiled by Snugfit: its kernels, its constants, and the functions that the\n"
        " * header declares. A constant named op7 belongs to the model's operator 7. */\n"
        "#include \"%s.h\"\n\n#include <math.h>\n#include <stdint.h>\n#include <string.h>\n\n",
        writer->stem);
    TRY(snug_put_kernels(writer, NULL));
    TRY(put_constants(writer));
    TRY(snug_define_weights(writer));
    put_reset(writer);
    put_ends(writer, "input", "", script->inputs, script->input_count);
    put_ends(writer, "output", "const ", script->outputs, script->output_count);
    put_run(writer);
    return SNUG_OK;
}
