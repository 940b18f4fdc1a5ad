#include "tensor/edges.h"
#include "internal.h"
#include "tensor/walk.h"

#include <stdlib.h>

/* Loads `part`, whose axes above `axis` are down to one index each, and moves `next` past it. */
static struct mlpeek_error load_part(const struct edges *edges, const struct mlpeek_reader *reader,
                                     struct mlpeek_tensor part, int axis, char **next)
{
    int64_t count = 1;
    bool is_whole = true;
    for (int i = 0; i <= axis; i++) {
        count *= part.axes[i].count;
        is_whole &= part.axes[i].count <= edges->shown[i];
    }
    if (is_whole) {
        void *values = *next;
        *next += (size_t)count * mlpeek_value_bytes(part.format->value_type);
        return mlpeek_tensor_load(&part, reader, values);
    }

    const struct mlpeek_axis whole = part.axes[axis];
    int64_t shown = edges->shown[axis];
    int64_t at_once = axis == 0 ? shown / 2 : 1;
    for (int64_t i = 0; i < shown; i += at_once) {
        int64_t index = i < shown / 2 ? i : whole.count - shown + i;
        part.axes[axis].first = whole.first + index * whole.step;
        part.axes[axis].count = at_once;
        RETURN_IF_FAILED(load_part(edges, reader, part, MAX(axis - 1, 0), next));
    }
    return SUCCESS;
}

struct mlpeek_error mlpeek_edges_load(const struct mlpeek_tensor *tensor,
                                      const struct mlpeek_reader *reader, const int64_t *items,
                                      struct edges *edges)
{
    *edges = (struct edges){.tensor = tensor};
    struct walk walk;
    RETURN_IF_FAILED(mlpeek_walk_init(tensor, WALK_IN_ORDER, &walk));
    if (walk.elements == 0)
        return SUCCESS;

    edges->count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (items[axis] < 1)
            return FAILURE(MLPEEK_INVALID, 0);
        int64_t count = tensor->axes[axis].count;
        edges->shown[axis] = items[axis] <= count / 2 ? 2 * items[axis] : count;
        edges->count *= edges->shown[axis];
    }
    if (edges->count > MLPEEK_MAX_TEXT_VALUES)
        return FAILURE(MLPEEK_TOO_LARGE, MLPEEK_MAX_TEXT_VALUES);
    edges->values = malloc((size_t)edges->count * mlpeek_value_bytes(tensor->format->value_type));
    if (!edges->values)
        return OUT_OF_MEMORY;
    char *next = edges->values;
    return load_part(edges, reader, *tensor, tensor->rank - 1, &next);
}
