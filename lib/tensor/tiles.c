#include "tensor/tiles.h"
#include "internal.h"
#include "tensor/walk.h"

#include <stdlib.h>
#include <string.h>

/* Two tiles of f32 stay in the L2 cache. */
#define TILE_ELEMENTS 65536
/* Where the tensors run along different axes, each gets only one side of a tile in a read. */
#define CROSSWISE_TILE_ELEMENTS 524288

/* The counts of the axes that are not 1, and how far apart neighbours lie along each. */
struct outline {
    int rank;
    int64_t counts[MLPEEK_MAX_RANK];
    int64_t pitches[MLPEEK_MAX_RANK];
    int64_t elements;
};

static struct mlpeek_error outline_of(const struct mlpeek_tensor *tensor, struct outline *outline)
{
    struct walk checked;
    RETURN_IF_FAILED(mlpeek_walk_init(tensor, WALK_IN_ORDER, &checked));
    *outline = (struct outline){.elements = checked.elements};
    for (int i = 0; i < tensor->rank; i++) {
        const struct mlpeek_axis *axis = &tensor->axes[i];
        if (axis->count == 1)
            continue;
        bool has_blocks = i == tensor->block_axis && tensor->format->block_size > 1;
        if (axis->count > 0 && !has_blocks)
            outline->pitches[outline->rank] = llabs(axis->step * axis->stride);
        outline->counts[outline->rank++] = axis->count;
    }
    return SUCCESS;
}

/* Of the axes that a tile does not yet span, the one with the closest neighbours; or -1. */
static int axis_to_grow(const struct tiling *tiling, const struct outline *outline)
{
    int best = -1;
    for (int i = 0; i < tiling->rank; i++) {
        if (tiling->extents[i] < tiling->counts[i] &&
            (best < 0 || outline->pitches[i] < outline->pitches[best]))
            best = i;
    }
    return best;
}

struct mlpeek_error mlpeek_tiling_init(const struct mlpeek_tensor *one,
                                       const struct mlpeek_tensor *other, struct tiling *tiling)
{
    struct outline outlines[2];
    RETURN_IF_FAILED(outline_of(one, &outlines[0]));
    RETURN_IF_FAILED(outline_of(other, &outlines[1]));
    if (outlines[0].rank != outlines[1].rank ||
        memcmp(outlines[0].counts, outlines[1].counts, sizeof outlines[0].counts) != 0)
        return FAILURE(MLPEEK_INVALID, 0);

    *tiling = (struct tiling){
        .rank = outlines[0].rank, .elements = outlines[0].elements, .tile_elements = 1};
    if (tiling->elements == 0)
        return SUCCESS;
    for (int i = 0; i < tiling->rank; i++) {
        tiling->counts[i] = outlines[0].counts[i];
        tiling->extents[i] = 1;
    }
    bool agree = axis_to_grow(tiling, &outlines[0]) == axis_to_grow(tiling, &outlines[1]);
    int64_t capacity = agree ? TILE_ELEMENTS : CROSSWISE_TILE_ELEMENTS;
    for (int turn = 0; 2 * tiling->tile_elements <= capacity; turn++) {
        int axis = axis_to_grow(tiling, &outlines[turn % 2]);
        if (axis < 0)
            break;
        int64_t grown = MIN(2 * tiling->extents[axis], tiling->counts[axis]);
        tiling->tile_elements = tiling->tile_elements / tiling->extents[axis] * grown;
        tiling->extents[axis] = grown;
    }
    tiling->tiles = 1;
    for (int i = 0; i < tiling->rank; i++)
        tiling->tiles *= divide_up(tiling->counts[i], tiling->extents[i]);
    return SUCCESS;
}

struct tile mlpeek_tile_at(const struct tiling *tiling, int64_t number)
{
    struct tile tile = {.elements = 1};
    for (int i = 0; i < tiling->rank; i++) {
        int64_t along = divide_up(tiling->counts[i], tiling->extents[i]);
        tile.first[i] = number % along * tiling->extents[i];
        tile.counts[i] = MIN(tiling->extents[i], tiling->counts[i] - tile.first[i]);
        tile.elements *= tile.counts[i];
        number /= along;
    }
    return tile;
}

int64_t mlpeek_tile_position(const struct tiling *tiling, const struct tile *tile, int64_t index)
{
    int64_t position = 0;
    int64_t inner = 1;
    for (int i = 0; i < tiling->rank; i++) {
        position += (tile->first[i] + index % tile->counts[i]) * inner;
        index /= tile->counts[i];
        inner *= tiling->counts[i];
    }
    return position;
}

size_t mlpeek_tile_scratch_bytes(const struct tiling *tiling, const struct mlpeek_tensor *tensor)
{
    size_t values = (size_t)divide_up(tiling->tile_elements, 64) * 64;
    return mlpeek_box_scratch_bytes(tensor) +
           values * mlpeek_value_bytes(tensor->format->value_type);
}

struct mlpeek_error mlpeek_tile_load(const struct tile *tile, const struct mlpeek_tensor *tensor,
                                     const struct mlpeek_reader *reader, void *scratch,
                                     const void **values)
{
    struct mlpeek_tensor part = *tensor;
    for (int i = 0, kept = 0; i < part.rank; i++) {
        struct mlpeek_axis *axis = &part.axes[i];
        if (axis->count != 1) {
            axis->first += tile->first[kept] * axis->step;
            axis->count = tile->counts[kept++];
        }
    }
    struct walk walk;
    RETURN_IF_FAILED(mlpeek_walk_init(&part, WALK_IN_ORDER, &walk));
    void *room = (char *)scratch + mlpeek_box_scratch_bytes(tensor);
    *values = room;
    return mlpeek_box_load(&walk.whole, reader, scratch, room);
}
