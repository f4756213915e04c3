/* Sequences and optionals. A sequence is one buffer, with its items end to end. */
#include "formats/onnx/operators/rules.h"

static const struct fact *sequence_in(struct rule *rule)
{
    static const struct fact EMPTY = {.form = SEQUENCE, .type = ONNX_FLOAT, .items = &EMPTY};
    if (has(rule, 0) && rule->in[0]->form == SEQUENCE)
        return rule->in[0];
    snug_rule_fail(rule, "its input 0 is no sequence");
    return &EMPTY;
}

/* If not, the upper bound has room for each item, but not at that item's position. */
static bool is_length_fixed(const struct rule *rule)
{
    return !has(rule, 0) || rule->bounds[0].least->item_count == rule->bounds[0].most->item_count;
}

/* The bound that holds for every item, for when the position is not known. */
static struct fact any_item(struct rule *rule, size_t position)
{
    struct fact least, most;
    if (!snug_onnx_any_item(rule->bounds[0].least, rule->bounds[0].most, &least, &most) &&
        !is_stuck(rule))
        rule->unknown_input = has(rule, position) ? position + 1 : 1;
    rule->depends_on_data = true;
    return rule->runs_on == LOWER_BOUNDS ? least : most;
}

/* Returns the items to fill in; NULL on failure. */
static struct fact *sequence_out(struct rule *rule, enum onnx_type type, int64_t count)
{
    struct fact *items = NULL;
    *rule->out = (struct fact){.form = SEQUENCE, .type = type};
    if (count < 0 || count > ONNX_MAX_ITEMS)
        snug_rule_fail(rule, "a sequence cannot have %" PRId64 " items; the most is %d", count,
                       ONNX_MAX_ITEMS);
    else if (!is_stuck(rule) && !(items = snug_alloc(rule->pool, (size_t)count, sizeof *items)))
        rule->status = SNUG_NO_MEMORY;
    rule->out->items = items;
    rule->out->item_count = items ? (uint32_t)count : 0;
    return items;
}

static void construct(struct rule *rule)
{
    struct fact *items =
        sequence_out(rule, snug_type(rule, "dtype", has(rule, 0) ? rule->in[0]->type : ONNX_FLOAT),
                     (int64_t)rule->in_count);
    for (size_t i = 0; items && i < rule->in_count; i++)
        items[i] = *snug_in(rule, i), items[i].numbers = NULL;
}

static uint32_t position_of(struct rule *rule, size_t input, uint32_t count, uint32_t last)
{
    int64_t position = has(rule, input) ? snug_scalar(rule, input) : last;
    position += position < 0 ? count : 0;
    if (position < 0 || position > last || last > count)
        snug_rule_reject(rule, "a sequence of %" PRIu32 " items has no position %" PRId64, count,
                         position);
    return (uint32_t)position;
}

static void insert(struct rule *rule)
{
    const struct fact *in = sequence_in(rule);
    uint32_t position = position_of(rule, 2, in->item_count, in->item_count);
    struct fact *items = sequence_out(rule, snug_in(rule, 1)->type, in->item_count + 1);
    for (uint32_t i = 0; items && i <= in->item_count; i++) {
        items[i] = i == position ? *snug_in(rule, 1) : in->items[i - (i > position)];
        items[i].numbers = NULL;
    }
}

static void erase(struct rule *rule)
{
    const struct fact *in = sequence_in(rule);
    uint32_t position = position_of(rule, 1, in->item_count, in->item_count - 1);
    struct fact *items = sequence_out(rule, in->type, (int64_t)in->item_count - 1);
    struct fact any = items && !is_length_fixed(rule) ? any_item(rule, 1) : (struct fact){0};
    for (uint32_t i = 0; items && i + 1 < in->item_count; i++)
        items[i] = any.type ? any : in->items[i + (i >= position)];
}

static void item_at(struct rule *rule)
{
    const struct fact *in = sequence_in(rule);
    if (in->item_count && !(snug_is_fixed(rule, 1) && is_length_fixed(rule))) {
        *rule->out = any_item(rule, 1);
        return;
    }
    uint32_t position = position_of(rule, 1, in->item_count, in->item_count - 1);
    if (!is_stuck(rule))
        snug_out_like(rule, 0, &in->items[position]);
}

