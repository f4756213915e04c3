/* Writes a header's tables of memories and steps. */
#include "formats/native/header/header.h"

void snug_put_memories(struct out *out, const snug_plan *plan, const struct macro_prefix *prefix)
{
    snug_put_format(out, "\n#define %s_MEMORY_COUNT %zuu\n", prefix->upper, plan->memories.count);
    for (size_t m = 0; m < plan->memories.count; m++) {
        snug_put_format(out, "#define %s_MEMORY_%zu_NAME ", prefix->upper, m);
        snug_put_literal(out, plan->memories.at[m].name);
        snug_put_format(out, "\n#define %s_MEMORY_%zu_BYTES %" PRIu64 "u\n", prefix->upper, m,
                        plan->memories.at[m].size);
    }
}

static void put_operands(struct out *out, snug_buffer_list list)
{
    for (size_t i = 0; i < list.count; i++)
        snug_put_format(out, " %" PRId64 ",", list.at[i] == SNUG_NONE ? -1 : (int64_t)list.at[i]);
}

static void put_steps(struct out *out, const snug_plan *plan, const struct macro_prefix *prefix)
{
    static const char *const KINDS[] = {"RUN", "COPY", "WAIT"};
    const char *upper = prefix->upper, *lower = prefix->lower;
    size_t first = 0;
    snug_put_format(
        out,
        "\n/* The schedule. A step's operands are buffers: those it reads, then those it\n"
        " * writes, then its scratch; -1 is none. A copy and its wait read the source and\n"
        " * write the destination. The steps before `end` are those of its regions. */\n"
        "#ifdef %s_WITH_BUFFERS\n#include <stddef.h>\n\n"
        "enum { %s_RUN, %s_COPY, %s_WAIT };\n\n",
        upper, upper, upper, upper);
    snug_put_format(out,
                    "static const struct %s_step {\n"
                    "    int kind;\n"
                    "    long op;\n"
                    "    size_t first_operand, reads, writes, end, scratch;\n"
                    "} %s_steps[%s_STEP_COUNT] = {\n",
                    lower, lower, upper);
    FOR_EACH (const snug_step, step, plan->steps) {
        snug_put_format(out, "    {%s_%s, %" PRId64 ", %zuu, %zuu, %zuu, %" PRIu32 "u, %zuu},\n",
                        upper, KINDS[step->kind],
                        step->kind == SNUG_STEP_OP ? (int64_t)step->op : -1, first,
                        step->reads.count, step->writes.count, step->end, step->scratch.count);
        first += step->reads.count + step->writes.count + step->scratch.count;
    }
    snug_put_format(out, "};\n\nstatic const long %s_operands[] = {\n", lower);
    for (size_t i = 0; i < plan->steps.count; i++) {
        snug_put(out, "   ");
        put_operands(out, plan->steps.at[i].reads);
        put_operands(out, plan->steps.at[i].writes);
        put_operands(out, plan->steps.at[i].scratch);
        snug_put(out, "\n");
    }
    snug_put(out, "    -1};\n#endif\n");
}

void snug_put_schedule(struct out *out, const snug_plan *plan, const struct macro_prefix *prefix)
{
    snug_put_format(out, "\n#define %s_STEP_COUNT %zuu\n", prefix->upper, plan->steps.count);
    if (plan->steps.count)
        put_steps(out, plan, prefix);
}
