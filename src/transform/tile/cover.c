/* Under one ceiling, each operator that exceeds it must be in a group. The cheapest cover of the
 * chain by groups and whole operators is a shortest path over its positions:
 *
 *     live bytes   3   9   8   4   7   2      the ceiling is 5
 *     whole        -->         -->     -->
 *     groups       ---------->     -->
 *                      -------------->        each edge costs its overhead, work and file bytes
 */
#include "base/techniques.h"
#include "transform/tile/tile.h"

struct cover {
    struct pool *pool;
    const struct op_chain *chain;
    const struct tile_goal *goal;
    uint64_t ceiling, ticks_left;
    uint64_t side_ticks; /* Groups with side results have their own budget. */
    int64_t max_overhead;
    struct sweep sweep;
    VEC(struct tiled_group) options; /* Sorted by first position. */
    struct tiled_group *balanced;    /* Each option with balanced tiles, made on first use. */
    int64_t *min_overhead;           /* To reach each position; INT64_MAX if unreachable. */
    double *cost;
    uint32_t *last_option;
};

static bool dominates(const struct tiling_cost *a, const struct tiling_cost *b)
{
    return a->overhead <= b->overhead && a->work <= b->work && a->file_bytes <= b->file_bytes;
}

static snug_status try_group(struct cover *cover, struct fusion_group group, size_t first_peer)
{
    struct sweep *sweep = &cover->sweep;
    int64_t spent = cover->min_overhead[group.first], most = cover->max_overhead - spent;
    int64_t negligible_work = (int64_t)(cover->goal->work / NEGLIGIBLE_WORK);
    /* If an option adds almost no work, one with much more overhead could only save file bytes. */
    for (size_t i = first_peer; i < cover->options.count; i++)
        if (cover->options.at[i].cost.work <= negligible_work)
            most = MIN(most, cover->options.at[i].cost.overhead * 3 / 2);
    rewind_to(sweep, &(struct checkpoint){0});
    TRY(snug_fit_group(sweep, &group, cover->ceiling, MAX_TILES, most));
    const struct tiling_cost *cost = &sweep->checkpoint.cost;
    if (cost->peak == SNUG_UNSET)
        return SNUG_OK;
    for (size_t i = first_peer; i < cover->options.count; i++)
        if (dominates(&cover->options.at[i].cost, cost))
            return SNUG_OK;
    PUSH(cover->pool, cover->options,
         (struct tiled_group){group, cover->ceiling, sweep->checkpoint.tile_count, *cost});
    cover->min_overhead[group.end] = MIN(cover->min_overhead[group.end], spent + cost->overhead);
    return SNUG_OK;
}

struct traits {
    unsigned halo_count; /* Operators whose windows overlap. */
    bool pads_itself;
};

static struct traits traits_of(const struct op_chain *chain, const struct fusion_group *group)
{
    struct traits traits = {0};
    int axes[MAX_GROUP_OPS];
    snug_trace_axes(chain, group, axes);
    for (uint32_t position = group->first; position < group->end; position++) {
        const struct access_map *access_map = member_at(chain, group->first, position).access_map;
        int axis = axes[position - group->first];
        if (axis == NO_AXIS)
            continue;
        const struct axis_map *axis_map = &access_map->axis_maps[access_map->image][axis];
        traits.halo_count += axis_map->span > axis_map->stride && position > group->first;
        traits.pads_itself |= axis_map->span > 1 && access_map->border == BORDER_ZEROS;
    }
    return traits;
}

