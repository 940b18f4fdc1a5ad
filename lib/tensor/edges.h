/* The values at both ends of every axis: what a printed tensor shows. */
#ifndef MLPEEK_TENSOR_EDGES_H
#define MLPEEK_TENSOR_EDGES_H

#include <mlpeek/tensor.h>

struct edges {
    const struct mlpeek_tensor *tensor;
    int64_t shown[MLPEEK_MAX_RANK]; /* along each axis; if fewer than all, half are at each end */
    int64_t count;
    void *values; /* in order; the caller frees them, even after a failure */
};

/* Keeps `items[axis]` indexes at each end of each axis. */
struct mlpeek_error mlpeek_edges_load(const struct mlpeek_tensor *tensor,
                                      const struct mlpeek_reader *reader, const int64_t *items,
                                      struct edges *edges);

/* Whether something is left out just before this shown index. */
static inline bool follows_gap(const struct edges *edges, int axis, int64_t index)
{
    return edges->shown[axis] < edges->tensor->axes[axis].count && index == edges->shown[axis] / 2;
}

#endif
