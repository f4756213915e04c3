/* The public calls that read a target from a file or from memory. */
#include "api/files.h"
#include "formats/native/target/target_file.h"

static snug_status load(struct origin origin, const snug_allocator *allocator, snug_target **target,
                        snug_error *callers)
{
    snug_error err = {0};
    struct pool pool = snug_pool(allocator);
    struct bytes bytes;
    struct text text;
    *target = NULL;
    snug_status status = snug_get_bytes(&pool, origin, &bytes, &err);
    if (status == SNUG_OK)
        status = snug_decode_text(&pool, name_of_origin(origin), bytes, &text, &err);
    if (status == SNUG_OK)
        status = snug_read_target(&pool, &text, target, &err);
    if (status != SNUG_OK) {
        snug_target_destroy(*target);
        *target = NULL;
    }
    snug_pool_free(&pool);
    return snug_conclude(status, &err, callers);
}

snug_status snug_target_load(const char *path, const snug_allocator *allocator,
                             snug_target **target, snug_error *err)
{
    REFUSE_NULL(target, err);
    return load((struct origin){.name = path, .is_path = true}, allocator, target, err);
}

snug_status snug_target_read(const void *data, size_t size, const char *name,
                             const snug_allocator *allocator, snug_target **target, snug_error *err)
{
    REFUSE_NULL(target, err);
    return load((struct origin){name ? name : "target", false, data, size}, allocator, target, err);
}
