/* How each instruction can be split across devices. Every node of its operands and of its result
 * gets labels (ir/graph/axes.h). */
#ifndef SNUG_FORMATS_HLO_AXES_AXES_H
#define SNUG_FORMATS_HLO_AXES_AXES_H

#include "formats/hlo/flow.h"
#include "ops/labels.h"

struct labeller {
    struct pool *pool;
    const struct module *module;
    struct labels **fused;         /* For each computation; NULL unless a fusion runs it. */
    VEC(struct labelled) operands; /* Those of the instruction that was labelled last. */
};

/* Call this before the others. */
snug_status snug_hlo_label_fusions(struct pool *pool, const struct module *module,
                                   struct labeller *labeller);

/* The labels are valid until the next call. */
snug_status snug_hlo_label(struct labeller *labeller, const struct instruction *instruction,
                           struct labels *labels);

/* For an instruction other than a fusion, whose operands are all arrays. */
void snug_hlo_apply_axes_rule(const struct module *module, const struct instruction *instruction,
                              struct labels *labels);

/* For two shapes of the same bytes: the dimension of `to` whose split gives the same shards as
 * splitting `axis` of `from`, or SIZE_MAX. */
size_t snug_hlo_cast_axis(const struct shape *from, size_t axis, const struct shape *to);

/* `outputs` has the operator's tensors. */
snug_status snug_hlo_axes(struct labeller *labeller, const struct flow *flow,
                          const struct hlo_action *action, const uint32_t *outputs,
                          const char **axes);

static inline struct labelled unlabelled(const struct shape *shape)
{
    return (struct labelled){shape->dimensions, shape->type ? shape->rank : 0, .is_present = true};
}

#endif
