/* Searches for a sharding. The solver only estimates memory, so each of its answers is turned into
 * one device's graph and planned. The fastest that fits is kept, or else the smallest. */
#include "transform/shard/shard.h"
#include "base/arith.h"
#include "base/deadline.h"
#include "base/dump.h"
#include "base/options.h"
#include "pipeline/pipeline.h"
#include "pipeline/search.h"
#include "pipeline/tuning.h"

enum {
    MAX_DEVICES = 1 << 20
};

struct shard_search {
    struct pool pool;
    struct survey survey;
    snug_options solving, packing; /* For the solver, and for planning. Neither has a target. */
    struct deadline deadline;
    snug_target *default_target;
    snug_plan *whole_plan; /* Of the unsharded graph. */
    uint64_t capacity;
    struct answer answer; /* The solver's latest. */
    snug_sharded *best;
    uint32_t *best_picks;
    snug_graph unpinned;
    bool may_rerun;
    snug_error *err;
};

static uint64_t bytes_needed(const snug_sharded *sharded)
{
    return sharded->plan->info.needed;
}

static bool has_fit(const struct shard_search *search)
{
    return search->best && bytes_needed(search->best) <= search->capacity;
}

/* Returns SNUG_BAD_INPUT if the answer has no plan: pinned offsets may not hold in every sharding,
 * and recomputation gives up if one operator alone is too large. */
static snug_status plan_device(struct shard_search *search, struct estimate estimate,
                               snug_sharded **made)
{
    struct pool pool = snug_pool(search->packing.allocator);
    NEW(&pool, *made, 1);
    snug_sharded *sharded = *made;
    *sharded = (snug_sharded){.pool = pool, .mesh = search->survey.mesh};
    sharded->info.seconds = estimate.seconds;
    sharded->info.conversion_seconds = estimate.conversion_seconds;
    TRY(snug_build_device_graph(&search->survey, search->answer.picked, sharded, search->err));
    snug_status status =
        search->packing.recompute
            ? snug_plan_device_reruns(sharded, &search->packing, search->err)
            : snug_plan_graph(sharded->graph, &search->packing, &sharded->plan, search->err);
    if (status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET)
        return sharded->plan ? SNUG_OK : SNUG_BAD_INPUT;
    return status;
}

static struct rank rank_for(const struct shard_search *search, const snug_sharded *sharded)
{
    return rank_of(bytes_needed(sharded), search->capacity, sharded->info.seconds);
}

static size_t bytes_of_picks(const struct shard_search *search)
{
    return pick_count(&search->survey) * sizeof *search->answer.picked;
}

/* Plans the latest answer, and keeps it if it is the best. `needed` receives its bytes, or
 * SNUG_UNSET if it has no plan. */
static snug_status try_answer(struct shard_search *search, uint64_t *needed)
{
    struct estimate estimate = snug_estimate_picks(&search->survey, search->answer.picked);
    snug_sharded *sharded = NULL;
    snug_status status =
        estimate.is_possible ? plan_device(search, estimate, &sharded) : SNUG_BAD_INPUT;
    *needed = status == SNUG_OK ? bytes_needed(sharded) : SNUG_UNSET;
    if (status == SNUG_OK)
        snug_dump(&search->packing, PASS_SHARD,
                  "planned a device: seconds=%g conversions=%zu reruns=%zu needed=%" PRIu64,
                  sharded->info.seconds, sharded->conversions.count,
                  sharded->plan->info.rerun_count, *needed);
    if (status == SNUG_OK && (!search->best || snug_outranks(rank_for(search, sharded),
                                                             rank_for(search, search->best)))) {
        snug_sharded *former = search->best;
        search->best = sharded;
        sharded = former;
        memcpy(search->best_picks, search->answer.picked, bytes_of_picks(search));
    }
    snug_sharded_destroy(sharded);
    return status == SNUG_BAD_INPUT ? SNUG_OK : status;
}

