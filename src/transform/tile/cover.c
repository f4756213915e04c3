/* Under one ceiling, every operator that passes it must lie in a stage. The cheapest cover of the
 * line by stages and whole operators is a shortest path. */
#include "base/techniques.h"
#include "transform/tile/tile.h"

enum {
    MOST_IDLE_OPS =
        12 /* Of a stage, before its first operator that passes the ceiling or after its last. */
};

struct cover {
    struct pool *pool;
    const struct line *line;
    const struct tile_goal *goal;
    uint64_t ceiling, ticks_left;
    int64_t most_overhead;
    struct sweep sweep;
    VEC(struct step_of_recipe) options; /* By rising first place. */
    int64_t *least_overhead;            /* To reach each place; INT64_MAX if nothing does. */
    double *cost;
    uint32_t *last_option;
};

static bool dominates(const struct bill *a, const struct bill *b)
{
    return a->overhead <= b->overhead && a->work <= b->work && a->file_bytes <= b->file_bytes;
}

static snug_status try_stage(struct cover *cover, struct stage stage, size_t first_rival)
{
    struct sweep *sweep = &cover->sweep;
    int64_t spent = cover->least_overhead[stage.first], most = cover->most_overhead - spent;
    for (size_t i = first_rival; i < cover->options.count; i++)
        if (cover->options.at[i].bill.work <= 0) /* Then only a smaller file could be a reason. */
            most = MIN(most, cover->options.at[i].bill.overhead * 3 / 2);
    rewind_to(sweep, &(struct headway){0});
    TRY(snug_fit_stage(sweep, &stage, cover->ceiling, MAX_BANDS, most));
    const struct bill *bill = &sweep->headway.bill;
    if (bill->peak == SNUG_UNSET || bill->work > cover->goal->most_work ||
        bill->file_bytes > cover->goal->most_file_bytes)
        return SNUG_OK;
    for (size_t i = first_rival; i < cover->options.count; i++)
        if (dominates(&cover->options.at[i].bill, bill))
            return SNUG_OK;
    PUSH(cover->pool, cover->options,
         (struct step_of_recipe){stage, cover->ceiling, sweep->headway.band_count, *bill});
    cover->least_overhead[stage.end] =
        MIN(cover->least_overhead[stage.end], spent + bill->overhead);
    return SNUG_OK;
}

struct traits {
    unsigned halo_count; /* Operators whose windows overlap. */
    bool pads_itself;
};

static struct traits traits_of(const struct line *line, const struct stage *stage)
{
    struct traits traits = {0};
    for (uint32_t place = stage->first; place < stage->end; place++) {
        const struct cutting *cutting = cutting_at(line, place);
        const struct reach *reach = &cutting->reaches[0][stage->axis];
        traits.halo_count += reach->span > reach->stride && place > stage->first;
        traits.pads_itself |= reach->span > 1 && cutting->border == BORDER_ZEROS;
    }
    return traits;
}

static snug_status try_styles(struct cover *cover, struct stage stage, size_t first_rival)
{
    static const enum halos HALOS[] = {HALOS_KEPT, HALOS_RECOMPUTED, HALOS_KEPT_IF_NARROW};
    struct traits traits = traits_of(cover->line, &stage);
    unsigned allowed = cover->goal->techniques;
    bool may_use[] = {[HALOS_KEPT] = traits.halo_count && allowed & KEPT_HALOS && stage.lanes == 1,
                      [HALOS_RECOMPUTED] = !traits.halo_count || allowed & RECOMPUTED_HALOS,
                      [HALOS_KEPT_IF_NARROW] = false};
    may_use[HALOS_KEPT_IF_NARROW] =
        may_use[HALOS_KEPT] && may_use[HALOS_RECOMPUTED] && traits.halo_count > 1;
    for (size_t i = 0; i < COUNT_OF(HALOS); i++) {
        stage.halos = HALOS[i];
        stage.style = PAD_BANDS;
        if (may_use[stage.halos] && (!traits.pads_itself || allowed & PADDED_BANDS))
            TRY(try_stage(cover, stage, first_rival));
        stage.style = SPARE_ROWS;
        if (may_use[stage.halos] && traits.pads_itself && allowed & SPARE_BANDS)
            TRY(try_stage(cover, stage, first_rival));
    }
    return SNUG_OK;
}

