/* Derives the sharding axes of the step's operators from those of the forward operators.
 *
 * A gradient has the labels of its tensor. If each device can run an operator on its shards, it can
 * also differentiate what it ran, and the gradient of a replicated input is a partial sum:
 *
 *     forward     x, w  -> y      mk,kn->mn
 *     backward    dy, w -> dx     mn,kn->mk     a partial sum if n is split (tensor parallelism)
 *     gradient    dy, x -> dw     mn,mk->kn     a partial sum if m is split (data parallelism)
 *
 * See Shazeer et al., "Mesh-TensorFlow: Deep Learning for Supercomputers" (2018). */
#include "transform/train/train.h"

static uint64_t label_bit(char label)
{
    return label ? (uint64_t)1 << label_number(label) : 0;
}

static uint64_t labels_of(const struct labelled *operand)
{
    uint64_t set = 0;
    for (size_t axis = 0; axis < operand->rank; axis++)
        set |= label_bit(operand->at[axis]);
    return set;
}

static struct labelled unlabelled(const snug_graph *graph, uint32_t id)
{
    if (id == SNUG_NONE)
        return (struct labelled){0};
    return (struct labelled){graph->tensors.at[id].shape, graph->tensors.at[id].rank,
                             .is_present = true};
}

static snug_status open_origin(struct trainer *trainer, size_t in_count, size_t out_count)
{
    snug_release(trainer->pool, trainer->origin.in);
    return snug_open_labels(trainer->pool, in_count, out_count, &trainer->origin);
}

static bool is_batched(const struct trainer *trainer, uint32_t tensor)
{
    return tensor != SNUG_NONE && !is_unbatched(trainer, tensor);
}

/* A new batch size changes the first dimension of each batched operand. A label on that dimension
 * stays valid only if every batched operand has it there and no other operand has it. Returns the
 * labels that become invalid. */
static uint64_t broken_by_batch(const struct trainer *trainer, const struct op *op)
{
    uint64_t on_any = 0, on_all = UINT64_MAX;
    for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++) {
        const struct labelled *operand = &trainer->origin.in[i];
        if (is_batched(trainer, operand_at(op, i))) {
            on_any |= label_bit(operand->at[0]);
            on_all &= label_bit(operand->at[0]);
        } else {
            on_all &= ~labels_of(operand);
        }
    }
    return on_any & ~on_all;
}

/* A model of batch size 1 has no label for the batch, so this adds one. Samples are independent,
 * except in a batch normalisation that computes its own statistics. */
static void label_samples(struct trainer *trainer, const struct op *op)
{
    struct labels *origin = &trainer->origin;
    size_t count = op->inputs.count + op->outputs.count;
    if (op->kind == KIND_BATCH_NORM &&
        (op->inputs.count <= FIRST_STATISTIC || op->outputs.count > 1))
        return;
    for (size_t i = 0; i < count; i++) {
        const struct labelled *operand = &origin->in[i];
        bool is_output = i >= op->inputs.count;
        if (is_batched(trainer, operand_at(op, i))
                ? !operand->rank || operand->at[0] || (is_output && operand->is_marked)
                : is_output && operand->is_present)
            return;
    }
    char label = snug_new_label(origin);
    for (size_t i = 0; i < count; i++)
        if (is_batched(trainer, operand_at(op, i)))
            origin->in[i].at[0] = label;
    snug_limit_label(origin, label, (int64_t)trainer->options.batch);
}

/* Moves the labels from the model's shapes to the step's. An operand whose shape could not be
 * scaled loses its labels. */
