/* The axes of each opcode. Attributes have not been validated, so a dimension that they name may be
 * out of range. */
#include "base/arith.h"
#include "formats/hlo/axes/axes.h"
#include "formats/hlo/opcodes.h"

struct axes_task {
    const struct module *module;
    const struct instruction *instruction;
    struct labels *labels;
    struct labelled *in, *out; /* `out` is the first array of the result. */
};

static struct slice attribute(const struct axes_task *task, const char *key)
{
    return snug_hlo_attribute(task->instruction->attributes, key);
}

/* SIZE_MAX at the end. */
static size_t next_axis(struct slice *list)
{
    int64_t axis = snug_hlo_next_number(list, -1);
    return axis < 0 ? SIZE_MAX : (size_t)axis;
}

static uint64_t mask_of(const struct axes_task *task, const char *key)
{
    return snug_hlo_axes_in(task->instruction->attributes, key);
}

/* The first dimension from `axis` on that is not in the mask. */
static size_t first_outside(uint64_t mask, size_t axis)
{
    while (axis < MAX_RANK && mask >> axis & 1)
        axis++;
    return axis;
}

static void elementwise(const struct axes_task *task)
{
    for (size_t i = 0; i < task->labels->in_count; i++)
        if (task->in[i].rank && snug_differing_axes(&task->in[i], task->out))
            return;
    if (!is_op(task->instruction, "bitcast-convert") || task->in->rank)
        snug_label_elementwise(task->labels);
}

static void sum(const struct axes_task *task)
{
    elementwise(task);
    snug_pass_sums(task->labels, task->labels->in_count);
}

static void multiply(const struct axes_task *task)
{
    elementwise(task);
    snug_pass_factors(task->labels, 2);
}

static void choose(const struct axes_task *task)
{
    sum(task);
    task->in->passage = 0;
}

static void iota(const struct axes_task *task)
{
    size_t axis = (size_t)snug_hlo_number_in(task->instruction->attributes, "iota_dimension", 0);
    snug_label_all(task->labels, task->out);
    if (axis < task->out->rank)
        task->out->at[axis] = 0;
}

static void broadcast(const struct axes_task *task)
{
    struct slice axes = attribute(task, "dimensions");
    snug_label_all(task->labels, task->out);
    for (size_t i = 0; i < task->in->rank; i++) {
        size_t axis = next_axis(&axes);
        if (task->in->dims[i] != 1)
            snug_tie_axes(task->labels, task->out, axis, task->in, i);
    }
}

static void reshape(const struct axes_task *task)
{
    snug_label_reshape(task->labels, task->in, task->out);
}

static void bitcast(const struct axes_task *task)
{
    const struct shape *from = operand_of(task->module, task->instruction, 0)->shape,
                       *to = task->instruction->shape;
    for (size_t i = 0; i < task->in->rank; i++)
        snug_tie_axes(task->labels, task->in, i, task->out, snug_hlo_cast_axis(from, i, to));
    snug_pass_sums(task->labels, from->type && to->type && strcmp(from->type, to->type) == 0);
}

static void transpose(const struct axes_task *task)
{
    struct slice axes = attribute(task, "dimensions");
    for (size_t k = 0; k < task->out->rank; k++)
        snug_tie_axes(task->labels, task->in, next_axis(&axes), task->out, k);
}

/* A start is clamped to 0 along a dimension that is taken whole. */
static void slice(const struct axes_task *task)
{
    snug_tie_others(task->labels, 1, snug_differing_axes(task->in, task->out));
}

static void update_slice(const struct axes_task *task)
{
    snug_tie_others(task->labels, 2, snug_differing_axes(task->in, task->in + 1));
    snug_pass_sums(task->labels, 2);
}

static void along_dimensions(const struct axes_task *task)
{
    snug_tie_others(task->labels, task->labels->in_count, mask_of(task, "dimensions"));
}

static void concatenate(const struct axes_task *task)
{
    along_dimensions(task);
    snug_pass_sums(task->labels, task->labels->in_count);
}

/* The dimensions for which a list such as "0_0x1_2" has another digit than `plain`. */
static uint64_t axes_other_than(struct slice list, char plain)
{
    uint64_t mask = 0;
    int64_t axis = 0;
    for (const char *at = list.begin; at && at < list.end; at++) {
        axis += *at == 'x';
        if (is_digit(*at) && (*at != plain || (at + 1 < list.end && is_digit(at[1]))))
            mask |= axis_bit(axis);
    }
    return mask;
}