static bool can_cut(const struct line *line, uint32_t place, int axis)
{
    return axis < BOX_AXES && cutting_at(line, place)->axes >> axis & 1 &&
           line->wholes[op_at(line, place)->outputs.at[0]].high[axis] > 1;
}

/* Groups gain nothing if an operator inside reads all channels. */
static bool passes_groups(const struct line *line, const struct stage *stage)
{
    for (uint32_t place = stage->first + 1; place < stage->end; place++)
        if (cutting_at(line, place)->reaches[0][stage->axis].axis == NO_AXIS &&
            line->written_at[op_at(line, place)->inputs.at[0]] - stage->first < MAX_STAGE_OPS)
            return false;
    return true;
}

static snug_status try_axes(struct cover *cover, uint32_t first, uint32_t end)
{
    const struct line *line = cover->line;
    int last_axis = (int)line->graph->tensors.at[op_at(line, end - 1)->outputs.at[0]].rank - 1;
    int channels = line->channel_axes[op_at(line, end - 1)->outputs.at[0]];
    unsigned allowed = cover->goal->techniques;
    size_t first_rival = cover->options.count;
    for (int axis = 0, banded = 0; axis <= last_axis; axis++) {
        struct stage stage = {.first = first, .end = end, .axis = axis, .lanes = 1};
        if (!can_cut(line, end - 1, axis))
            continue;
        if (axis == channels) {
            if (allowed & GROUPS && passes_groups(line, &stage))
                TRY(try_styles(cover, stage, first_rival));
            continue;
        }
        /* Columns cannot be views, so they serve only where there are few rows. */
        if (banded >= 4)
            continue;
        banded += line->wholes[op_at(line, end - 1)->outputs.at[0]].high[axis];
        if (allowed & BANDS)
            TRY(try_styles(cover, stage, first_rival));
        bool has_lanes =
            allowed & TILES && axis + 1 != channels && can_cut(line, end - 1, axis + 1);
        for (stage.lanes = 2; has_lanes && stage.lanes <= MAX_LANES; stage.lanes++)
            TRY(try_styles(cover, stage, first_rival));
    }
    return SNUG_OK;
}

/* Once its work is spent, the search goes on with short stages alone. */
static snug_status list_options_from(struct cover *cover, uint32_t first)
{
    const struct line *line = cover->line;
    uint32_t longest = cover->sweep.ticks < cover->ticks_left ? MAX_STAGE_OPS : 4, idle = 0;
    bool is_needed = false;
    for (uint32_t end = first + 1; end <= MIN(line->ops.count, first + longest); end++) {
        bool passes = line->during[end - 1] > cover->ceiling;
        is_needed |= passes;
        idle = passes ? 0 : idle + 1;
        if (cutting_at(line, end - 1)->why_whole || idle > MOST_IDLE_OPS)
            break;
        if (is_needed && line->before[end] <= cover->ceiling && snug_is_stage(line, first, end))
            TRY(try_axes(cover, first, end));
    }
    return SNUG_OK;
}