static snug_status try_styles(struct cover *cover, struct fusion_group group, size_t first_peer)
{
    static const enum halos HALOS[] = {HALOS_KEPT, HALOS_RECOMPUTED, HALOS_KEPT_IF_NARROW};
    struct traits traits = traits_of(cover->chain, &group);
    unsigned allowed = cover->goal->techniques;
    bool may_keep = traits.halo_count && allowed & KEPT_HALOS && group.columns == 1,
         may_recompute = !traits.halo_count || allowed & RECOMPUTED_HALOS;
    const bool may_use[] = {[HALOS_KEPT] = may_keep,
                            [HALOS_RECOMPUTED] = may_recompute,
                            [HALOS_KEPT_IF_NARROW] =
                                may_keep && may_recompute && traits.halo_count > 1};
    for (size_t i = 0; i < COUNT_OF(HALOS); i++) {
        group.halos = HALOS[i];
        group.style = PAD_INPUT;
        if (may_use[group.halos] && (!traits.pads_itself || allowed & PADDED_TILES))
            TRY(try_group(cover, group, first_peer));
        group.style = SPARE_ROWS;
        if (may_use[group.halos] && traits.pads_itself && allowed & TRIMMED_TILES)
            TRY(try_group(cover, group, first_peer));
    }
    return SNUG_OK;
}

/* Keeping decoded weights costs memory, and decoding them for each tile costs operators. */
static snug_status try_weights(struct cover *cover, struct fusion_group group, size_t first_peer)
{
    bool decodes = false, can_copy = true;
    for (uint32_t position = group.first; position < group.end; position++) {
        const struct access_map *access_map = access_map_at(cover->chain, position);
        decodes |= access_map->decodes;
        can_copy &= !access_map->decodes || access_map->has_copyable_outputs;
    }
    group.keeps_weights = decodes && can_copy;
    if (group.keeps_weights)
        TRY(try_styles(cover, group, first_peer));
    group.keeps_weights = false;
    return try_styles(cover, group, first_peer);
}

static bool can_cut(const struct op_chain *chain, const struct fusion_group *group, int axis)
{
    struct group_member last = member_at(chain, group->first, group->end - 1);
    return axis < BOX_AXES && last.access_map->axes >> axis & 1 &&
           chain->full_boxes[last.op->outputs.at[0]].high[axis] > 1;
}

/* Cutting the channels gains nothing if an operator inside reads all of them. */
static bool keeps_channels_apart(const struct op_chain *chain, const struct fusion_group *group)
{
    int axes[MAX_GROUP_OPS];
    snug_trace_axes(chain, group, axes);
    for (uint32_t k = 1; k < group->end - group->first; k++) {
        struct group_member it = member_at(chain, group->first, group->first + k);
        uint32_t image = it.access_map->image;
        if (axes[k] != NO_AXIS && it.access_map->axis_maps[image][axes[k]].axis == NO_AXIS &&
            chain->written_at[it.op->inputs.at[image]] - group->first < k)
            return false;
    }
    return true;
}

static snug_status try_axes(struct cover *cover, uint32_t first, uint32_t end)
{
    const struct op_chain *chain = cover->chain;
    int last_axis = (int)chain->graph->tensors.at[op_at(chain, end - 1)->outputs.at[0]].rank - 1;
    int channels = chain->channel_axes[op_at(chain, end - 1)->outputs.at[0]];
    unsigned allowed = cover->goal->techniques;
    size_t first_peer = cover->options.count;
    for (int axis = 0, rows_seen = 0; axis <= last_axis; axis++) {
        struct fusion_group group = {.first = first, .end = end, .axis = axis, .columns = 1};
        if (!can_cut(chain, &group, axis))
            continue;
        if (axis == channels) {
            if (allowed & GROUPS && keeps_channels_apart(chain, &group))
                TRY(try_weights(cover, group, first_peer));
            continue;
        }
        /* A tile of columns cannot be a view, so it is tried only if there are few rows. */
        if (rows_seen >= ENOUGH_ROWS)
            continue;
        rows_seen += chain->full_boxes[op_at(chain, end - 1)->outputs.at[0]].high[axis];
        if (allowed & ROW_TILES)
            TRY(try_weights(cover, group, first_peer));
        bool has_columns =
            allowed & TILES && axis + 1 != channels && can_cut(chain, &group, axis + 1);
        for (group.columns = 2; has_columns && group.columns <= MAX_COLUMNS; group.columns++)
            TRY(try_weights(cover, group, first_peer));
    }
    return SNUG_OK;
}

