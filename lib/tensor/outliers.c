#include "tensor/outliers.h"
#include "internal.h"
#include "tensor/walk.h"

struct hunt {
    const struct mlpeek_tensor *tensor;
    struct outlier_search search;
    struct mlpeek_outliers *found;
};

static void record(const struct hunt *hunt, int64_t position)
{
    struct mlpeek_outliers *found = hunt->found;
    bool is_first = found->count++ == 0;
    if (is_first)
        found->first = position;
    for (int axis = 0; axis < hunt->tensor->rank; axis++) {
        int64_t index = position % hunt->tensor->axes[axis].count;
        position /= hunt->tensor->axes[axis].count;
        found->low[axis] = is_first ? index : MIN(found->low[axis], index);
        found->high[axis] = MAX(found->high[axis], index);
    }
}

static struct mlpeek_error search_chunk(void *state, const struct chunk *chunk, bool *stop)
{
    const struct hunt *hunt = state;
    const struct outlier_search search = hunt->search;
    enum mlpeek_value_type type = hunt->tensor->format->value_type;
    const float *floats = chunk->values;
    for (int64_t i = 0; i < chunk->count; i++) {
        double value = type == MLPEEK_F32 ? floats[i] : (double)value_at(type, chunk->values, i);
        if (value >= search.min && value <= search.max)
            continue;
        record(hunt, chunk->position + i);
        *stop = search.first_only;
        if (*stop)
            break;
    }
    return SUCCESS;
}

struct mlpeek_error mlpeek_find_outliers(const struct mlpeek_tensor *tensor,
                                         const struct mlpeek_reader *reader,
                                         struct outlier_search search,
                                         struct mlpeek_outliers *outliers)
{
    *outliers = (struct mlpeek_outliers){.first = -1};
    struct hunt hunt = {tensor, search, outliers};
    return mlpeek_walk_in_order(tensor, reader, search.position, search_chunk, &hunt);
}

struct mlpeek_error mlpeek_tensor_outliers(const struct mlpeek_tensor *tensor,
                                           const struct mlpeek_reader *reader, double min,
                                           double max, bool first_only,
                                           struct mlpeek_outliers *outliers)
{
    return mlpeek_find_outliers(tensor, reader, (struct outlier_search){min, max, first_only, 0},
                                outliers);
}