static void change_batch(struct trainer *trainer, const struct op *op)
{
    struct labels *origin = &trainer->origin;
    uint64_t broken = broken_by_batch(trainer, op);
    for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++) {
        struct labelled *operand = &origin->in[i];
        struct labelled scaled = unlabelled(trainer->step, operand_at(op, i));
        broken |= scaled.rank == operand->rank ? 0 : labels_of(operand);
        operand->dims = scaled.dims, operand->rank = scaled.rank;
    }
    for (unsigned number = 0; number < origin->used; number++)
        if (broken >> number & 1)
            snug_drop_label(origin, label_letter(number));
    if (trainer->own_batch == 1 && (op->kind != KIND_UNKNOWN || op->axes))
        label_samples(trainer, op);
}

snug_status snug_derive_from_op(struct trainer *trainer, const struct op *op)
{
    struct labels *origin = &trainer->origin;
    const char *axes = op->axes;
    size_t count = op->inputs.count + op->outputs.count;
    TRY(open_origin(trainer, op->inputs.count, op->outputs.count));
    for (size_t i = 0; i < count; i++)
        origin->in[i] = unlabelled(trainer->forward, operand_at(op, i));
    if (op->has_effects || op->reads_view || (op->is_random && op->kind != KIND_DROPOUT))
        return SNUG_OK;
    if (!axes)
        TRY(snug_axes_of_kind(trainer->pool, trainer->forward, op, &axes));
    if (axes)
        snug_parse_labels(axes, origin);
    if (trainer->options.batch != trainer->own_batch)
        change_batch(trainer, op);
    /* Record each label's extents now, as a derived operator may lack the operand that has the
     * smallest. */
    for (size_t i = 0; i < count; i++)
        for (size_t axis = 0; axis < origin->in[i].rank; axis++)
            snug_limit_label(origin, origin->in[i].at[axis], origin->in[i].dims[axis]);
    return SNUG_OK;
}

void snug_split_only_with(struct trainer *trainer, uint32_t origin)
{
    trainer->unsplit |= ~labels_of(&trainer->origin.in[origin]);
}

/* The axis of `operand` that corresponds to `axis` of `like`, or SIZE_MAX. Ranks may differ:
 * statistics have an extra leading dimension, and a gradient that passed through an addition has
 * the shape of the sum. */
static size_t matching_axis(const struct labelled *like, size_t axis,
                            const struct labelled *operand)
{
    if (operand->rank >= like->rank) {
        size_t more = operand->rank - like->rank;
        if (memcmp(operand->dims + more, like->dims, like->rank * sizeof *like->dims) == 0)
            return axis + more;
    }
    return snug_reshaped_axis(like, axis, operand);
}

/* Returns the labels that have no place in `operand`. */
static uint64_t copy_labels(const struct labelled *like, struct labelled *operand)
{
    uint64_t lost = 0;
    for (size_t axis = 0; axis < like->rank; axis++) {
        size_t place = like->at[axis] ? matching_axis(like, axis, operand) : SIZE_MAX;
        if (place == SIZE_MAX)
            lost |= label_bit(like->at[axis]);
        else
            operand->at[place] = like->at[axis];
    }
    return lost;
}

static bool adds_up(const struct trainer *trainer, uint32_t tensor)
{
    const char *type = trainer->step->tensors.at[tensor].type;
    return !type || snug_adds_up(type);
}

static bool is_gradient(const struct trainer *trainer, uint32_t tensor)
{
    return trainer->step->tensors.at[tensor].role == ROLE_GRADIENT;
}

/* Gives each gathered operand the labels of its origin. */
static snug_status label_gathered(struct trainer *trainer, const struct labels *origin,
                                  struct labels *labels)
{
    uint64_t unsplit = trainer->unsplit;
    TRY(snug_open_labels(trainer->pool, trainer->inputs.count, trainer->outputs.count, labels));
    labels->used = origin->used;
    memcpy(labels->limits, origin->limits, sizeof labels->limits);
    for (size_t i = 0; i < labels->in_count + labels->out_count; i++) {
        bool is_input = i < labels->in_count;
        size_t k = is_input ? i : i - labels->in_count;
        uint32_t like = (is_input ? trainer->input_origins : trainer->output_origins).at[k];
        labels->in[i] =
            unlabelled(trainer->step, (is_input ? trainer->inputs : trainer->outputs).at[k]);
        if (like != SNUG_NONE)
            unsplit |= copy_labels(&origin->in[like], &labels->in[i]);
    }
    for (unsigned number = 0; number < labels->used; number++)
        if (unsplit >> number & 1)
            snug_drop_label(labels, label_letter(number));
    return SNUG_OK;
}