/* Groups with side results far outnumber the others, and must not use up their budget. */
static snug_status try_with_side_results(struct cover *cover, uint32_t first, uint32_t end)
{
    uint64_t ticks = cover->sweep.ticks;
    if (cover->side_ticks >= cover->ticks_left / SIDE_RESULTS_SHARE)
        return SNUG_OK;
    TRY(try_axes(cover, first, end));
    cover->side_ticks += cover->sweep.ticks - ticks;
    cover->sweep.ticks = ticks;
    return SNUG_OK;
}

/* Once the budget is spent, only short groups are tried. */
static snug_status list_options_from(struct cover *cover, uint32_t first)
{
    const struct op_chain *chain = cover->chain;
    uint32_t longest = cover->sweep.ticks < cover->ticks_left ? MAX_GROUP_OPS : SHORT_GROUP_OPS,
             idle = 0;
    bool is_needed = false;
    for (uint32_t end = first + 1; end <= MIN(chain->ops.count, first + longest); end++) {
        bool exceeds = chain->during[end - 1] > cover->ceiling;
        is_needed |= exceeds;
        idle = exceeds ? 0 : idle + 1;
        if (access_map_at(chain, end - 1)->why_whole || idle > MAX_IDLE_OPS)
            break;
        if (is_needed && chain->before[end] <= cover->ceiling && snug_is_group(chain, first, end))
            TRY(snug_count_side_results(chain, first, end)
                    ? try_with_side_results(cover, first, end)
                    : try_axes(cover, first, end));
    }
    return SNUG_OK;
}

static snug_status list_options(struct cover *cover)
{
    const struct op_chain *chain = cover->chain;
    int64_t *least = cover->min_overhead;
    for (size_t position = 1; position <= chain->ops.count; position++)
        least[position] = INT64_MAX;
    for (uint32_t position = 0; position < chain->ops.count; position++) {
        if (least[position] == INT64_MAX || snug_deadline_passed(cover->goal->deadline))
            continue;
        if (chain->during[position] <= cover->ceiling)
            least[position + 1] = MIN(least[position + 1], least[position]);
        TRY(list_options_from(cover, position));
    }
    return SNUG_OK;
}

static void relax(struct cover *cover, uint32_t end, double cost, uint32_t option)
{
    if (cost < cover->cost[end]) {
        cover->cost[end] = cost;
        cover->last_option[end] = option;
    }
}

static void find_path(struct cover *cover, double work_weight, double file_weight)
{
    const struct op_chain *chain = cover->chain;
    for (size_t position = 1; position <= chain->ops.count; position++)
        cover->cost[position] = 1e300;
    for (uint32_t position = 0, next = 0; position < chain->ops.count; position++) {
        if (chain->during[position] <= cover->ceiling)
            relax(cover, position + 1, cover->cost[position], SNUG_NONE);
        for (; next < cover->options.count && cover->options.at[next].group.first == position;
             next++) {
            const struct tiling_cost *cost = &cover->options.at[next].cost;
            relax(cover, cover->options.at[next].group.end,
                  cover->cost[position] + (double)cost->overhead +
                      work_weight * (double)MAX(cost->work, 0) +
                      file_weight * (double)cost->file_bytes,
                  next);
        }
    }
}

static void add_cost(struct tiling_cost *sum, const struct tiling_cost *cost)
{
    *sum = (struct tiling_cost){MAX(sum->peak, cost->peak), sum->overhead + cost->overhead,
                                sum->work + cost->work, sum->file_bytes + cost->file_bytes,
                                sum->nodes + cost->nodes};
}

