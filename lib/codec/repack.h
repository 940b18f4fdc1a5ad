/* Undoes the row interleaving that ggml's CPU back end applies to weights as it loads them. */
#ifndef MLPEEK_CODEC_REPACK_H
#define MLPEEK_CODEC_REPACK_H

#include <mlpeek/codec.h>

struct repack_layout;

/* NULL for a packing that mlpeek does not know. */
const struct repack_layout *mlpeek_repack_layout(const struct mlpeek_format *format, int rows,
                                                 int interleave);

/*
 * A group holds one block from each of several consecutive rows, at the same column. This takes
 * one row's blocks out of `count` consecutive groups.
 */
void mlpeek_unpack_row(const struct repack_layout *layout, const uint8_t *groups, size_t count,
                       size_t row, uint8_t *blocks);

#endif
