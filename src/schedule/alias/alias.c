/* Goes through the steps, and greedily takes each alias that destroys no live value. The packer
 * lets the buffers of one alias group overlap freely, so this pass must prove them safe. */
#include "schedule/alias/alias.h"

#include "analysis/inplace.h"
#include "base/arith.h"
#include "base/dump.h"
#include "base/options.h"
#include "schedule/alias/groups.h"
#include "schedule/alias/tuning.h"

/* What the ties so far say about a value's bytes. A value is a buffer, except that all calls of a
 * region share the values of its first call.
 *
 *     c = concat(a, b)    [  a  |  b  ]     a.container = c
 *     r = reshape(a)      [  r  ]           r.origin = a, r.full_origin = a
 *     s = slice(r)          [s]             s.origin = a, s.full_origin = s
 */
struct content {
    uint32_t origin;      /* The value at the root of its views, which may be itself. */
    uint32_t full_origin; /* The same, but following only full-size views. */
    uint32_t container;   /* The concatenation that holds this full origin, or SNUG_NONE. */
    uint32_t overwriter;  /* The output that is written over it, or SNUG_NONE. */
    bool must_last;       /* It is needed after its region ends, so it may not be overwritten. */
};

struct sharer {
    struct pool *pool;
    const struct share_request *request;
    const snug_graph *graph;
    const snug_buffer *buffers;
    struct shares *shares;
    struct groups groups;
    struct content *contents; /* For each value. */
    bool has_parts;           /* A slice or a concatenation was tried. */
    bool has_refusals;        /* An alias that could have saved bytes was refused. */
    struct {
        uint64_t views, overwrites; /* The aliases that were chosen. */
        uint64_t unavailable;       /* The input is needed later, or an operand is taken already. */
        uint64_t conflicts;         /* The two groups could not be joined. */
    } counters;
    uint32_t *value_of;  /* For each buffer. */
    uint32_t *buffer_of; /* For each operand of the present step. */
};

static bool is_contained_in(struct sharer *sharer, uint32_t part, uint32_t whole)
{
    uint32_t depth = 0;
    for (; part != SNUG_NONE && part != whole && depth < MAX_NESTING; depth++)
        part = sharer->contents[part].container;
    sharer->groups.budget -= MIN(depth, sharer->groups.budget);
    return part == whole;
}

static bool is_part_of(struct sharer *sharer, uint32_t a, uint32_t b)
{
    const struct content *contents = sharer->contents;
    return is_contained_in(sharer, contents[a].origin, contents[b].origin) ||
           is_contained_in(sharer, contents[a].full_origin, contents[b].origin);
}

/* Whether a later step writes the pinned `output` in place on `input`. A pinned output's offset is
 * already known, so the two may be put at one offset before that step is reached. */
static bool will_overwrite(const struct sharer *sharer, uint32_t output, uint32_t input)
{
    const snug_buffer *made = &sharer->buffers[output], *taken = &sharer->buffers[input];
    const struct tensor *tensor = &sharer->graph->tensors.at[made->tensor];
    if (!sharer->groups.members[sharer->groups.members[output].group].owns_span ||
        tensor->producer == SNUG_NONE || tensor->region != SNUG_MAIN_REGION || made->is_copy ||
        taken->upper != made->lower + 1 || sharer->contents[sharer->value_of[input]].must_last)
        return false;
    const struct op *op = &sharer->graph->ops.at[tensor->producer];
    FOR_EACH_OF (const snug_sharing, sharing, op->sharing, op->sharing_count)
        if (sharing->kind == SNUG_SHARING_OVERWRITE && sharing->output == made->tensor &&
            sharing->input == taken->tensor)
            return snug_may_share(sharer->graph, sharing, sharer->request->options->share);
    return false;
}

