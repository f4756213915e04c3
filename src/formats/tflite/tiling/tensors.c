/* Pieces reuse the indices of the tensors that they replace, so all others keep theirs and
 * signatures stay valid. A piece shares its tensor's name and quantisation. */
#include <stdio.h>

#include "formats/tflite/tiling/tiling.h"

enum {
    WEIGHT_ALIGNMENT = 16
};

static struct pool *pool_of(const struct new_tensors *tensors)
{
    return tensors->root->prefix.pool;
}

/* `*known` receives the index stored for these values. If they are new, it receives SNUG_NONE and
 * `fresh` is stored. */
static snug_status look_up(struct new_tensors *tensors, char kind, const int32_t *values,
                           size_t count, uint32_t fresh, uint32_t *known)
{
    size_t room = sizeof " -2147483648" * count + 2;
    char *key;
    NEW(pool_of(tensors), key, room);
    key[0] = kind;
    for (size_t i = 0, used = 1; i < count; i++)
        used += (size_t)snprintf(key + used, room - used, " %" PRId32, values[i]);
    return snug_names_add(pool_of(tensors), &tensors->known, key, fresh, known);
}

static snug_status shape_for(struct new_tensors *tensors, const int32_t *extents, size_t rank,
                             int64_t *shape)
{
    uint32_t known;
    TRY(look_up(tensors, 's', extents, rank, (uint32_t)tensors->shapes.count, &known));
    if (known == SNUG_NONE)
        PUSH(pool_of(tensors), tensors->shapes,
             snug_prefix_ints(&tensors->root->prefix, extents, rank));
    *shape = tensors->shapes.at[known == SNUG_NONE ? tensors->shapes.count - 1 : known];
    return SNUG_OK;
}

static uint32_t next_index(const struct new_tensors *tensors)
{
    return tensors->vacant.count ? tensors->vacant.at[tensors->vacant.count - 1]
                                 : (uint32_t)tensors->tables.count;
}

static snug_status add_tensor(struct new_tensors *tensors, const int64_t *fields)
{
    int64_t table =
        snug_prefix_packed_table(&tensors->root->prefix, fields, TENSOR_KNOWN_FIELDS,
                                 TENSOR_OFFSETS, 1 << TENSOR_TYPE | 1 << TENSOR_HAS_RANK);
    if (tensors->vacant.count)
        tensors->tables.at[tensors->vacant.at[--tensors->vacant.count]] = table;
    else
        PUSH(pool_of(tensors), tensors->tables, table);
    return SNUG_OK;
}

snug_status snug_tflite_add_ints(struct new_tensors *tensors, const int32_t *values, size_t count,
                                 bool is_paired, int32_t *index)
{
    int64_t fields[TENSOR_KNOWN_FIELDS] = {
        [TENSOR_TYPE] = TYPE_INT32, [TENSOR_BUFFER] = (int64_t)tensors->root->buffers.count};
    uint32_t known;
    uint8_t *data;
    TRY(look_up(tensors, is_paired ? 'p' : 'l', values, count, next_index(tensors), &known));
    *index = (int32_t)(known == SNUG_NONE ? next_index(tensors) : known);
    if (known != SNUG_NONE)
        return SNUG_OK;
    TRY(snug_tflite_add_buffer(tensors->root, 4 * count, 4, &data));
    for (size_t i = 0; i < count; i++)
        store_little(data + 4 * i, 4, (uint32_t)values[i]);
    TRY(shape_for(tensors, (int32_t[]){(int32_t)count >> is_paired, 2}, 1 + (size_t)is_paired,
                  &fields[TENSOR_SHAPE]));
    return add_tensor(tensors, fields);
}

snug_status snug_tflite_fill_vacancies(struct new_tensors *tensors)
{
    while (tensors->vacant.count) {
        int64_t fields[TENSOR_KNOWN_FIELDS] = {0};
        TRY(shape_for(tensors, (int32_t[]){0}, 1, &fields[TENSOR_SHAPE]));
        TRY(add_tensor(tensors, fields));
    }
    return SNUG_OK;
}

static snug_status copy_data(struct root *root, const struct lite_tensor *whole,
                             const struct box *box)
{
    uint64_t count = box_elements(box);
    size_t width = (size_t)width_of(whole);
    uint8_t *data;
    TRY(snug_tflite_add_buffer(root, (size_t)count * width, WEIGHT_ALIGNMENT, &data));
    for (uint64_t i = 0; i < count; i++) {
        int64_t rest = (int64_t)i, source = 0, step = 1;
        for (int axis = BOX_AXES - 1; axis >= 0; axis--) {
            source += (box->low[axis] + rest % box_extent(box, axis)) * step;
            rest /= box_extent(box, axis);
            step *= dimension_of(whole, axis);
        }
        memcpy(data + i * width, root->file.bytes.at + whole->data.at + (size_t)source * width,
               width);
    }
    return SNUG_OK;
}

static size_t width_of_list(uint32_t field)
{
    return field == QUANTIZATION_ZERO_POINT ? 8 : 4;
}

