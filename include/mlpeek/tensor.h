/* Statistics, searches, text and export for a tensor in a target, all in constant memory. */
#ifndef MLPEEK_TENSOR_H
#define MLPEEK_TENSOR_H

#include <mlpeek/codec.h>
#include <mlpeek/memory.h>

#define MLPEEK_MAX_RANK 8
#define MLPEEK_MAX_ELEMENTS (INT64_C(1) << 40)
#define MLPEEK_MAX_TEXT_VALUES (INT64_C(1) << 20)

/* Selects the indexes first, first + step, ... along one axis of the stored tensor. */
struct mlpeek_axis {
    int64_t first;
    int64_t step;
    int64_t count;
    int64_t stride; /* bytes from one index to the next; on the block axis, from block to block */
};

/* How a weight was repacked (see mlpeek_packing_known). `rows` is 0 if it was not. */
struct mlpeek_packing {
    uint64_t address; /* the start of the whole weight, of which the tensor may be a view */
    int64_t row_bytes;
    int32_t rows;
    int32_t interleave;
};

/* Axes come innermost first. "In order" means that axis 0 varies fastest. */
struct mlpeek_tensor {
    const struct mlpeek_format *format;
    const void *grid; /* see mlpeek_decode */
    uint64_t address; /* of index 0 on every axis, before the selection */
    int32_t rank;
    int32_t block_axis; /* the axis along which a quantized format's blocks run */
    struct mlpeek_axis axes[MLPEEK_MAX_RANK];
    struct mlpeek_packing packing;
    bool is_big_endian; /* only for blocks of one element, a whole number of which make a stride */
};

struct mlpeek_stats {
    int64_t count;
    int64_t nan;
    int64_t posinf;
    int64_t neginf;
    int64_t zeros;
    int64_t first_nonfinite; /* its position in order, or -1 */
    /* Over the finite elements. With none, the sum is 0 and the others are NaN. */
    double min;
    double max;
    double sum;
    double mean;
    double std; /* of the population */
    /* For integer formats, since a double cannot hold every 64-bit integer. A u64 wraps. */
    int64_t integer_min;
    int64_t integer_max;
};

/* Reads every element. The result does not depend on the number of threads. */
MLPEEK_API struct mlpeek_error mlpeek_tensor_stats(const struct mlpeek_tensor *tensor,
                                                   const struct mlpeek_reader *reader,
                                                   struct mlpeek_stats *stats);

/* Whether no element is NaN or infinite. It decodes nothing where the scales settle that. */
MLPEEK_API struct mlpeek_error mlpeek_tensor_is_finite(const struct mlpeek_tensor *tensor,
                                                       const struct mlpeek_reader *reader,
                                                       bool *finite);

struct mlpeek_outliers {
    int64_t count;
    int64_t first; /* its position in order, or -1 */
    /* The smallest box that holds them all, ends included. */
    int64_t low[MLPEEK_MAX_RANK];
    int64_t high[MLPEEK_MAX_RANK];
};

/* Finds the elements that are NaN, below `min` or above `max`. */
MLPEEK_API struct mlpeek_error mlpeek_tensor_outliers(const struct mlpeek_tensor *tensor,
                                                      const struct mlpeek_reader *reader,
                                                      double min, double max, bool first_only,
                                                      struct mlpeek_outliers *outliers);

/* Decodes every element, in order, into `values`. */
MLPEEK_API struct mlpeek_error mlpeek_tensor_load(const struct mlpeek_tensor *tensor,
                                                  const struct mlpeek_reader *reader, void *values);

/* Decodes every element, in order, and appends the values to a file. */
MLPEEK_API struct mlpeek_error mlpeek_tensor_write(const struct mlpeek_tensor *tensor,
                                                   const struct mlpeek_reader *reader, int fd);

struct mlpeek_text_options {
    int64_t edge_items; /* how many to show at each end of each axis */
    int32_t precision;  /* significant digits */
    int32_t indent;     /* spaces before each line */
    int32_t rank;       /* the axes from this one on have one index each, and get no brackets */
};

/* The values as nested lists, with axis 0 along a line. Free the text with mlpeek_text_free(). */
MLPEEK_API struct mlpeek_error mlpeek_tensor_text(const struct mlpeek_tensor *tensor,
                                                  const struct mlpeek_reader *reader,
                                                  const struct mlpeek_text_options *options,
                                                  char **text);

/* The same in the layout of llama.cpp's debug callback, with its f32 sum. At most 4 axes. */
MLPEEK_API struct mlpeek_error mlpeek_tensor_llama_text(const struct mlpeek_tensor *tensor,
                                                        const struct mlpeek_reader *reader,
                                                        int64_t edge_items, char **text);

MLPEEK_API void mlpeek_text_free(char *text);

#endif