static bool may_overlap(void *context, uint32_t first, uint32_t second, bool start_together)
{
    struct sharer *sharer = context;
    const struct content *contents = sharer->contents;
    uint32_t a = sharer->value_of[first], b = sharer->value_of[second];
    return contents[a].overwriter == b || contents[b].overwriter == a || is_part_of(sharer, a, b) ||
           is_part_of(sharer, b, a) ||
           (start_together &&
            (will_overwrite(sharer, first, second) || will_overwrite(sharer, second, first)));
}

static uint32_t value_now(const struct sharer *sharer, uint32_t tensor)
{
    return sharer->value_of[sharer->buffer_of[tensor]];
}

static bool dies_at(const struct sharer *sharer, uint32_t tensor, uint32_t now)
{
    return sharer->buffers[sharer->buffer_of[tensor]].upper == (int64_t)now + 1 &&
           !sharer->contents[value_now(sharer, tensor)].must_last;
}

/* Records the sharing in the values' contents. If it returns false, the sharing is impossible, and
 * the caller must restore them. */
static bool record_sharing(struct sharer *sharer, const snug_sharing *sharing, uint32_t now)
{
    const struct tensor *tensors = sharer->graph->tensors.at;
    uint32_t made = value_now(sharer, sharing->output);
    struct content *output = &sharer->contents[made],
                   *input = &sharer->contents[value_now(sharer, sharing->input)];
    if (sharing->kind != SNUG_SHARING_VIEW) {
        bool is_free = input->overwriter == SNUG_NONE;
        input->overwriter = made;
        return is_free && dies_at(sharer, sharing->input, now);
    }
    if (tensors[sharing->output].bytes <= tensors[sharing->input].bytes) {
        bool is_own = output->origin == made;
        output->origin = input->origin;
        if (tensors[sharing->output].bytes == tensors[sharing->input].bytes)
            output->full_origin = input->full_origin;
        return is_own;
    }
    struct content *part = &sharer->contents[input->full_origin];
    if (part->container != SNUG_NONE)
        return false;
    part->container = made;
    return true;
}

static snug_tie tie_for(const struct sharer *sharer, const snug_sharing *sharing)
{
    return (snug_tie){sharer->buffer_of[sharing->output], sharer->buffer_of[sharing->input],
                      snug_sharing_distance(sharer->graph, sharing)};
}

static bool is_optional(const struct sharer *sharer, const snug_sharing *sharing)
{
    const bool *unshared = sharer->request->unshared;
    return !sharing->required &&
           !(unshared && (unshared[sharing->output] || unshared[sharing->input])) &&
           snug_may_share(sharer->graph, sharing, sharer->request->options->share) &&
           !sharer->buffers[sharer->buffer_of[sharing->output]].memory &&
           !sharer->buffers[sharer->buffer_of[sharing->input]].memory;
}

static snug_status try_tie(struct sharer *sharer, const snug_sharing *sharing, uint32_t now)
{
    struct content *contents = sharer->contents;
    uint32_t input = value_now(sharer, sharing->input);
    uint32_t touched[] = {value_now(sharer, sharing->output), input, contents[input].full_origin};
    struct content before[] = {contents[touched[0]], contents[touched[1]], contents[touched[2]]};
    snug_tie tie = tie_for(sharer, sharing);
    const struct tensor *tensors = sharer->graph->tensors.at;
    bool is_view = sharing->kind == SNUG_SHARING_VIEW;
    sharer->has_parts |= is_view && tensors[sharing->output].bytes != tensors[sharing->input].bytes;
    bool is_available = record_sharing(sharer, sharing, now);
    if (!is_available || !snug_groups_allow(&sharer->groups, tie, may_overlap, sharer)) {
        sharer->counters.unavailable += !is_available;
        sharer->counters.conflicts += is_available;
        for (size_t i = 0; i < COUNT_OF(touched); i++)
            contents[touched[i]] = before[i];
        sharer->has_refusals |= is_view || dies_at(sharer, sharing->input, now);
        return SNUG_OK;
    }
    sharer->counters.views += is_view;
    sharer->counters.overwrites += !is_view;
    snug_groups_join(&sharer->groups, tie);
    PUSH(sharer->pool, sharer->shares->ties, tie);
    return SNUG_OK;
}

