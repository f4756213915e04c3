/* A beam search over the sets of nodes that have run. Two orders of one set leave the same bytes
 * live, so they are one state. With three nodes, where c needs a:
 *
 *     {} ---> {a} ---> {a, c} ---> {a, b, c}
 *       \        \                /
 *        `-> {b} -`--> {a, b} ---'
 *
 * Each level keeps its `width` best states. If no state is ever dropped, the search is exact, and
 * is the dynamic programme of Ahn et al., "Ordering Chaos" (MLSys 2020). */
#include "base/sort.h"
#include "schedule/order/search.h"
#include "schedule/order/stretch.h"
#include "schedule/order/tuning.h"

/* How a state was reached: from the state with the move `parent`, by running `node`. */
struct move {
    uint32_t parent, node;
};

struct state {
    int64_t score;
    struct progress progress;
    struct move move;
};

struct bucket {
    VEC(struct state) states;
    int64_t cutoff; /* The worst score that it kept, once it has had to drop a state. */
};

struct beam {
    struct pool *pool;
    struct stretch stretch;
    struct beam_request request;
    struct bucket *buckets; /* By the number of nodes run. */
    VEC(uint64_t *) spare_sets;
    VEC(struct state) children;
    VEC(struct move) moves;
    bool has_dropped;
};

static int by_score(const void *first, const void *second)
{
    const struct state *a = first, *b = second;
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    if (a->progress.hash != b->progress.hash)
        return a->progress.hash < b->progress.hash ? -1 : 1;
    if (a->move.parent != b->move.parent)
        return a->move.parent < b->move.parent ? -1 : 1;
    return (a->move.node > b->move.node) - (a->move.node < b->move.node);
}

static snug_status recycle(struct beam *beam, const struct state *state)
{
    PUSH(beam->pool, beam->spare_sets, state->progress.sets);
    return SNUG_OK;
}

static snug_status trim(struct beam *beam, struct bucket *bucket)
{
    struct state *states = bucket->states.at;
    size_t kept = 0;
    if (bucket->states.count > 1)
        snug_sort(states, bucket->states.count, sizeof *states, by_score);
    beam->stretch.ticks -= TICKS_PER_SORTED_STATE * (int64_t)bucket->states.count;
    for (size_t i = 0; i < bucket->states.count; i++) {
        bool repeats = kept && states[i].progress.hash == states[kept - 1].progress.hash;
        if (!repeats && kept < beam->request.width) {
            states[kept++] = states[i];
            continue;
        }
        beam->has_dropped |= !repeats;
        bucket->cutoff = repeats ? bucket->cutoff : states[kept - 1].score;
        TRY(recycle(beam, &states[i]));
    }
    bucket->states.count = kept;
    return SNUG_OK;
}

static snug_status admit(struct beam *beam, const struct state *state)
{
    struct bucket *bucket = &beam->buckets[state->progress.done];
    if (state->score > bucket->cutoff)
        return recycle(beam, state);
    PUSH(beam->pool, bucket->states, *state);
    return bucket->states.count > OVERFILL * (size_t)beam->request.width ? trim(beam, bucket)
                                                                         : SNUG_OK;
}

static snug_status copy_sets(struct beam *beam, struct progress *progress)
{
    size_t bytes = 2 * beam->stretch.words * sizeof *progress->sets;
    uint64_t *sets = beam->spare_sets.count ? beam->spare_sets.at[--beam->spare_sets.count]
                                            : snug_alloc_small(beam->pool, bytes);
    NEED(sets);
    progress->sets = memcpy(sets, progress->sets, bytes);
    beam->stretch.ticks -= TICKS_PER_STATE_COPY + (int64_t)beam->stretch.words / SET_WORDS_PER_TICK;
    return SNUG_OK;
}

/* Live bytes do not show that an alias class has few readers left, so increments are mixed in. */
static int64_t score_of(const struct beam *beam, const struct progress *progress)
{
    int64_t quarters = INCREMENT_QUARTERS[beam->request.seed % COUNT_OF(INCREMENT_QUARTERS)];
    return (int64_t)(progress->live / 4) * (4 - quarters) + progress->increment / 4 * quarters;
}