static void pad(const struct axes_task *task)
{
    snug_tie_others(task->labels, 1, axes_other_than(attribute(task, "padding"), '0'));
}

/* Whether its computation only adds its two parameters. */
static bool only_adds(const struct axes_task *task)
{
    if (task->instruction->callees.count != 1 || !snug_adds_up(task->instruction->shape->type))
        return false;
    const struct computation *callee =
        &task->module->computations.at[task->instruction->callees.at[0]];
    const struct instruction *root = instruction_at(task->module, callee->root);
    return callee->instructions.count == 3 && callee->parameters.count == 2 && is_op(root, "add") &&
           root->operands.count == 2 && root->operands.at[0] != root->operands.at[1];
}

static void reduce(const struct axes_task *task)
{
    struct labels *labels = task->labels;
    uint64_t reduced = mask_of(task, "dimensions");
    if (labels->in_count == 2 && only_adds(task)) {
        snug_label_all(labels, task->in);
        snug_pass_sums(labels, 1);
        task->in[1].is_marked = true;
    }
    for (size_t k = 0, i = 0; (i = first_outside(reduced, i)) < task->in->rank; i++, k++)
        for (size_t other = 1; other < labels->in_count + labels->out_count; other++)
            snug_tie_axes(labels, task->in, i, &task->in[other], other < labels->in_count ? i : k);
}

/* A dimension splits where the windows tile it exactly. */
static void reduce_window(const struct axes_task *task)
{
    struct hlo_window window = snug_hlo_window(task->instruction);
    uint64_t mask = axes_other_than(window.paddings, '0') |
                    axes_other_than(window.base_dilations, '1') |
                    axes_other_than(window.dilations, '1');
    for (size_t i = 0; i < task->in->rank; i++) {
        int64_t size = snug_hlo_next_number(&window.sizes, 1);
        if (size != snug_hlo_next_number(&window.strides, 1) || size < 1 ||
            task->in->dims[i] % size)
            mask |= axis_bit((int64_t)i);
    }
    snug_tie_others(task->labels, task->labels->in_count, mask);
}

/* The result has the batch dimensions, and then each side's free ones. */
static void dot(const struct axes_task *task)
{
    static const char *const KEYS[2][2] = {{"lhs_batch_dims", "rhs_batch_dims"},
                                           {"lhs_contracting_dims", "rhs_contracting_dims"}};
    uint64_t taken[2] = {0, 0};
    size_t k = 0;
    for (size_t is_summed = 0; is_summed < 2; is_summed++) {
        struct slice lefts = attribute(task, KEYS[is_summed][0]),
                     rights = attribute(task, KEYS[is_summed][1]);
        for (size_t left; (left = next_axis(&lefts)) < task->in->rank;) {
            size_t right = next_axis(&rights);
            snug_tie_axes(task->labels, task->in, left, task->in + 1, right);
            snug_tie_axes(task->labels, task->in, left, task->out, is_summed ? SIZE_MAX : k++);
            taken[0] |= axis_bit((int64_t)left);
            taken[1] |= axis_bit((int64_t)right);
        }
    }
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; (i = first_outside(taken[side], i)) < task->in[side].rank; i++)
            snug_tie_axes(task->labels, &task->in[side], i, task->out, k++);
    snug_pass_factors(task->labels, 2);
}

static void convolve(const struct axes_task *task)
{
    struct slice names = attribute(task, "dim_labels");
    struct labels *labels = task->labels;
    int64_t groups = snug_hlo_number_in(task->instruction->attributes, "feature_group_count", 1);
    size_t features = (size_t)snug_hlo_axis_of(names, 0, 'f'),
           made = (size_t)snug_hlo_axis_of(names, 2, 'f');
    snug_pass_factors(labels, 2);
    if (axes_other_than(attribute(task, "batch_group_count"), '1'))
        return;
    snug_tie_axes(labels, task->in, (size_t)snug_hlo_axis_of(names, 0, 'b'), task->out,
                  (size_t)snug_hlo_axis_of(names, 2, 'b'));
    snug_tie_axes(labels, task->out, made, task->in + 1, (size_t)snug_hlo_axis_of(names, 1, 'o'));
    if (groups > 1)
        snug_limit_label(labels, snug_tie_axes(labels, task->out, made, task->in, features),
                         groups);
    else
        snug_tie_axes(labels, task->in, features, task->in + 1,
                      (size_t)snug_hlo_axis_of(names, 1, 'i'));
}

/* A gather and a scatter have the same attributes under different names. */
struct indexing {
    const char *windows, *collapsed, *indexed, *table_batch, *index_batch;
};