/* A graph may say which inputs each operator should alias, as a mask of 16 bits. */
static bool is_requested(const struct share_request *request, const struct op *op, uint32_t input)
{
    uint16_t tied =
        request->graph->tied ? request->graph->tied[op - request->graph->ops.at] : UINT16_MAX;
    for (size_t i = 0; tied != UINT16_MAX && i < MIN(op->inputs.count, 16); i++)
        if (op->inputs.at[i] == input && tied >> i & 1)
            return true;
    return tied == UINT16_MAX;
}

static snug_status tie_step(struct sharer *sharer, const struct op *op, uint32_t now)
{
    const struct share_request *request = sharer->request;
    bool may_choose = !request->ties_at || request->ties_at[request->plan->steps.at[now].op];
    for (size_t i = 0; i < op->sharing_count; i++)
        if (op->sharing[i].required &&
            snug_may_share(sharer->graph, &op->sharing[i], SNUG_SHARE_NONE))
            record_sharing(sharer, &op->sharing[i], now);
    for (int views = 1; may_choose && views >= 0; views--) {
        for (size_t i = 0; i < op->sharing_count; i++) {
            const snug_sharing *sharing = &op->sharing[i];
            bool has_fixed_offset = sharing->kind != SNUG_SHARING_TRAIL || !sharing->bytes;
            if ((sharing->kind == SNUG_SHARING_VIEW) == views && has_fixed_offset &&
                is_optional(sharer, sharing) && is_requested(request, op, sharing->input))
                TRY(try_tie(sharer, sharing, now));
        }
    }
    return SNUG_OK;
}

/* The packer lets any output overlap an input that is gone by the step's end, so only one output of
 * a step may overlap partly. */
static snug_status trail_step(struct sharer *sharer, const struct op *op, uint32_t now)
{
    const struct member *members = sharer->groups.members;
    struct shares *shares = sharer->shares;
    size_t first = shares->trails.count;
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *sharing = &op->sharing[i];
        if (sharing->kind != SNUG_SHARING_TRAIL || !is_optional(sharer, sharing))
            continue;
        uint64_t common = gcd(sharer->graph->tensors.at[sharing->output].alignment,
                              sharer->graph->tensors.at[sharing->input].alignment);
        struct trail trail = {
            sharer->buffer_of[sharing->output], sharer->buffer_of[sharing->input],
            round_up(MAX(sharing->bytes, 1), lcm(common, sharer->request->options->alignment))};
        bool is_untied = members[trail.output].group != members[trail.input].group &&
                         sharer->contents[value_now(sharer, sharing->output)].origin ==
                             value_now(sharer, sharing->output);
        if (is_untied && dies_at(sharer, sharing->input, now) &&
            trail.distance < sharer->buffers[trail.output].size &&
            (shares->trails.count == first || shares->trails.at[first].output == trail.output))
            PUSH(sharer->pool, shares->trails, trail);
    }
    return SNUG_OK;
}

static void note_operands(struct sharer *sharer, snug_buffer_list list)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.at[i] != SNUG_NONE)
            sharer->buffer_of[sharer->buffers[list.at[i]].tensor] = list.at[i];
}

static void must_last(struct sharer *sharer, snug_buffer_list buffers)
{
    for (size_t i = 0; i < buffers.count; i++)
        if (buffers.at[i] != SNUG_NONE)
            sharer->contents[sharer->value_of[buffers.at[i]]].must_last = true;
}