/* Slices the lists of ranges, scales and zero points that have an entry for each channel. */
static int64_t copy_scales(struct root *root, const struct lite_tensor *whole, struct table table,
                           const struct box *box)
{
    uint64_t axis = snug_fb_scalar(&root->file, table, QUANTIZATION_AXIS, 4);
    int64_t fields[QUANTIZATION_KNOWN_FIELDS] = {[QUANTIZATION_AXIS] = (int64_t)axis};
    bool is_cut = false;
    for (uint32_t field = 0; axis < whole->rank && field <= QUANTIZATION_ZERO_POINT; field++) {
        size_t width = width_of_list(field), count = (size_t)box_extent(box, (int)axis);
        struct vector list = snug_fb_span(&root->file, table, field, width);
        uint8_t *data = NULL;
        fields[field] = (int64_t)snug_fb_target(&root->file, table, field);
        if (list.count != whole->shape[axis] || list.count == count)
            continue;
        is_cut = true;
        fields[field] = snug_prefix_vector(&root->prefix, count, width, width, &data);
        if (data)
            memcpy(data, root->file.bytes.at + list.at + (size_t)box->low[axis] * width,
                   count * width);
    }
    return is_cut ? snug_prefix_table(&root->prefix, fields, COUNT_OF(fields),
                                      (1 << QUANTIZATION_DETAILS_KIND) - 1)
                  : (int64_t)table.at;
}

static snug_status add_piece(struct new_tensors *tensors, struct table old,
                             const struct tile_piece *piece, uint32_t *index)
{
    struct root *root = tensors->root;
    const struct lite_tensor *whole = &root->lite->tensors.at[piece->tensor];
    struct table quantization = snug_fb_table(&root->file, old, TENSOR_QUANTIZATION);
    int64_t fields[TENSOR_KNOWN_FIELDS];
    snug_tflite_copy_fields(&root->file, old, TABLE_TENSOR, fields);
    int32_t key[2 * BOX_AXES + 1] = {[2 * BOX_AXES] = (int32_t)piece->tensor};
    for (int axis = 0; axis < BOX_AXES; axis++) {
        key[axis] = box_extent(&piece->box, axis);
        key[BOX_AXES + axis] = piece->box.low[axis];
    }
    if (whole->has_data) {
        TRY(look_up(tensors, 'c', key, COUNT_OF(key), next_index(tensors), index));
        if (*index != SNUG_NONE)
            return SNUG_OK;
        fields[TENSOR_BUFFER] = (int64_t)root->buffers.count;
        TRY(copy_data(root, whole, &piece->box));
    }
    if (!snug_fb_scalar(&root->file, quantization, QUANTIZATION_DETAILS_KIND, 1))
        fields[TENSOR_QUANTIZATION] = copy_scales(root, whole, quantization, &piece->box);
    *index = next_index(tensors);
    TRY(shape_for(tensors, key, whole->rank, &fields[TENSOR_SHAPE]));
    if (tensors->keeps_batch_open && whole->open_axes & 1) {
        key[0] = -1;
        TRY(shape_for(tensors, key, whole->rank, &fields[TENSOR_SHAPE_SIGNATURE]));
    }
    return add_tensor(tensors, fields);
}

static void mark(const struct tiled_program *program, struct ids operands, bool *marks)
{
    for (size_t i = 0; i < operands.count; i++)
        if (operands.at[i] < program->tensor_count)
            marks[operands.at[i]] = true;
}

static snug_status vacate(struct new_tensors *tensors, uint32_t tensor, bool *is_used)
{
    if (!is_used[tensor])
        PUSH(pool_of(tensors), tensors->vacant, tensor);
    is_used[tensor] = true;
    return SNUG_OK;
}

static snug_status find_vacancies(struct new_tensors *tensors)
{
    const struct lite *lite = tensors->root->lite;
    const struct tiled_program *program = tensors->program;
    bool *is_used;
    NEW(pool_of(tensors), is_used, program->tensor_count);
    mark(program, lite->subgraphs.at[0].inputs, is_used);
    mark(program, lite->subgraphs.at[0].outputs, is_used);
    mark(program, (struct ids){program->inputs.at, program->inputs.count}, is_used);
    FOR_EACH (const struct tile_node, node, program->nodes) {
        const struct lite_op *op = &lite->ops.at[node->op];
        mark(program, node->kind == NODE_WHOLE ? op->inputs : (struct ids){0}, is_used);
        mark(program, node->kind == NODE_WHOLE ? op->outputs : (struct ids){&node->output, 1},
             is_used);
    }
    FOR_EACH (const struct tile_piece, piece, program->pieces)
        TRY(vacate(tensors, piece->tensor, is_used));
    FOR_EACH (const struct tile_node, node, program->nodes) {
        if (!node->fold)
            continue;
        TRY(vacate(tensors, node->fold->first_output, is_used));
        TRY(vacate(tensors, node->fold->last_skipped, is_used));
    }
    return SNUG_OK;
}

snug_status snug_tflite_add_pieces(struct new_tensors *tensors, struct table subgraph)
{
    const struct tiled_program *program = tensors->program;
    struct flatbuffer *file = &tensors->root->file;
    struct vector old = snug_fb_span(file, subgraph, SUBGRAPH_TENSORS, 4);
    TRY(snug_tflite_list_tables(tensors->root, subgraph, SUBGRAPH_TENSORS, &tensors->tables));
    TRY(find_vacancies(tensors));
    NEW(pool_of(tensors), tensors->index_of, program->pieces.count);
    for (size_t p = 0; p < program->pieces.count; p++)
        TRY(add_piece(tensors, snug_fb_table_at(file, old, program->pieces.at[p].tensor),
                      &program->pieces.at[p], &tensors->index_of[p]));
    return SNUG_OK;
}
