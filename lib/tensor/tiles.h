/* Cuts tensors of one shape into the same numbered tiles, whatever their strides and formats. */
#ifndef MLPEEK_TENSOR_TILES_H
#define MLPEEK_TENSOR_TILES_H

#include <mlpeek/tensor.h>

/* Axes of 1 are left out, so tensors that differ only in those have the same tiles. */
struct tiling {
    int rank;
    int64_t counts[MLPEEK_MAX_RANK];
    int64_t extents[MLPEEK_MAX_RANK]; /* of a whole tile */
    int64_t elements;
    int64_t tile_elements;
    int64_t tiles;
};

struct tile {
    int64_t first[MLPEEK_MAX_RANK];
    int64_t counts[MLPEEK_MAX_RANK];
    int64_t elements;
};

/* Shapes the tiles so that both tensors, which may be the same one, are read in long runs. */
struct mlpeek_error mlpeek_tiling_init(const struct mlpeek_tensor *one,
                                       const struct mlpeek_tensor *other, struct tiling *tiling);

struct tile mlpeek_tile_at(const struct tiling *tiling, int64_t number);

/* The position in the tensor of a tile's index'th element. It grows with the index. */
int64_t mlpeek_tile_position(const struct tiling *tiling, const struct tile *tile, int64_t index);

/* The scratch space that mlpeek_tile_load needs; a multiple of 64. */
size_t mlpeek_tile_scratch_bytes(const struct tiling *tiling, const struct mlpeek_tensor *tensor);

/* Decodes the tile's elements, in order, into some part of `scratch`. */
struct mlpeek_error mlpeek_tile_load(const struct tile *tile, const struct mlpeek_tensor *tensor,
                                     const struct mlpeek_reader *reader, void *scratch,
                                     const void **values);

#endif
