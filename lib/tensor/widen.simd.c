#include "tensor/widen.h"
#include "simd.h"

#define CONVERT(name, type)                                     \
    case name:                                                  \
        for (int64_t i = 0; i < count; i++)                     \
            out[i] = (double)((const type *)values)[first + i]; \
        break;

void VARIANT(mlpeek_widen)(enum mlpeek_value_type type, const void *values, int64_t first,
                           int64_t count, struct widened *widened)
{
    double *restrict out = widened->values;
    switch (type) {
        CONVERT(MLPEEK_F32, float)
        CONVERT(MLPEEK_F64, double)
        CONVERT(MLPEEK_I8, int8_t)
        CONVERT(MLPEEK_I16, int16_t)
        CONVERT(MLPEEK_I32, int32_t)
        CONVERT(MLPEEK_I64, int64_t)
        CONVERT(MLPEEK_U8, uint8_t)
        CONVERT(MLPEEK_U16, uint16_t)
        CONVERT(MLPEEK_U32, uint32_t)
        CONVERT(MLPEEK_U64, uint64_t)
    }
    for (int64_t i = count; i % DOUBLE_LANES; i++)
        out[i] = 0;
}