static snug_status list_options(struct cover *cover)
{
    const struct line *line = cover->line;
    int64_t *least = cover->least_overhead;
    for (size_t place = 1; place <= line->ops.count; place++)
        least[place] = INT64_MAX;
    for (uint32_t place = 0; place < line->ops.count; place++) {
        if (least[place] == INT64_MAX || snug_watch_expired(cover->goal->watch))
            continue;
        if (line->during[place] <= cover->ceiling)
            least[place + 1] = MIN(least[place + 1], least[place]);
        TRY(list_options_from(cover, place));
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

static void find_path(struct cover *cover, double work_price, double file_price)
{
    const struct line *line = cover->line;
    for (size_t place = 1; place <= line->ops.count; place++)
        cover->cost[place] = 1e300;
    for (uint32_t place = 0, next = 0; place < line->ops.count; place++) {
        if (line->during[place] <= cover->ceiling)
            relax(cover, place + 1, cover->cost[place], SNUG_NONE);
        for (; next < cover->options.count && cover->options.at[next].stage.first == place;
             next++) {
            const struct bill *bill = &cover->options.at[next].bill;
            relax(cover, cover->options.at[next].stage.end,
                  cover->cost[place] + (double)bill->overhead +
                      work_price * (double)MAX(bill->work, 0) +
                      file_price * (double)bill->file_bytes,
                  next);
        }
    }
}

static void add_bill(struct bill *sum, const struct bill *bill)
{
    *sum = (struct bill){MAX(sum->peak, bill->peak), sum->overhead + bill->overhead,
                         sum->work + bill->work, sum->file_bytes + bill->file_bytes,
                         sum->nodes + bill->nodes};
}

static snug_status note_path(struct cover *cover, struct pool *pool, size_t first_rival,
                             recipe_vec *recipes)
{
    struct recipe recipe = {0};
    struct step_of_recipe *steps;
    NEW(cover->pool, steps, cover->line->ops.count);
    size_t first = cover->line->ops.count;
    for (size_t place = first; place > 0;) {
        if (cover->last_option[place] == SNUG_NONE) {
            place--;
            recipe.bill.peak = MAX(recipe.bill.peak, cover->line->during[place]);
            continue;
        }
        steps[--first] = cover->options.at[cover->last_option[place]];
        add_bill(&recipe.bill, &steps[first].bill);
        place = steps[first].stage.first;
    }
    recipe.count = cover->line->ops.count - first;
    bool is_new = recipe.count && recipe.bill.work <= cover->goal->most_work &&
                  recipe.bill.file_bytes <= cover->goal->most_file_bytes;
    for (size_t i = first_rival; i < recipes->count; i++)
        is_new &= !dominates(&recipes->at[i].bill, &recipe.bill);
    if (is_new) {
        NEED(recipe.steps = snug_copy(pool, steps + first, recipe.count * sizeof *steps));
        PUSH(pool, *recipes, recipe);
    }
    snug_release(cover->pool, steps);
    return SNUG_OK;
}

static snug_status find_paths(struct cover *cover, struct pool *pool, recipe_vec *recipes)
{
    static const double FILE_PRICES[] = {0, 0.5, 4};
    /* In bytes of overhead for all the work that may be added, as parts of the ceiling. */
    static const double WORK_PRICES[] = {0.002, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 2, 1e6};
    size_t places = cover->line->ops.count + 1, first_rival = recipes->count;
    NEW(cover->pool, cover->least_overhead, places);
    NEW(cover->pool, cover->cost, places);
    NEW(cover->pool, cover->last_option, places);
    TRY(list_options(cover));
    if (cover->least_overhead[places - 1] == INT64_MAX)
        return SNUG_OK;
    for (size_t file = 0; file < COUNT_OF(FILE_PRICES); file++) {
        for (size_t work = 0; work < COUNT_OF(WORK_PRICES); work++) {
            find_path(cover,
                      WORK_PRICES[work] * (double)cover->ceiling /
                          (double)(cover->goal->most_work + 1),
                      FILE_PRICES[file]);
            TRY(note_path(cover, pool, first_rival, recipes));
        }
    }
    return SNUG_OK;
}

snug_status snug_cover_line(struct pool *pool, const struct line *line,
                            const struct tile_goal *goal, uint64_t ceiling, int64_t most_overhead,
                            recipe_vec *recipes)
{
    struct pool scratch = snug_pool(&pool->allocator);
    struct cover cover = {.pool = &scratch,
                          .line = line,
                          .goal = goal,
                          .ceiling = ceiling,
                          .ticks_left = (uint64_t)150000 << goal->effort,
                          .most_overhead = most_overhead,
                          .sweep = {.pool = &scratch, .line = line}};
    cover.sweep.draft.tensor_count = (uint32_t)line->graph->tensors.count;
    snug_status status = find_paths(&cover, pool, recipes);
    snug_pool_free(&scratch);
    return status;
}
