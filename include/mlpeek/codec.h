/* Element formats: how bytes in a tensor turn into numbers. */
#ifndef MLPEEK_CODEC_H
#define MLPEEK_CODEC_H

#include <mlpeek/base.h>

#define MLPEEK_MAX_BLOCK_SIZE 256

/* What a format decodes to. Quantized formats and narrow floats give MLPEEK_F32. */
enum mlpeek_value_type {
    MLPEEK_F32,
    MLPEEK_F64,
    MLPEEK_I8,
    MLPEEK_I16,
    MLPEEK_I32,
    MLPEEK_I64,
    MLPEEK_U8,
    MLPEEK_U16,
    MLPEEK_U32,
    MLPEEK_U64
};

struct mlpeek_format {
    const char *name;    /* ggml's name for it, or else DLPack's */
    int32_t block_size;  /* elements in a block, a power of two; 1 for plain numbers */
    int32_t block_bytes; /* bytes in a block */
    enum mlpeek_value_type value_type;
    int32_t grid_bytes; /* the size of the lookup grid that the caller must supply, or 0 */
};

/* The index'th known format, or NULL past the last. */
MLPEEK_API const struct mlpeek_format *mlpeek_format_at(int index);

/* The format that agrees in all three, or NULL. Forks reuse ggml's ids, so ids are no key. */
MLPEEK_API const struct mlpeek_format *mlpeek_format_find(const char *name, int64_t block_size,
                                                          int64_t block_bytes);

MLPEEK_API size_t mlpeek_value_bytes(enum mlpeek_value_type type);

/*
 * Decodes consecutive blocks into `values`, which has room for blocks * block_size of them.
 * `grid` is ggml's lookup table for the format (iq2xxs_grid and so on), if it needs one.
 */
MLPEEK_API void mlpeek_decode(const struct mlpeek_format *format, const void *grid,
                              const void *bytes, size_t blocks, void *values);

/*
 * Whether mlpeek can undo this repacking by ggml's CPU back end, in which `rows` consecutive rows
 * take turns to store `interleave` bytes.
 */
MLPEEK_API bool mlpeek_packing_known(const struct mlpeek_format *format, int rows, int interleave);

#endif