static snug_status prepare(struct sharer *sharer)
{
    const snug_graph *graph = sharer->graph;
    const snug_plan *plan = sharer->request->plan;
    NEW(sharer->pool, sharer->contents, plan->buffers.count);
    NEW(sharer->pool, sharer->value_of, plan->buffers.count);
    NEW(sharer->pool, sharer->buffer_of, graph->tensors.count);
    for (uint32_t i = (uint32_t)plan->buffers.count; i-- > 0;)
        sharer->buffer_of[sharer->buffers[i].tensor] = i;
    for (uint32_t i = 0; i < plan->buffers.count; i++) {
        uint32_t tensor = sharer->buffers[i].tensor;
        sharer->value_of[i] =
            graph->tensors.at[tensor].region == SNUG_MAIN_REGION ? i : sharer->buffer_of[tensor];
        sharer->contents[i] = (struct content){i, i, SNUG_NONE, SNUG_NONE, false};
    }
    for (size_t i = 0; i < plan->blocks.count; i++)
        must_last(sharer, plan->blocks.at[i].outputs);
    for (size_t i = 0; i < plan->blocks.at[0].inputs.count; i++)
        if (is_kept_input(graph, sharer->request->options->keep_inputs, i))
            must_last(sharer, (snug_buffer_list){&plan->blocks.at[0].inputs.at[i], 1});
    TRY(snug_groups_create(sharer->pool, graph, sharer->request->plan,
                           offset_alignment(sharer->request->options), &sharer->groups));
    sharer->groups.max_extent = sharer->request->max_extent;
    for (size_t i = 0; i < sharer->shares->ties.count; i++)
        snug_groups_join(&sharer->groups, sharer->shares->ties.at[i]);
    return snug_groups_join_pins(sharer->pool, &sharer->groups);
}

static void dump_groups(const struct sharer *sharer)
{
    const snug_options *options = sharer->request->options;
    const struct member *members = sharer->groups.members;
    size_t buffers = sharer->request->plan->buffers.count, groups = 0;
    int64_t extent = 0;
    if (!snug_dumps(options, PASS_ALIAS))
        return;
    for (uint32_t i = 0; i < buffers; i++) {
        if (members[i].group == i) {
            groups++;
            extent = MAX(extent, members[i].high - members[i].low);
        }
    }
    snug_dump(options, PASS_ALIAS,
              "%zu buffers form %zu groups; the largest spans %" PRId64 " bytes", buffers, groups,
              extent);
    snug_dump(options, PASS_ALIAS,
              "views=%" PRIu64 " overwrites=%" PRIu64 " trails=%zu unavailable=%" PRIu64
              " conflicts=%" PRIu64,
              sharer->counters.views, sharer->counters.overwrites, sharer->shares->trails.count,
              sharer->counters.unavailable, sharer->counters.conflicts);
}

snug_status snug_choose_shares(struct pool *pool, const struct share_request *request,
                               struct shares *shares)
{
    const snug_plan *plan = request->plan;
    struct sharer sharer = {.pool = pool,
                            .request = request,
                            .graph = request->graph,
                            .buffers = plan->buffers.at,
                            .shares = shares};
    bool *seen; /* A region's later calls alias its first, so only that one is examined. */
    NEW(pool, seen, request->graph->ops.count);
    TRY(prepare(&sharer));
    for (int trails = 0; trails < 2; trails++) {
        for (uint32_t now = 0; now < plan->steps.count; now++) {
            const snug_step *step = &plan->steps.at[now];
            if (step->kind != SNUG_STEP_OP)
                continue;
            const struct op *op = &request->graph->ops.at[step->op];
            note_operands(&sharer, step->reads);
            note_operands(&sharer, step->writes);
            if (trails)
                TRY(trail_step(&sharer, op, now));
            else if (!seen[step->op])
                TRY(tie_step(&sharer, op, now));
            seen[step->op] = op->region != SNUG_MAIN_REGION;
        }
    }
    dump_groups(&sharer);
    shares->are_incomplete = sharer.groups.is_out_of_budget;
    shares->are_contested =
        (sharer.has_parts && sharer.has_refusals) || sharer.groups.kept_io_apart;
    return snug_groups_tie_pins(pool, &sharer.groups, &shares->ties);
}
