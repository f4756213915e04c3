/* The elements of stored tensors. The field numbers are those of TensorProto. */
#include "codegen/import/onnx/site.h"
#include "formats/onnx/external.h"

enum {
    UINT4 = 21,
    INT4 = 22
};

/* Weights of 4 and 16 bits are only ever dequantised or cast, which is done here and now. */
static enum element element_of_constant(enum onnx_type type)
{
    enum element own = snug_onnx_element(type);
    if (own != ELEMENT_OTHER)
        return own;
    if (snug_onnx_types[type].numbers == REAL)
        return ELEMENT_FLOAT32;
    return snug_onnx_types[type].numbers != OPAQUE || (int)type == UINT4 || (int)type == INT4
               ? ELEMENT_INT32
               : ELEMENT_OTHER;
}

static struct term open_constant(struct network *net, const struct fact *fact, union word **data)
{
    enum element type = element_of_constant(fact->type);
    if (type == ELEMENT_OTHER)
        snug_net_fail(net, "there are no kernels for %s", snug_onnx_types[fact->type].name);
    return snug_net_constant(net, type, snug_onnx_shape(net, fact), data);
}

struct term snug_onnx_known(struct network *net, const struct fact *fact)
{
    union word *data;
    struct term x = open_constant(net, fact, &data);
    for (int32_t i = 0; data && i < x.value->elements; i++)
        data[i] = snug_net_word(x.value->type, real_at(fact, i));
    return x;
}

struct decoder {
    const struct fact *fact;
    const struct net_value *value;
    union word *data;
    int32_t found;
};

/* One element, or two of 4 bits. */
static void take(struct decoder *it, uint64_t bits)
{
    bool is_pair = snug_onnx_types[it->fact->type].bits == 4;
    for (int half = 0; half <= is_pair && it->found < it->value->elements; half++, bits >>= 4) {
        int nibble = (int)(bits & 15);
        union number number = snug_onnx_number_of(it->fact, bits);
        it->data[it->found++] = snug_net_word(
            it->value->type, is_pair ? nibble - ((int)it->fact->type == INT4 && nibble > 7 ? 16 : 0)
                             : is_real(it->fact) ? number.real
                                                 : (double)number.integer);
    }
}

static void take_raw(struct decoder *it, struct bytes raw)
{
    size_t width = MAX(snug_onnx_types[it->fact->type].bits / 8, 1);
    for (size_t at = 0; at + width <= raw.size && it->found < it->value->elements; at += width) {
        uint64_t bits = 0;
        for (size_t byte = 0; byte < width; byte++)
            bits |= (uint64_t)raw.at[at + byte] << 8 * byte;
        take(it, bits);
    }
}

struct term snug_onnx_stored(struct network *net, const snug_model *model,
                             const struct initializer *tensor)
{
    struct pb_file wire = {.all = ((const struct onnx *)model->details)->file.wire.all};
    struct decoder it = {.fact = &tensor->fact};
    struct term x = open_constant(net, it.fact, &it.data);
    struct pb_span rest = tensor->message;
    struct bytes raw = {tensor->raw.at,
                        tensor->raw.at ? (size_t)(tensor->raw.end - tensor->raw.at) : 0};
    enum pb_wire kind;
    uint32_t list = snug_onnx_list_field(it.fact->type, &kind);
    if (!it.data ||
        !snug_net_keep(net, snug_onnx_external_bytes(net->pool, model, rest, &raw, net->err)))
        return snug_net_whole(&net->nothing);
    it.value = x.value;
    take_raw(&it, raw);
    for (struct pb_field field; rest.at && snug_pb_field(&wire, &rest, &field);)
        for (uint64_t bits;
             is_repeated(&field, list, kind) && snug_pb_number(&wire, &field.bytes, kind, &bits);)
            take(&it, bits);
    return it.found == x.value->elements
               ? x
               : snug_net_fail(net, "'%.200s' is sparse, or its elements are not all in the file",
                               tensor->name);
}
