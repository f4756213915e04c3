/* Shapes and their sizes. */
#include <stdio.h>

#include "base/arith.h"
#include "formats/hlo/opcodes.h"
#include "formats/hlo/scan.h"

enum {
    POINTER_BYTES = 8,
    DYNAMIC_SIZE_BYTES = 4
};

struct hlo_array {
    int64_t dimensions[MAX_RANK];
    uint64_t minor_to_major[MAX_RANK], tile[MAX_RANK];
    size_t rank, layout_rank, tile_rank;
    uint64_t bits, tail_alignment, memory_space, prefix_bytes;
    bool is_dynamic;
};

/* -1 if the word is no type. */
static int bits_of_type(struct slice type)
{
    const char *at = type.begin + (type.begin[0] == 'b' && type.begin[1] == 'f');
    int bits = 0;
    if (!*at || !strchr("sufc", *at) || !is_digit(at[1]))
        return spells(type, "pred")     ? 8
               : spells(type, "token")  ? 0
               : spells(type, "opaque") ? 64
                                        : -1;
    for (at++; is_digit(*at) && bits < 1000; at++)
        bits = bits * 10 + (*at - '0');
    return bits && bits <= 128 && (at == type.end || *at == 'e') ? bits : -1;
}

int snug_hlo_bits_of(const char *type)
{
    return bits_of_type((struct slice){type, type + strlen(type)});
}

uint64_t snug_hlo_element_count(const struct shape *shape)
{
    uint64_t count = shape->type != NULL;
    for (uint32_t i = 0; shape->type && i < shape->rank; i++)
        count = saturating_mul(count, (uint64_t)shape->dimensions[i]);
    return count;
}

static bool has_either_precision(const char *type)
{
    return strcmp(type, "bf16") == 0 || strcmp(type, "f32") == 0;
}

bool snug_hlo_same_type(const char *a, const char *b)
{
    return strcmp(a, b) == 0 || (has_either_precision(a) && has_either_precision(b));
}

bool snug_hlo_same_dimensions(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank &&
           memcmp(a->dimensions, b->dimensions, a->rank * sizeof *a->dimensions) == 0;
}

bool snug_hlo_alike(const struct shape *a, const struct shape *b)
{
    for (uint32_t i = 0; a != b && i < a->nodes; i++) {
        if (a[i].nodes != b[i].nodes || !a[i].type != !b[i].type)
            return false;
        if (a[i].type &&
            !(snug_hlo_same_type(a[i].type, b[i].type) && snug_hlo_same_dimensions(a + i, b + i)))
            return false;
    }
    return true;
}

struct shape_text snug_hlo_shape_text(const struct shape *shape)
{
    enum {
        ROOM_FOR_ONE = 32
    };
    struct shape_text words = {"a tuple"};
    size_t length, size = sizeof words.text;
    uint32_t shown = 0;
    if (!shape->type)
        return words;
    length = (size_t)snprintf(words.text, size, "%.20s[", shape->type);
    for (; shown < shape->rank && length + ROOM_FOR_ONE < size; shown++)
        length += (size_t)snprintf(words.text + length, size - length, "%s%" PRId64,
                                   shown ? "," : "", shape->dimensions[shown]);
    snprintf(words.text + length, size - length, "%s]", shown < shape->rank ? ",..." : "");
    return words;
}

bool snug_hlo_at_shape(const struct scanner *scanner)
{
    const char *end = snug_hlo_skip_word(scanner->at);
    return *scanner->at == '(' ||
           (end > scanner->at &&
            (*end == '[' || (*end == '(' && end == scanner->at + 1 && *scanner->at == 'b')));
}

static snug_status read_numbers(struct scanner *scanner, uint64_t *numbers, size_t *count)
{
    for (*count = 0; is_digit(*scanner->at) || *scanner->at == '*'; take(scanner, ',')) {
        if (*count == MAX_RANK)
            return BAD_HLO(scanner, scanner->at, "a shape has at most %d dimensions", MAX_RANK);
        numbers[*count] = 0; /* A star joins the dimension to the next. */
        if (!take(scanner, '*'))
            TRY(snug_hlo_number(scanner, &numbers[*count]));
        ++*count;
    }
    return SNUG_OK;
}