/* `slices` is a gather's result or a scatter's updates. Each of its dimensions comes from the
 * indices, or is a window on the table. */
static void tie_slices(const struct axes_task *task, struct indexing keys, struct labelled *slices)
{
    struct labelled *table = task->in, *indices = task->in + 1;
    struct slice table_batch = attribute(task, keys.table_batch),
                 index_batch = attribute(task, keys.index_batch);
    uint64_t windows = mask_of(task, keys.windows), indexed = mask_of(task, keys.indexed),
             dropped = mask_of(task, keys.collapsed) | mask_of(task, keys.table_batch),
             vectors = axis_bit(
                 snug_hlo_number_in(task->instruction->attributes, "index_vector_dim", -1));
    for (size_t k = 0, i = 0, t = 0; k < slices->rank; k++) {
        if (!(windows >> k & 1)) {
            i = first_outside(vectors, i);
            snug_tie_axes(task->labels, indices, i++, slices, k);
            continue;
        }
        t = first_outside(dropped, t);
        if (t < table->rank && !(indexed >> t & 1) && table->dims[t] == slices->dims[k])
            snug_tie_axes(task->labels, table, t, slices, k);
        t++;
    }
    for (size_t axis; (axis = next_axis(&table_batch)) != SIZE_MAX;)
        snug_tie_axes(task->labels, indices, next_axis(&index_batch), table, axis);
}

static void gather(const struct axes_task *task)
{
    tie_slices(task,
               (struct indexing){"offset_dims", "collapsed_slice_dims", "start_index_map",
                                 "operand_batching_dims", "start_indices_batching_dims"},
               task->out);
}

/* Only sums can be scattered in parts. */
static void scatter(const struct axes_task *task)
{
    if (task->labels->in_count != 3 || !only_adds(task) || snug_differing_axes(task->in, task->out))
        return;
    tie_slices(task,
               (struct indexing){"update_window_dims", "inserted_window_dims",
                                 "scatter_dims_to_operand_dims", "input_batching_dims",
                                 "scatter_indices_batching_dims"},
               task->in + 2);
    memcpy(task->out->at, task->in->at, sizeof task->in->at);
    task->in->is_marked = true;
    task->in[2].passage = 1;
}

static const struct opcode_axes {
    const char *opcode;
    void (*label)(const struct axes_task *task);
    size_t least_operands;
    bool is_linear; /* In its first operand. */
} RULES[] = {{"add", sum, 2, false},
             {"subtract", sum, 2, false},
             {"negate", sum, 1, false},
             {"copy", sum, 1, false},
             {"multiply", multiply, 2, false},
             {"divide", elementwise, 2, true},
             {"convert", elementwise, 1, true},
             {"select", choose, 3, false},
             {"iota", iota, 0, false},
             {"broadcast", broadcast, 1, true},
             {"reshape", reshape, 1, true},
             {"bitcast", bitcast, 1, false},
             {"transpose", transpose, 1, true},
             {"slice", slice, 1, true},
             {"dynamic-slice", slice, 1, true},
             {"dynamic-update-slice", update_slice, 2, false},
             {"concatenate", concatenate, 1, false},
             {"reverse", along_dimensions, 1, true},
             {"sort", along_dimensions, 1, false},
             {"pad", pad, 2, false},
             {"reduce", reduce, 2, false},
             {"reduce-window", reduce_window, 2, false},
             {"dot", dot, 2, false},
             {"convolution", convolve, 2, false},
             {"gather", gather, 2, true},
             {"scatter", scatter, 3, false}};

void snug_hlo_apply_axes_rule(const struct module *module, const struct instruction *instruction,
                              struct labels *labels)
{
    const struct shape *shape = instruction->shape;
    struct axes_task task = {module, instruction, labels, labels->in,
                             labels->out + (shape->nodes > 1)};
    const struct opcode_axes *rule = RULES;
    while (rule < RULES + COUNT_OF(RULES) && !is_op(instruction, rule->opcode))
        rule++;
    if (rule == RULES + COUNT_OF(RULES)) {
        if (shape->type && snug_hlo_traits(instruction->opcode) & ELEMENTWISE)
            elementwise(&task);
    } else if (labels->in_count >= rule->least_operands) {
        snug_pass_sums(labels, rule->is_linear &&
                                   snug_adds_up(operand_of(module, instruction, 0)->shape->type));
        rule->label(&task);
        if (!snug_adds_up(shape->type))
            snug_pass_nothing(labels);
    }
}
