/* Shrinks a tensor to a grid of cells without losing a NaN or an outlier. */
#include "internal.h"
#include "memory/job.h"
#include "picture/kernels.h"
#include "tensor/tiles.h"

#include <math.h>
#include <string.h>

struct grid {
    const struct mlpeek_tensor *tensor;
    struct tiling tiling;
    struct mlpeek_cells cells;
    int64_t columns; /* of the matrix */
    int64_t cells_across;
    double *extremes;
};

/* A total order, so that the result is the same whichever thread comes first. */
static bool outranks(double value, double other, double centre)
{
    if (isnan(value) || isnan(other))
        return !isnan(other);
    if (!isinf(value) != !isinf(other))
        return isinf(value);
    double distance = fabs(value - centre);
    double other_distance = fabs(other - centre);
    return distance > other_distance || (distance == other_distance && value > other);
}

/* Threads share the cells. Most offers lose, and then nothing is written. */
static void offer(double *cell, int64_t key, double centre)
{
    int64_t bits = ordered_bits(key);
    double value;
    memcpy(&value, &bits, sizeof value);
    double held;
    __atomic_load(cell, &held, __ATOMIC_RELAXED);
    while (
        outranks(value, held, centre) &&
        !__atomic_compare_exchange(cell, &held, &value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

/* The bounds are those of `count` columns from `column` on, within one row of cells. */
static void offer_bounds(const struct grid *grid, const struct bounds *bounds, int64_t cell_row,
                         int64_t column, int64_t count)
{
    int64_t across = column / grid->cells.columns;
    for (int64_t i = 0; i < count; across++) {
        int64_t end = MIN((across + 1) * grid->cells.columns - column, count);
        int64_t least = INT64_MAX;
        int64_t greatest = INT64_MIN;
        for (; i < end; i++) {
            least = MIN(least, bounds->least[i]);
            greatest = MAX(greatest, bounds->greatest[i]);
        }
        double *cell = &grid->extremes[cell_row * grid->cells_across + across];
        offer(cell, least, grid->cells.centre);
        offer(cell, greatest, grid->cells.centre);
    }
}

static struct mlpeek_error shrink_tile(void *state, const struct mlpeek_reader *reader,
                                       int64_t task, void *scratch, void *result)
{
    (void)result;
    static bounds_kernel *const kernels[] = {ISA_VARIANTS(mlpeek_add_to_bounds)};
    const struct grid *grid = state;
    const struct tile tile = mlpeek_tile_at(&grid->tiling, task);
    const void *values = NULL;
    RETURN_IF_FAILED(mlpeek_tile_load(&tile, grid->tensor, reader, scratch, &values));

    int64_t width = grid->columns > 1 ? tile.counts[0] : 1;
    int64_t first_column = grid->columns > 1 ? tile.first[0] : 0;
    struct widened row;
    struct bounds bounds;
    for (int64_t left = 0; left < width; left += WIDE_ELEMENTS) {
        int64_t count = MIN(width - left, WIDE_ELEMENTS);
        int64_t cell_row = -1;
        for (int64_t start = 0; start < tile.elements; start += width) {
            int64_t position = mlpeek_tile_position(&grid->tiling, &tile, start);
            int64_t next = position / grid->columns / grid->cells.rows;
            if (next != cell_row && cell_row >= 0)
                offer_bounds(grid, &bounds, cell_row, first_column + left, count);
            widen(grid->tensor->format->value_type, values, start + left, count, &row);
            kernels[mlpeek_isa_index](&row, count, next != cell_row, &bounds);
            cell_row = next;
        }
        if (cell_row >= 0)
            offer_bounds(grid, &bounds, cell_row, first_column + left, count);
    }
    return SUCCESS;
}

struct mlpeek_error mlpeek_tensor_extremes(const struct mlpeek_tensor *tensor,
                                           const struct mlpeek_reader *reader,
                                           const struct mlpeek_cells *cells, double *extremes)
{
    if (MIN(cells->columns, cells->rows) < 1 ||
        MAX(cells->columns, cells->rows) > MLPEEK_MAX_ELEMENTS || !isfinite(cells->centre))
        return FAILURE(MLPEEK_INVALID, 0);
    struct grid grid = {.tensor = tensor, .cells = *cells, .extremes = extremes};
    RETURN_IF_FAILED(mlpeek_tiling_init(tensor, tensor, &grid.tiling));
    if (grid.tiling.elements == 0)
        return SUCCESS;
    grid.columns = tensor->rank ? tensor->axes[0].count : 1;
    grid.cells_across = divide_up(grid.columns, cells->columns);
    int64_t cells_down = divide_up(grid.tiling.elements / grid.columns, cells->rows);
    for (int64_t i = 0; i < grid.cells_across * cells_down; i++)
        extremes[i] = cells->centre; /* Every other value outranks it. */

    const struct job job = {
        .tasks = grid.tiling.tiles,
        .scratch_bytes = mlpeek_tile_scratch_bytes(&grid.tiling, tensor),
        .state = &grid,
        .run = shrink_tile,
    };
    return mlpeek_job_run(&job, reader);
}
