/* Normalisation by the mean and the variance, forward and backward. */
#include "codegen/kernels/normalise_gradient.h"
#include "codegen/lowering.h"

DEFINE_KERNEL(normalise_float, 3);
DEFINE_KERNEL(normalise_gradient, 4);

static int32_t group_count(const struct lowering *it)
{
    return output_at(it, 0)->elements / snug_setting(it, "count");
}

static snug_status set_groups(struct lowering *it, const char *path, struct normalise_float *p)
{
    bool by_columns = snug_setting(it, "by_columns");
    SET_IN(it, path, p->groups, group_count(it));
    SET_IN(it, path, p->count, snug_setting(it, "count"));
    SET_IN(it, path, p->group_step, by_columns ? 1 : p->count);
    SET_IN(it, path, p->step, by_columns ? p->groups : 1);
    SET_IN(it, path, p->epsilon, (float)snug_real_setting(it, "epsilon"));
    return snug_allow_trail(it, 0, 0);
}

static snug_status lower_forward(struct lowering *it)
{
    struct normalise_float *p;
    if (input_at(it, 0)->type != ELEMENT_FLOAT32)
        return snug_refuse_types(it);
    CALL(it, p, normalise_float, group_count(it));
    TRY(set_groups(it, "", p));
    return snug_pass_whole(it, 0, 1, 2);
}

static snug_status lower_backward(struct lowering *it)
{
    struct normalise_gradient *p;
    CALL(it, p, normalise_gradient, group_count(it));
    TRY(set_groups(it, "forward.", &p->forward));
    TRY(snug_allow_trail(it, 1, 0));
    return snug_pass_whole(it, 0, 3, 1);
}

const struct lowering_rule snug_normalising_lowerings[] = {
    {"normalise", lower_forward}, {"normalise_gradient", lower_backward}, {0}};
