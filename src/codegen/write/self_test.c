#include "codegen/write/write.h"

snug_status snug_write_c_self_test(struct c_writer *writer)
{
    return BAD_INPUT(writer->err, "TODO");
}
