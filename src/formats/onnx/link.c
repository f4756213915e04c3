/* Finds which node produces each name, and sorts the nodes topologically. */
#include "base/queue.h"
#include "formats/onnx/file.h"
#include "ir/graph/graph.h"

static snug_status name_cycle(const struct listing *listing, const uint32_t *waiting,
                              snug_error *err)
{
    uint32_t at = 0;
    while (!waiting[at])
        at++;
    /* Each unsorted node depends on another, so following the dependencies ends on a cycle. */
    for (size_t step = 0, work = 0; step < listing->nodes.count && work < MAX_COUNT; step++) {
        name_vec needs = listing->nodes.at[at].needs;
        for (size_t i = 0; i < needs.count; i++, work++) {
            uint32_t producer = snug_names_find(&listing->producers, needs.at[i]);
            at = producer != SNUG_NONE && waiting[producer] ? producer : at;
        }
    }
    return BAD_INPUT(err, "the nodes form a cycle: '%.300s' (%.100s) needs its own output",
                     label_of(&listing->nodes.at[at]), listing->nodes.at[at].type);
}

static snug_status sort(struct pool *pool, const struct listing *listing, const uint64_t *keys,
                        uint32_t *order, snug_error *err)
{
    size_t count = listing->nodes.count, done = 0;
    link_vec links = {0};
    priority_queue ready = {0};
    struct ids *users;
    uint32_t *waiting;
    NEW(pool, waiting, count);
    for (uint32_t n = 0; n < count; n++) {
        name_vec needs = listing->nodes.at[n].needs;
        for (size_t i = 0; i < needs.count; i++) {
            uint32_t producer = snug_names_find(&listing->producers, needs.at[i]);
            if (producer != SNUG_NONE)
                PUSH(pool, links, (struct link){producer, n});
            waiting[n] += producer != SNUG_NONE;
        }
        if (!waiting[n])
            TRY(snug_queue_push(pool, &ready, keys ? keys[n] : 0, n));
    }
    TRY(snug_group_links(pool, pool, &links, count, &users));
    while (ready.count) {
        uint32_t n = order[done++] = snug_queue_pop(&ready).id;
        FOR_EACH (const uint32_t, user, users[n])
            if (!--waiting[*user])
                TRY(snug_queue_push(pool, &ready, keys ? keys[*user] : 0, *user));
    }
    return done == count ? SNUG_OK : name_cycle(listing, waiting, err);
}

snug_status snug_onnx_sort(struct pool *pool, const struct listing *listing, const uint64_t *keys,
                           uint32_t *order, snug_error *err)
{
    struct pool scratch = snug_pool(&pool->allocator);
    snug_status status = sort(&scratch, listing, keys, order, err);
    snug_pool_free(&scratch);
    return status;
}

static snug_status add_names(struct pool *pool, name_vec names, name_vec *all)
{
    for (size_t i = 0; i < names.count; i++)
        if (*names.at[i])
            PUSH(pool, *all, names.at[i]);
    return SNUG_OK;
}

static snug_status link_node(struct onnx_file *file, struct listing *listing, uint32_t id)
{
    struct onnx_node *node = &listing->nodes.at[id];
    TRY(add_names(file->pool, node->inputs, &node->needs));
    for (size_t i = 0; i < node->attributes.count; i++)
        if (node->attributes.at[i].graph)
            TRY(add_names(file->pool, node->attributes.at[i].graph->free_names, &node->needs));
    for (size_t i = 0; i < node->outputs.count; i++) {
        uint32_t earlier = SNUG_NONE;
        if (*node->outputs.at[i])
            TRY(snug_names_add(file->pool, &listing->producers, node->outputs.at[i], id, &earlier));
        if (earlier != SNUG_NONE)
            return BAD_INPUT(file->err,
                             "tensor '%.300s' is written twice: by nodes %" PRIu32 " and %" PRIu32,
                             node->outputs.at[i], earlier, id);
    }
    return SNUG_OK;
}

static snug_status note_if_free(struct pool *pool, struct listing *listing, struct names *seen,
                                const char *name)
{
    uint32_t earlier;
    if (snug_names_find(&listing->producers, name) != SNUG_NONE)
        return SNUG_OK;
    TRY(snug_names_add(pool, seen, name, 0, &earlier));
    if (earlier == SNUG_NONE)
        PUSH(pool, listing->free_names, name);
    return SNUG_OK;
}

static snug_status find_free_names(struct pool *pool, struct listing *listing)
{
    struct names seen = {0};
    uint32_t earlier;
    for (size_t i = 0; i < listing->inputs.count; i++)
        TRY(snug_names_add(pool, &seen, listing->inputs.at[i].name, 0, &earlier));
    for (size_t i = 0; i < listing->initializers.count; i++)
        TRY(snug_names_add(pool, &seen, listing->initializers.at[i].name, 0, &earlier));
    for (size_t n = 0; n < listing->nodes.count; n++)
        for (size_t i = 0; i < listing->nodes.at[n].needs.count; i++)
            TRY(note_if_free(pool, listing, &seen, listing->nodes.at[n].needs.at[i]));
    for (size_t i = 0; i < listing->outputs.count; i++)
        TRY(note_if_free(pool, listing, &seen, listing->outputs.at[i].name));
    return SNUG_OK;
}

snug_status snug_onnx_link(struct onnx_file *file, struct listing *listing)
{
    uint32_t earlier, inner = (uint32_t)listing->value_info.count;
    for (uint32_t n = 0; n < listing->nodes.count; n++)
        TRY(link_node(file, listing, n));
    for (uint32_t i = 0; i < inner + listing->outputs.count; i++)
        TRY(snug_names_add(
            file->pool, &listing->declarations,
            (i < inner ? listing->value_info.at[i] : listing->outputs.at[i - inner]).name, i,
            &earlier));
    TRY(find_free_names(file->pool, listing));
    NEW(file->pool, listing->order, listing->nodes.count);
    return snug_onnx_sort(file->pool, listing, NULL, listing->order, file->err);
}