static snug_status spell(struct trainer *trainer, struct labels *labels, const char **axes)
{
    TRY(snug_spell_labels(trainer->pool, labels, axes));
    snug_release(trainer->pool, labels->in);
    return SNUG_OK;
}

snug_status snug_forward_axes(struct trainer *trainer, bool passes_sums, const char **axes)
{
    const struct labelled *origin = trainer->origin.in;
    struct labels labels;
    TRY(label_gathered(trainer, &trainer->origin, &labels));
    for (size_t i = 0; i < labels.in_count; i++) {
        labels.in[i].is_marked = trainer->input_origins.at[i] == i && origin[i].is_marked;
        labels.in[i].passage = passes_sums ? origin[i].passage : 0;
    }
    for (size_t i = 0; i < labels.out_count; i++)
        labels.out[i].is_marked = trainer->output_origins.at[i] >= trainer->origin.in_count &&
                                  origin[trainer->output_origins.at[i]].is_marked;
    return spell(trainer, &labels, axes);
}

/* An operator that is linear in its gradients lets partial sums through, if all those gradients are
 * partial together. Floats of under 16 bits may be quantised, so they are never partial sums. */
static snug_status gradient_axes(struct trainer *trainer, const struct labels *origin,
                                 bool is_linear, const char **axes)
{
    struct labels labels;
    for (size_t i = 0; i < trainer->outputs.count; i++) {
        if (adds_up(trainer, trainer->outputs.at[i]))
            continue;
        trainer->unsplit |= ~labels_of(&origin->in[trainer->output_origins.at[i]]);
        is_linear = false;
    }
    for (size_t i = 0; i < trainer->inputs.count; i++)
        if (is_gradient(trainer, trainer->inputs.at[i]))
            is_linear &= adds_up(trainer, trainer->inputs.at[i]);
    TRY(label_gathered(trainer, origin, &labels));
    for (size_t i = 0; i < labels.in_count; i++)
        labels.in[i].passage = is_linear && is_gradient(trainer, trainer->inputs.at[i]);
    return spell(trainer, &labels, axes);
}

snug_status snug_backward_axes(struct trainer *trainer, const char **axes)
{
    const struct labels *origin = &trainer->origin;
    bool is_for_addend = false;
    for (size_t i = 0; i < trainer->outputs.count; i++)
        is_for_addend |= trainer->output_origins.at[i] < origin->in_count &&
                         origin->in[trainer->output_origins.at[i]].is_marked;
    /* Splitting along a label that a forward output lacks makes that output a partial sum. Such a
     * split is ruled out if this operator reads the output (a device no longer has its own term),
     * if it computes the gradient of a bias (only one device added that), or if the output is
     * marked as always replicated. */
    for (size_t i = 0; i < trainer->inputs.count; i++) {
        uint32_t like = trainer->input_origins.at[i];
        if (like >= origin->in_count && (!is_gradient(trainer, trainer->inputs.at[i]) ||
                                         is_for_addend || origin->in[like].is_marked))
            snug_split_only_with(trainer, like);
    }
    return gradient_axes(trainer, origin, true, axes);
}

snug_status snug_elementwise_axes(struct trainer *trainer, uint32_t tensor, bool is_linear,
                                  const char **axes)
{
    struct labelled operand = unlabelled(trainer->step, tensor);
    struct labels origin = {.in = &operand, .in_count = 1};
    snug_label_all(&origin, &operand);
    return gradient_axes(trainer, &origin, is_linear, axes);
}