/* Planning a scheme is slow, so one that is barely better than another is dropped. The margin grows
 * with the number of groups, as the estimate gets less exact. */
static bool is_as_good(const struct cover *cover, const struct tiling_cost *a,
                       const struct scheme *scheme)
{
    const struct tiling_cost *b = &scheme->cost;
    return (int64_t)a->peak + a->overhead <=
               (int64_t)(b->peak + scheme->count * cover->ceiling / NEGLIGIBLE_BYTES) +
                   b->overhead &&
           a->work <= b->work + MAX(b->work / COST_TOLERANCE, 0) &&
           a->file_bytes <= b->file_bytes + b->file_bytes / COST_TOLERANCE;
}

static snug_status note_path(struct cover *cover, struct pool *pool, size_t first_peer,
                             scheme_vec *schemes)
{
    struct scheme scheme = {0};
    struct tiled_group *groups;
    NEW(cover->pool, groups, cover->chain->ops.count);
    size_t first = cover->chain->ops.count;
    for (size_t position = first; position > 0;) {
        if (cover->last_option[position] == SNUG_NONE) {
            position--;
            scheme.cost.peak = MAX(scheme.cost.peak, cover->chain->during[position]);
            continue;
        }
        struct tiled_group *balanced = &cover->balanced[cover->last_option[position]];
        if (!balanced->tile_count) {
            *balanced = cover->options.at[cover->last_option[position]];
            TRY(snug_balance_tiles(&cover->sweep, balanced));
        }
        groups[--first] = *balanced;
        add_cost(&scheme.cost, &groups[first].cost);
        position = groups[first].group.first;
    }
    scheme.count = cover->chain->ops.count - first;
    bool is_new = scheme.count;
    for (size_t i = first_peer; i < schemes->count; i++)
        is_new &= !is_as_good(cover, &schemes->at[i].cost, &scheme);
    if (is_new) {
        NEED(scheme.groups = snug_copy(pool, groups + first, scheme.count * sizeof *groups));
        PUSH(pool, *schemes, scheme);
    }
    snug_release(cover->pool, groups);
    return SNUG_OK;
}

static snug_status find_paths(struct cover *cover, struct pool *pool, scheme_vec *schemes)
{
    size_t positions = cover->chain->ops.count + 1, first_peer = schemes->count;
    NEW(cover->pool, cover->min_overhead, positions);
    NEW(cover->pool, cover->cost, positions);
    NEW(cover->pool, cover->last_option, positions);
    TRY(list_options(cover));
    if (cover->min_overhead[positions - 1] == INT64_MAX)
        return SNUG_OK;
    NEW(cover->pool, cover->balanced, cover->options.count);
    for (size_t file = 0; file < COUNT_OF(FILE_WEIGHTS); file++) {
        for (size_t work = 0; work < COUNT_OF(WORK_WEIGHTS); work++) {
            find_path(cover,
                      WORK_WEIGHTS[work] * (double)cover->ceiling / (double)(cover->goal->work + 1),
                      FILE_WEIGHTS[file]);
            TRY(note_path(cover, pool, first_peer, schemes));
        }
    }
    return SNUG_OK;
}

snug_status snug_cover_chain(struct pool *pool, const struct op_chain *chain,
                             const struct tile_goal *goal, uint64_t ceiling, int64_t max_overhead,
                             scheme_vec *schemes)
{
    struct pool scratch = snug_pool(&pool->allocator);
    struct cover cover = {.pool = &scratch,
                          .chain = chain,
                          .goal = goal,
                          .ceiling = ceiling,
                          .ticks_left = (uint64_t)COVER_TICKS << goal->effort,
                          .max_overhead = max_overhead,
                          .sweep = {.pool = &scratch, .chain = chain}};
    cover.sweep.program.tensor_count = (uint32_t)chain->graph->tensors.count;
    snug_status status = find_paths(&cover, pool, schemes);
    snug_pool_free(&scratch);
    return status;
}
