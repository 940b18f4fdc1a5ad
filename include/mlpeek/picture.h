/* What the pictures of a tensor show, in constant memory, and the writing of one as PNG. */
#ifndef MLPEEK_PICTURE_H
#define MLPEEK_PICTURE_H

#include <mlpeek/tensor.h>

#define MLPEEK_MAX_BINS 256

/* Bin k holds the values from (first + k) * width up to, but not including, the next such edge. */
struct mlpeek_bins {
    double width;
    int64_t first; /* under 2^50 in magnitude */
    int64_t count;
};

/* Counts the elements in each bin. Those that are in none, as NaN and Inf are, are left out. */
MLPEEK_API struct mlpeek_error mlpeek_tensor_histogram(const struct mlpeek_tensor *tensor,
                                                       const struct mlpeek_reader *reader,
                                                       const struct mlpeek_bins *bins,
                                                       int64_t *counts);

/* Takes the tensor as a matrix, with axis 0 along a row and all other axes down the rows. */
struct mlpeek_cells {
    int64_t columns; /* of the matrix in one cell; the last cell may have fewer */
    int64_t rows;
    double centre;
};

/*
 * Gives each cell, row by row, its element that most needs to be seen: a NaN, else +Inf, else
 * -Inf, else the one farthest from `centre`, and of two such the greater.
 */
MLPEEK_API struct mlpeek_error mlpeek_tensor_extremes(const struct mlpeek_tensor *tensor,
                                                      const struct mlpeek_reader *reader,
                                                      const struct mlpeek_cells *cells,
                                                      double *extremes);

struct mlpeek_image {
    const uint8_t *pixels;  /* an index into the palette for each, from the top left, row by row */
    const uint8_t *palette; /* red, green and blue for each colour */
    uint32_t colours;
    uint32_t width;
    uint32_t height;
};

/* Appends the image to a file, which stays open. */
MLPEEK_API struct mlpeek_error mlpeek_image_write_png(const struct mlpeek_image *image, int fd);

#endif
