#ifndef MLPEEK_TENSOR_OUTLIERS_H
#define MLPEEK_TENSOR_OUTLIERS_H

#include <mlpeek/tensor.h>

/* The arguments of mlpeek_tensor_outliers, and a position before which there are none. */
struct outlier_search {
    double min;
    double max;
    bool first_only;
    int64_t position;
};

struct mlpeek_error mlpeek_find_outliers(const struct mlpeek_tensor *tensor,
                                         const struct mlpeek_reader *reader,
                                         struct outlier_search search,
                                         struct mlpeek_outliers *outliers);

#endif