/* If a move adds no live bytes, no other move is better, so only that one is kept. */
static snug_status expand(struct beam *beam, const struct state *state)
{
    const uint64_t *ready = state->progress.sets + beam->stretch.words;
    size_t forced = 0;
    PUSH(beam->pool, beam->moves, state->move);
    beam->children.count = 0;
    for (size_t word = 0; word < beam->stretch.words && !forced; word++) {
        for (uint64_t left = ready[word]; left && !forced; left &= left - 1) {
            struct state child = {0,
                                  state->progress,
                                  {(uint32_t)beam->moves.count - 1,
                                   (uint32_t)word * 64 + (uint32_t)__builtin_ctzll(left)}};
            TRY(copy_sets(beam, &child.progress));
            if (!snug_advance(&beam->stretch, &child.progress, child.move.node, NULL)) {
                TRY(recycle(beam, &child));
                continue;
            }
            child.score = score_of(beam, &child.progress);
            PUSH(beam->pool, beam->children, child);
            forced = child.progress.live <= state->progress.live ? beam->children.count : 0;
        }
    }
    for (size_t i = 0; i < beam->children.count; i++)
        TRY((forced && i + 1 != forced ? recycle : admit)(beam, &beam->children.at[i]));
    return recycle(beam, state);
}

static snug_status search(struct beam *beam)
{
    int64_t next_poll = beam->stretch.ticks;
    FOR_EACH_OF (struct bucket, bucket, beam->buckets, beam->stretch.count) {
        TRY(trim(beam, bucket));
        for (size_t i = 0; i < bucket->states.count; i++) {
            TRY(expand(beam, &bucket->states.at[i]));
            if (beam->buckets[beam->stretch.count].states.count)
                return SNUG_OK;
            if (beam->stretch.ticks > next_poll)
                continue;
            if (beam->stretch.ticks <= 0 || snug_deadline_passed(beam->request.deadline))
                return SNUG_OUT_OF_BUDGET;
            next_poll = MAX(beam->stretch.ticks - TICKS_BETWEEN_POLLS, 0);
        }
        snug_release(beam->pool, bucket->states.at);
    }
    return beam->has_dropped ? SNUG_OUT_OF_BUDGET : SNUG_NO_FIT;
}

static snug_status rewrite(struct beam *beam, struct progress start, uint32_t *nodes)
{
    uint32_t count = beam->stretch.count, *log;
    id_vec path = {0};
    NEW(beam->pool, log, count);
    for (struct move move = beam->buckets[count].states.at[0].move; move.node != SNUG_NONE;
         move = beam->moves.at[move.parent])
        PUSH(beam->pool, path, move.node);
    while (path.count)
        snug_advance(&beam->stretch, &start, path.at[--path.count], log);
    for (uint32_t i = 0; i < count; i++)
        log[i] = nodes[log[i]];
    memcpy(nodes, log, count * sizeof *nodes);
    return SNUG_OK;
}

snug_status snug_beam(struct pool *pool, const struct dag *dag, struct schedule *schedule,
                      struct beam_request request, int64_t *ticks)
{
    struct beam beam = {.pool = pool, .request = request};
    struct progress start;
    TRY(snug_stretch_of(pool, dag, schedule, request.first, request.end, request.seed,
                        &beam.stretch, &start));
    beam.stretch.ceiling = request.ceiling;
    beam.stretch.ticks = *ticks - TICKS_PER_STRETCH_NODE * (int64_t)beam.stretch.count;
    NEW(pool, beam.buckets, beam.stretch.count + 1);
    for (uint32_t i = 0; i <= beam.stretch.count; i++)
        beam.buckets[i].cutoff = INT64_MAX;
    struct state root = {0, start, {SNUG_NONE, SNUG_NONE}};
    TRY(copy_sets(&beam, &root.progress));
    TRY(admit(&beam, &root));
    snug_status status = search(&beam);
    *ticks = beam.stretch.ticks;
    TRY(status);
    return rewrite(&beam, start, schedule->nodes + request.first);
}