static snug_status solve(struct shard_search *search, struct terms terms)
{
    return snug_pick_layouts(&search->survey, terms, &search->solving, &search->answer,
                             search->err);
}

/* OneFlow's adaptive memory ratio: raises the cost of memory until the estimate fits, starting from
 * the answer for a ratio of 0. The ratio is the cost of a byte held to that of a byte sent by any
 * device. */
static snug_status raise_ratio(struct shard_search *search)
{
    static const double FIRST = 0.1, LAST = 22, FAR_OFF = 1.4;
    const struct mesh *mesh = &search->survey.mesh;
    double margin = (search->survey.target->spec.collectives_share_stream ? 1.01 : 1.04) * 1.06,
           room = (double)search->capacity / margin, rate = mesh->links[0].bytes_per_second;
    for (size_t axis = 1; axis < mesh->axis_count; axis++)
        rate = MIN(rate, mesh->links[axis].bytes_per_second);
    rate *= (double)device_count(mesh);
    double ratio = 0;
    while (ratio < LAST) {
        double bytes =
            (double)snug_estimate_picks(&search->survey, search->answer.picked).support_bytes;
        if (bytes < room)
            break;
        ratio = bytes > FAR_OFF * room ? LAST : MIN(MAX(2 * ratio, FIRST), LAST);
        TRY(solve(search, (struct terms){SNUG_UNSET, ratio / rate}));
    }
    return SNUG_OK;
}

/* A plan may need more than the solver's peak, through fragmentation, or less, through aliasing. So
 * the solver's memory limit moves both ways. */
static snug_status try_limit(void *context, struct round *round)
{
    struct shard_search *search = context;
    uint64_t needed;
    TRY(solve(search, (struct terms){(uint64_t)round->ceiling, 0}));
    TRY(try_answer(search, &needed));
    round->reached = (int64_t)MIN(search->answer.peak, MAX_BYTES);
    round->is_too_low = !search->answer.is_within;
    round->over = needed - MIN(search->capacity, needed);
    round->spare = search->capacity - MIN(needed, search->capacity);
    return SNUG_OK;
}

static snug_status move_limit(struct shard_search *search, uint64_t fastest_bytes)
{
    if (snug_deadline_passed(&search->deadline))
        return SNUG_OK;
    return snug_move_ceiling(
        &(struct ceiling_loop){try_limit, search, &search->deadline, SHARD_ROUNDS, search->capacity,
                               .ceiling = (int64_t)MIN(search->capacity, MAX_BYTES / 2),
                               .high = 2 * (int64_t)MIN(fastest_bytes, MAX_BYTES / 2)});
}

/* Recomputation can make a faster sharding fit, or the smallest one if none did. It comes after the
 * search without it, so it never makes the result slower. */
static snug_status try_reruns(struct shard_search *search, uint64_t fastest_bytes, bool as_oneflow)
{
    uint64_t needed;
    search->packing.recompute = true;
    search->packing.seconds = search->solving.seconds;
    if (!has_fit(search)) {
        memcpy(search->answer.picked, search->best_picks, bytes_of_picks(search));
        TRY(try_answer(search, &needed));
    }
    if (as_oneflow || MIN(fastest_bytes, MAX_BYTES) <= search->capacity)
        return SNUG_OK;
    uint64_t excess = MIN(fastest_bytes, MAX_BYTES) - search->capacity;
    for (int round = 0; round < SHARD_RERUN_ROUNDS && !snug_deadline_passed(&search->deadline);
         round++) {
        TRY(solve(search,
                  (struct terms){round ? search->capacity + (excess >> round) : SNUG_UNSET, 0}));
        if (!has_fit(search) ||
            snug_estimate_picks(&search->survey, search->answer.picked).seconds <
                search->best->info.seconds)
            TRY(try_answer(search, &needed));
    }
    return SNUG_OK;
}

