#include "codec/formats.h"
#include "internal.h"

#include <string.h>

#define PLAIN_ROW(name, bytes, type) {{#name, 1, bytes, type, 0}, NO_SCALES, {NULL}},
#define DECODED_ROW(name, size, bytes, grid, ...) \
    {{#name, size, bytes, MLPEEK_F32, grid}, __VA_ARGS__, {ISA_VARIANTS(mlpeek_decode_##name)}},

/* This machine's own long double. Alone among decoders, it gives f64. */
static void round_long_doubles(const uint8_t *restrict bytes, size_t count,
                               const uint8_t *restrict grid, float *restrict values)
{
    (void)grid;
    for (size_t i = 0; i < count; i++) {
        long double wide;
        memcpy(&wide, bytes + i * sizeof wide, sizeof wide);
        double rounded = (double)wide;
        memcpy((char *)values + i * sizeof rounded, &rounded, sizeof rounded);
    }
}

#define LONG_DOUBLE_ROW                                                    \
    {                                                                      \
        {"long_double", 1, sizeof(long double), MLPEEK_F64, 0}, NO_SCALES, \
        {                                                                  \
            FOR_EACH_ISA(round_long_doubles)                               \
        }                                                                  \
    }

static const struct codec codecs[] = {PLAIN_FORMATS(PLAIN_ROW) DECODED_FORMATS(DECODED_ROW)
                                          LONG_DOUBLE_ROW};

const struct mlpeek_format *mlpeek_format_at(int index)
{
    return index >= 0 && (size_t)index < COUNT_OF(codecs) ? &codecs[index].format : NULL;
}

const struct mlpeek_format *mlpeek_format_find(const char *name, int64_t block_size,
                                               int64_t block_bytes)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        const struct mlpeek_format *format = &codecs[i].format;
        if (strcmp(format->name, name) == 0 && format->block_size == block_size &&
            format->block_bytes == block_bytes)
            return format;
    }
    return NULL;
}

size_t mlpeek_value_bytes(enum mlpeek_value_type type)
{
#define SIZE_ROW(name, bytes, type) [type] = (bytes),
    static const size_t sizes[] = {PLAIN_FORMATS(SIZE_ROW)};
    return sizes[type];
}

void mlpeek_decode(const struct mlpeek_format *format, const void *grid, const void *bytes,
                   size_t blocks, void *values)
{
    decoder *decode = codec_of(format)->decode[mlpeek_isa_index];
    if (decode)
        decode(bytes, blocks, grid, values);
    else
        memcpy(values, bytes, blocks * (size_t)format->block_bytes);
}
