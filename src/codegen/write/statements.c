/* The function that runs the model: a line or two of C for each statement of the script. */
#include "codegen/write/write.h"

void snug_put_parameters_name(const struct c_writer *writer, const struct statement *statement)
{
    const struct lowered *lowered = lowered_of(writer->script, statement);
    snug_put_format(writer->out, "op%" PRIu32, statement->op);
    if (lowered->calls.count > 1)
        snug_put_format(writer->out, "_%td", statement->call - lowered->calls.at + 1);
}

/* Declares a copy of the call's parameters that points to the prefetched copies of its arrays. */
static void put_fetched(const struct c_writer *writer, const struct statement *statement)
{
    const struct kernel_call *call = statement->call;
    snug_put_format(writer->out, "struct %s fetched = ", call->kernel->name);
    snug_put_parameters_name(writer, statement);
    for (size_t i = 0; i < call->fields.count; i++) {
        if (!statement->fields[i].space)
            continue;
        snug_put_format(writer->out, "; fetched.%s = (const void *)(", call->fields.at[i].name);
        snug_put_address(writer, statement->fields[i]);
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
        snug_put_parameters_name(writer, statement);
    for (size_t i = 0; i < call->argument_count; i++) {
        struct address address = statement->addresses[i];
        if (address.slots) {
            snug_put_format(writer->out, ", SLOTS(arena, %" PRIu64 ", %s)", address.offset,
                            writer->script->program.arrays.at[address.array].name);
            continue;
        }
        snug_put(writer->out, ", ROWS(");
        snug_put_address(writer, address);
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
        snug_put_address(writer, addresses[i]);
        snug_put(writer->out, i + 1 < count ? ", " : "}");
    }
    snug_put(writer->out, ", ");
}

static void put_custom(const struct c_writer *writer, const struct statement *statement, int indent)
{
    const struct program *program = &writer->script->program;
    const struct op *op = &program->graph->ops.at[statement->op];
    snug_put(writer->out, "if ((status = ");
    snug_put_custom_name(writer, statement->op);
    snug_put_format(writer->out, "(%" PRIu32 ", ", statement->op);
    put_pointers(writer, "const void", statement->addresses, op->inputs.count);
    put_pointers(writer, "void", statement->addresses + op->inputs.count, op->outputs.count);
    snug_put_format(writer->out, "op%" PRIu32 "_options, %zu)) != 0)\n%*sreturn status;\n",
                    statement->op, program->imported->operations[statement->op].option_bytes,
                    indent + 4, "");
}

/* Writes the value of a byte between two pieces of text. */
static void put_byte(const struct c_writer *writer, const char *start, struct address byte,
                     const char *end)
{
    snug_put_format(writer->out, "%s*(", start);
    snug_put_address(writer, byte);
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
        snug_put_address(writer, *statement->addresses);
        snug_put(out, ");\n");
        break;
    case STATEMENT_START:
    case STATEMENT_COPY:
        snug_put(out, kind == STATEMENT_COPY ? "memmove(" : "copier->start(copier->context, ");
        snug_put_address(writer, statement->addresses[1]);
        snug_put(out, ", ");
        snug_put_address(writer, statement->addresses[0]);
        snug_put_format(out, ", %" PRId32 ");\n", statement->addresses[1].bytes);
        break;
    case STATEMENT_TURNS:
        snug_put_format(out,
                        "for (int32_t turn = 0; turn < %" PRId32 "; turn += %" PRId32
                        ") {\n%*sstruct due_rows due;\n",
                        statement->loop->turns, statement->loop->batch, *indent + 4, "");
        break;
    case STATEMENT_IF:
        put_byte(writer, "if (", *statement->addresses, ") {\n");
        break;
    case STATEMENT_ONCE:
        put_byte(writer, "if (!", *statement->addresses, ") {\n");
        snug_put_format(out, "%*s", *indent + 4, "");
        put_byte(writer, "", *statement->addresses, " = 1;\n");
        break;
    case STATEMENT_BREAK:
        put_byte(writer, "if (!", *statement->addresses, ")\n");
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

static void open_run(const struct c_writer *writer)
{
    if (writer->script->program.fed)
        snug_put_format(writer->out,
                        "\nint %s_run_rows(void *arena_at, void *state_at,\n"
                        "    int (*read)(void *context, size_t offset, size_t bytes, void *to), "
                        "void *context)\n{\n"
                        "    struct row_reader reader = {read, context, 0};\n",
                        writer->prefix.lower);
    else
        snug_put_format(writer->out, "\nint %s_run(void *arena_at, void *state_at)\n{\n",
                        writer->prefix.lower);
    snug_put(writer->out, "    uint8_t *arena = arena_at;\n");
}

void snug_put_run_function(const struct c_writer *writer)
{
    int indent = 4;
    if (writer->script->banks.count)
        snug_open_run_of_banks(writer);
    else
        open_run(writer);
    snug_put(writer->out, "    uint8_t *state = state_at;\n"
                          "    int status = 0;\n    (void)arena, (void)state;\n");
    FOR_EACH (const struct statement, statement, writer->script->statements)
        put_statement(writer, statement, &indent);
    snug_put(writer->out, "    return status;\n}\n");
}