static snug_status run_search(struct shard_search *search, bool as_oneflow)
{
    const struct survey *survey = &search->survey;
    uint64_t fastest_bytes = SNUG_UNSET, needed;
    NEW(&search->pool, search->answer.picked, pick_count(survey));
    NEW(&search->pool, search->best_picks, pick_count(survey));
    double on_one_device = snug_estimate_picks(survey, search->answer.picked).seconds;
    TRY(solve(search, (struct terms){SNUG_UNSET, 0}));
    double with_any_memory = snug_estimate_picks(survey, search->answer.picked).seconds;
    if (!as_oneflow)
        TRY(try_answer(search, &fastest_bytes));
    if (!has_fit(search)) {
        TRY(raise_ratio(search));
        TRY(try_answer(search, &needed));
        if (!as_oneflow && search->capacity != SNUG_UNSET)
            TRY(move_limit(search, fastest_bytes));
    }
    if (!search->best) {
        memset(search->answer.picked, 0, bytes_of_picks(search));
        TRY(try_answer(search, &needed));
    }
    if (!search->best)
        return SNUG_BAD_INPUT; /* The last attempt to plan has set the message. */
    if (search->may_rerun)
        TRY(try_reruns(search, fastest_bytes, as_oneflow));
    snug_sharded *best = search->best;
    best->info.graph = best->graph, best->info.plan = best->plan;
    best->info.conversion_count = best->conversions.count;
    best->info.on_one_device = on_one_device;
    best->info.with_any_memory = MIN(with_any_memory, best->info.seconds);
    best->capacity = search->capacity;
    best->as_oneflow = as_oneflow;
    best->has_target = !search->default_target;
    return SNUG_OK;
}

static snug_status judge_fit(const struct shard_search *search)
{
    const struct survey *survey = &search->survey;
    const struct op *fullest = snug_fullest_op(search->best);
    uint64_t weight_bytes = 0;
    if (has_fit(search))
        return SNUG_OK;
    for (size_t h = 0; h < survey->shardings.count; h++)
        weight_bytes = saturating_add(weight_bytes, survey->shardings.at[h].least_bytes);
    bool is_proved = weight_bytes > search->capacity;
    return FAIL(search->err, is_proved ? SNUG_NO_FIT : SNUG_OUT_OF_BUDGET,
                "no sharding %s in %" PRIu64 " bytes on each device%s; the smallest found needs "
                "%" PRIu64 ", at %s%.300s%s",
                is_proved ? "fits" : "was found that fits", search->capacity,
                is_proved ? " (proved: the weights alone take more)" : ", though one may exist",
                bytes_needed(search->best), fullest ? "operator '" : "the start",
                fullest ? fullest->name : "", fullest ? "'" : "");
}

static snug_status take_mesh(const snug_mesh *given, struct mesh *mesh, snug_error *err)
{
    if (!given->sizes || given->axis_count < 1 || given->axis_count > MAX_MESH_AXES)
        return BAD_INPUT(err, "a mesh has one to three axes");
    mesh->axis_count = given->axis_count;
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
        mesh->sizes[axis] = axis < given->axis_count ? given->sizes[axis] : 1;
    uint64_t devices = device_count(mesh);
    return devices && devices <= MAX_DEVICES ? SNUG_OK
                                             : BAD_INPUT(err, "a mesh has 1 to 2^20 devices");
}