static snug_status skip_groups(struct scanner *scanner)
{
    for (size_t depth = 0; *scanner->at == '(' || depth; advance_to(scanner, scanner->at + 1)) {
        if (!*scanner->at)
            return snug_hlo_expected(scanner, "')'");
        depth += *scanner->at == '(';
        depth -= *scanner->at == ')';
    }
    return SNUG_OK;
}

static snug_status read_layout_field(struct scanner *scanner, struct hlo_array *array)
{
    const char *letter = scanner->at,
               *open = letter + strspn(letter, "#*ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (open == letter || *open != '(')
        return snug_hlo_expected(scanner, "a layout's field, such as T(8,128) or S(1),");
    uint64_t *number = *letter == 'E'   ? &array->bits
                       : *letter == 'L' ? &array->tail_alignment
                       : *letter == 'S' ? &array->memory_space
                       : *letter == 'M' ? &array->prefix_bytes
                                        : NULL;
    advance_to(scanner, open);
    if (open == letter + 1 && (number || *letter == 'T')) {
        take(scanner, '(');
        TRY(number ? snug_hlo_number(scanner, number)
                   : read_numbers(scanner, array->tile, &array->tile_rank));
        TRY(snug_hlo_expect(scanner, ')'));
    }
    return skip_groups(scanner);
}

/* A brace after a shape may also open a computation or a literal. */
static snug_status read_layout(struct scanner *scanner, struct hlo_array *array)
{
    const char *inside = *scanner->at == '{' ? snug_hlo_skip_space(scanner->at + 1) : "",
               *place = scanner->at;
    for (size_t i = 0; i < array->rank; i++)
        array->minor_to_major[i] = array->rank - 1 - i;
    if (!is_digit(*inside) && *inside != ':' &&
        !(*inside == '}' && scanner->at == scanner->last_end))
        return SNUG_OK;
    take(scanner, '{');
    TRY(read_numbers(scanner, array->minor_to_major, &array->layout_rank));
    uint64_t seen = 0;
    for (size_t i = 0; i < array->layout_rank; i++)
        seen |=
            array->minor_to_major[i] < array->rank ? (uint64_t)1 << array->minor_to_major[i] : 0;
    if (array->layout_rank != array->rank || (size_t)__builtin_popcountll(seen) != array->rank)
        return BAD_HLO(scanner, place, "this layout must list each of the %zu dimensions once",
                       array->rank);
    for (bool has_fields = take(scanner, ':'); has_fields && *scanner->at != '}';)
        TRY(read_layout_field(scanner, array));
    return snug_hlo_expect(scanner, '}');
}

static snug_status read_dimensions(struct scanner *scanner, struct hlo_array *array)
{
    TRY(snug_hlo_expect(scanner, '['));
    for (uint64_t size; !take(scanner, ']');) {
        if (array->rank)
            TRY(take(scanner, ',') ? SNUG_OK : snug_hlo_expected(scanner, "',' or ']'"));
        if (*scanner->at == '?')
            return BAD_HLO(scanner, scanner->at,
                           "a dimension with no bound has no size: write it as <=N");
        if (array->rank == MAX_RANK)
            return BAD_HLO(scanner, scanner->at, "a shape has at most %d dimensions", MAX_RANK);
        array->is_dynamic |= take(scanner, '<') && take(scanner, '=');
        TRY(snug_hlo_number(scanner, &size));
        array->dimensions[array->rank++] = (int64_t)size;
    }
    return SNUG_OK;
}

/* The first tile rounds up the most minor dimensions, its last entry the most minor of all. */
static uint64_t bytes_of_array(const struct hlo_array *array)
{
    uint64_t elements = 1, joined = 1, unit = 1;
    for (size_t i = 0; i < MAX(array->rank, array->tile_rank); i++) {
        uint64_t size = i < array->rank ? (uint64_t)array->dimensions[array->minor_to_major[i]] : 1;
        uint64_t entry = i < array->tile_rank ? array->tile[array->tile_rank - 1 - i] : 1;
        if (entry) {
            elements = saturating_mul(elements, round_up(joined, unit));
            joined = 1;
            unit = entry;
        }
        joined = MIN(saturating_mul(joined, size), 2 * MAX_BYTES);
    }
    elements = MIN(saturating_mul(elements, round_up(joined, unit)), 2 * MAX_BYTES);
    elements = round_up(elements, MAX(array->tail_alignment, 1));
    uint64_t bytes =
        saturating_add(saturating_mul(elements / 8, array->bits),
                       (saturating_mul(elements % 8, MIN(array->bits, 1U << 20)) + 7) / 8);
    uint64_t sizes = array->is_dynamic ? DYNAMIC_SIZE_BYTES * array->rank : 0;
    return saturating_add(bytes, MAX(sizes, array->prefix_bytes));
}

static uint32_t order_of(const struct hlo_array *array)
{
    uint32_t order = 0;
    if (array->rank > 8 || array->tile_rank || array->is_dynamic)
        return NO_ORDER;
    for (size_t i = 0; i < array->rank; i++)
        order = order << 4 | (uint32_t)array->minor_to_major[i];
    return order;
}

static uint64_t mixed(uint64_t hash, uint64_t value)
{
    hash ^= value;
    return next_random(&hash);
}

static snug_status read_array(struct pool *pool, struct scanner *scanner, struct shape *shape)
{
    struct slice type;
    struct hlo_array array;
    TRY(snug_hlo_name(scanner, "a shape", &type));
    if (bits_of_type(type) < 0)
        return BAD_HLO(scanner, type.begin, "there is no element type '%.*s'",
                       (int)MIN(type.end - type.begin, 60), type.begin);
    array.rank = array.layout_rank = array.tile_rank = 0;
    array.bits = array.tail_alignment = array.memory_space = array.prefix_bytes = 0;
    array.is_dynamic = false;
    TRY(read_dimensions(scanner, &array));
    TRY(read_layout(scanner, &array));
    array.bits = array.bits ? array.bits : round_up((uint64_t)bits_of_type(type), 8);
    *shape = (struct shape){.bytes = bytes_of_array(&array),
                            .rank = (uint32_t)array.rank,
                            .nodes = 1,
                            .order = order_of(&array),
                            .memory_space = (uint32_t)MIN(array.memory_space, UINT32_MAX)};
    if (shape->bytes > MAX_BYTES)
        return BAD_HLO(scanner, type.begin, "this shape is too large: its size passes 2^62");
    for (const char *c = type.begin; c < type.end; c++)
        shape->signature = shape->signature * 131 + (uint8_t)*c;
    for (size_t i = 0; i < array.rank; i++)
        shape->signature = mixed(shape->signature, (uint64_t)array.dimensions[i] * MAX_RANK +
                                                       array.minor_to_major[i]);
    for (size_t i = 0; i < array.tile_rank; i++)
        shape->signature = mixed(shape->signature, array.tile[i]);
    shape->signature = mixed(mixed(shape->signature, shape->bytes), array.memory_space);
    NEED(shape->type = snug_copy_text(pool, type.begin, (size_t)(type.end - type.begin)));
    NEED(shape->dimensions =
             snug_copy(pool, array.dimensions, array.rank * sizeof *array.dimensions));
    return SNUG_OK;
}

static snug_status read_shape(struct pool *pool, struct scanner *scanner, shape_vec *nodes,
                              int depth)
{
    size_t own = nodes->count;
    uint32_t elements = 0;
    if (depth > MAX_HLO_NESTING || own > MAX_COUNT)
        return BAD_HLO(scanner, scanner->at,
                       "tuples nest more than %d deep, or have more than 2^26 elements",
                       MAX_HLO_NESTING);
    if (scanner->at[0] == 'b' && scanner->at[1] == '(') { /* A buffer is as its content. */
        advance_to(scanner, scanner->at + 2);
        TRY(read_shape(pool, scanner, nodes, depth + 1));
        return snug_hlo_expect(scanner, ')');
    }
    PUSH(pool, *nodes, (struct shape){0});
    if (!take(scanner, '('))
        return read_array(pool, scanner, &nodes->at[own]);
    for (; !take(scanner, ')'); elements++) {
        if (elements)
            TRY(take(scanner, ',') ? SNUG_OK : snug_hlo_expected(scanner, "',' or ')'"));
        TRY(read_shape(pool, scanner, nodes, depth + 1));
    }
    nodes->at[own] = (struct shape){.bytes = POINTER_BYTES * (uint64_t)elements,
                                    .rank = elements,
                                    .nodes = (uint32_t)(nodes->count - own)};
    return SNUG_OK;
}

snug_status snug_hlo_shape(struct pool *pool, struct scanner *scanner, shape_vec *nodes)
{
    return read_shape(pool, scanner, nodes, 0);
}

static snug_status tuple_of_operands(const struct module *module, struct instruction *instruction)
{
    struct shape *nodes;
    uint64_t count = 1;
    for (size_t i = 0; i < instruction->operands.count; i++)
        count += operand_of(module, instruction, i)->shape->nodes;
    if (count > MAX_COUNT / 64)
        return SNUG_OK;
    NEW(module->pool, nodes, (size_t)count);
    nodes[0] = (struct shape){.bytes = POINTER_BYTES * (uint64_t)instruction->operands.count,
                              .rank = (uint32_t)instruction->operands.count,
                              .nodes = 1};
    for (size_t i = 0; i < instruction->operands.count; i++) {
        const struct shape *element = operand_of(module, instruction, i)->shape;
        memcpy(nodes + nodes->nodes, element, element->nodes * sizeof *element);
        nodes->nodes += element->nodes;
    }
    instruction->shape = nodes;
    return SNUG_OK;
}

static snug_status predicates_like(const struct module *module, const struct shape *like,
                                   struct instruction *instruction)
{
    struct shape shape = {1, mixed(like->signature, 1), "pred",     like->dimensions, like->rank,
                          1, like->memory_space,        like->order};
    for (uint32_t i = 0; i < like->rank; i++)
        shape.bytes = MIN(saturating_mul(shape.bytes, (uint64_t)like->dimensions[i]), MAX_BYTES);
    NEED(instruction->shape = snug_copy(module->pool, &shape, sizeof shape));
    return SNUG_OK;
}

snug_status snug_hlo_infer_shape(const struct module *module, const struct scanner *scanner,
                                 struct instruction *instruction)
{
    size_t operands = instruction->operands.count,
           like = is_op(instruction, "select") || is_op(instruction, "clamp");
    const struct shape *model =
        like < operands ? operand_of(module, instruction, like)->shape : NULL;
    if (is_op(instruction, "tuple"))
        TRY(tuple_of_operands(module, instruction));
    else if (instruction->callees.count &&
             (is_op(instruction, "call") || is_op(instruction, "conditional") ||
              is_op(instruction, "fusion")))
        instruction->shape =
            instruction_at(module, module->computations.at[instruction->callees.at[0]].root)->shape;
    else if (model && is_op(instruction, "get-tuple-element") &&
             element_node(model, instruction->number) != SNUG_NONE)
        instruction->shape = model + element_node(model, instruction->number);
    else if (model && model->type &&
             (is_op(instruction, "compare") || is_op(instruction, "is-finite")))
        TRY(predicates_like(module, model, instruction));
    else if (snug_hlo_traits(instruction->opcode) & KEEPS_SHAPE && model &&
             !(model->type && model->type[0] == 'c' && is_op(instruction, "abs")))
        instruction->shape = model;
    if (!instruction->shape)
        return BAD_HLO(scanner, instruction->place, "'%s' needs its shape written before %s",
                       instruction->name, instruction->opcode);
    return SNUG_OK;
}