static void length(struct rule *rule)
{
    union number *number = snug_alloc_elements(rule, scalar_out(rule, 0, ONNX_INT64));
    if (number)
        number->integer = sequence_in(rule)->item_count;
}

static void split(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    uint32_t axis = snug_axis(rule, snug_int(rule, "axis", 0), in->rank);
    bool is_one_size = has(rule, 1) && !snug_in(rule, 1)->rank;
    struct list sizes = (is_one_size ? snug_list : snug_lengths)(rule, "split", 1);
    bool is_even = !sizes.is_given || is_one_size,
         keeps_axis = sizes.is_given || snug_int(rule, "keepdims", 1);
    int64_t total = in->dims[axis], even = nth(sizes, 0, 1),
            count = is_even ? snug_quotient(rule, total + even - 1, even) : (int64_t)sizes.count;
    struct fact *items = sequence_out(rule, in->type, count);
    for (int64_t i = 0; items && i < count; i++) {
        items[i].type = in->type;
        snug_append(rule, &items[i], in, 0, axis);
        if (keeps_axis)
            snug_add_dim(rule, &items[i],
                         is_even ? MIN(even, total - i * even)
                                 : MAX(nth(sizes, (size_t)i, 0), -(rule->runs_on != LOWER_BOUNDS)));
        snug_append(rule, &items[i], in, axis + 1, in->rank);
    }
}

static void join(struct rule *rule)
{
    const struct fact *in = sequence_in(rule);
    if (!in->item_count) {
        snug_rule_reject(rule, "its sequence is empty");
        return;
    }
    struct fact widest = in->items[0];
    uint32_t stacks = snug_int(rule, "new_axis", 0) != 0,
             axis = snug_axis(rule, snug_int(rule, "axis", 0), widest.rank + stacks);
    int64_t total = 0;
    for (uint32_t i = 0; i < in->item_count; i++) {
        total += stacks ? 1 : in->items[i].dims[axis];
        if (!snug_onnx_widen(&widest, &in->items[i]))
            snug_rule_fail(rule, "its items differ in rank or type");
    }
    struct fact *out = snug_out_shaped(rule, 0, widest.type, widest.dims, axis);
    snug_add_dim(rule, out, total);
    snug_append(rule, out, &widest, axis + !stacks, widest.rank);
}

static void optional(struct rule *rule)
{
    *rule->out = has(rule, 0) ? *rule->in[0] : (struct fact){.form = NOTHING, .type = ONNX_FLOAT};
    rule->layout = SAME_BYTES;
}

static void has_element(struct rule *rule)
{
    struct fact *out = scalar_out(rule, 0, ONNX_BOOL);
    union number *number =
        !has(rule, 0) || rule->in[0]->form == NOTHING ? snug_alloc_elements(rule, out) : NULL;
    if (number)
        number->integer = 0;
}

const struct onnx_op snug_onnx_sequences[] = {
    {"SequenceEmpty", construct, KIND_UNKNOWN, NO_FLOPS, 0},
    {"SequenceConstruct", construct, KIND_UNKNOWN, NO_FLOPS, 0},
    {"SequenceInsert", insert, KIND_UNKNOWN, NO_FLOPS, 0},
    {"SequenceErase", erase, KIND_UNKNOWN, NO_FLOPS, 0},
    {"SequenceAt", item_at, KIND_UNKNOWN, NO_FLOPS, 0},
    {"SequenceLength", length, KIND_DISCRETE, READS_SHAPE | NO_FLOPS, 0},
    {"SplitToSequence", split, KIND_UNKNOWN, NO_FLOPS, 0},
    {"ConcatFromSequence", join, KIND_UNKNOWN, NO_FLOPS, 0},
    {"Optional", optional, KIND_RESHAPE, NO_FLOPS, 0},
    {"OptionalGetElement", optional, KIND_RESHAPE, NO_FLOPS, 0},
    {"OptionalHasElement", has_element, KIND_DISCRETE, NO_FLOPS, 0},
    {0}};