/* The defaults are round figures for an accelerator in a server (docs/sharding.md). */
static snug_status take_target(struct shard_search *search, const snug_options *options)
{
    const snug_target_spec chip = {sizeof chip, 1e14, 1e12, 1e12, SNUG_NONE, false};
    const snug_tier_spec home = {sizeof home, "home", 1e12, SNUG_UNSET, 1, false};
    const snug_link_spec link = {sizeof link, 1e11, 5e-6};
    struct survey *survey = &search->survey;
    snug_graph placed;
    if (!options->target) {
        TRY(snug_target_create(&chip, options->allocator, &search->default_target, search->err));
        TRY(snug_target_add_memory(search->default_target, &home, NULL, search->err));
    }
    const snug_target *target = options->target ? options->target : search->default_target;
    TRY(snug_graph_for_target(survey->graph, options->target, &placed, search->err));
    survey->target = target;
    survey->mesh.memory_rate = target->tiers.at[HOME].rate;
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
        survey->mesh.links[axis] =
            target->link_count ? target->links[MIN(axis, target->link_count - 1)] : link;
    return SNUG_OK;
}

static void derive_options(struct shard_search *search, const snug_options *options)
{
    search->capacity = snug_home_capacity(options);
    search->solving = *options;
    search->solving.target = NULL;
    search->solving.recompute = false;
    search->may_rerun = options->recompute;
    snug_deadline_start(&search->deadline, options);
    snug_deadline_nest(&search->deadline, &search->solving);
    search->packing = search->solving;
    search->solving.seconds = options->seconds / (2 * SHARD_ROUNDS);
    search->solving.effort -= MIN(options->effort, SHARD_SOLVE_DISCOUNT);
    search->packing.effort = MIN(options->effort, SHARD_PACKING_EFFORT);
    search->packing.alignment =
        lcm(options->alignment, search->survey.target->tiers.at[HOME].alignment);
    search->packing.capacity = search->packing.reserve = SNUG_UNSET;
}

static snug_status shard(struct shard_search *search, const snug_mesh *given_mesh,
                         const snug_options *options)
{
    snug_mesh mesh = SNUG_MESH_INIT;
    struct survey *survey = &search->survey;
    TRY(snug_require_finished(survey->graph, search->err));
    TRY(snug_take_struct(&mesh, given_mesh, "snug_mesh", search->err));
    TRY(take_mesh(&mesh, &survey->mesh, search->err));
    if (options->algorithm != SNUG_ALGORITHM_AUTO)
        return BAD_INPUT(search->err, "sharding takes no classic algorithm");
    if (options->recompute && snug_home_capacity(options) == SNUG_UNSET)
        return BAD_INPUT(search->err, "recomputation needs a capacity to fit");
    TRY(snug_unpin_weights(&search->pool, survey->graph, &search->unpinned));
    survey->graph = &search->unpinned;
    TRY(take_target(search, options));
    derive_options(search, options);
    TRY(snug_plan_graph(survey->graph, &search->packing, &search->whole_plan, search->err));
    search->packing.capacity = search->capacity;
    TRY(snug_survey_tensors(&search->pool, search->whole_plan, survey));
    TRY(snug_survey_operators(&search->pool, survey));
    TRY(run_search(search, mesh.as_oneflow));
    return judge_fit(search);
}

snug_status snug_shard_graph(const snug_graph *graph, const snug_mesh *mesh,
                             const snug_options *options, snug_sharded **sharded, snug_error *err)
{
    REFUSE_NULL(sharded, err);
    snug_error own = {0};
    snug_options taken;
    *sharded = NULL;
    TRY(snug_conclude(snug_take_options(&taken, options, &own), &own, err));
    struct shard_search search = {
        .pool = snug_pool(taken.allocator), .survey = {.graph = graph}, .err = &own};
    snug_status status = shard(&search, mesh, &taken);
    if (status == SNUG_OK || status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET)
        *sharded = search.best;
    else
        snug_sharded_destroy(search.best);
    if (*sharded) {
        (*sharded)->whole_capacity = taken.capacity;
        (*sharded)->reserve = taken.reserve;
        snug_conclude(status, &own, &(*sharded)->outcome);
    }
    snug_plan_destroy(search.whole_plan);
    snug_target_destroy(search.default_target);
    snug_pool_free(&search.pool);
    return snug_conclude(status, &own, err);
}
