#include "tensor/packed.h"
#include "codec/repack.h"
#include "internal.h"
#include "tensor/box.h"

struct mlpeek_error mlpeek_read_packed(const struct mlpeek_tensor *tensor,
                                       const struct mlpeek_reader *reader, uint64_t address,
                                       size_t size, uint8_t *scratch, uint8_t *blocks)
{
    const struct mlpeek_packing *packing = &tensor->packing;
    const struct repack_layout *layout =
        mlpeek_repack_layout(tensor->format, packing->rows, packing->interleave);
    int64_t block_bytes = tensor->format->block_bytes;
    int64_t offset = (int64_t)(address - packing->address);
    if (offset < 0 || offset % block_bytes || (int64_t)size % block_bytes)
        return FAILURE(MLPEEK_INVALID, 0);

    /* Everything below counts blocks. A band is the rows that are interleaved with each other. */
    int64_t rows = packing->rows;
    int64_t columns = packing->row_bytes / block_bytes;
    int64_t first = offset / block_bytes;
    int64_t end = first + (int64_t)size / block_bytes;
    int64_t columns_a_read = READ_BYTES / (rows * block_bytes);
    bool one_row = first / columns == (end - 1) / columns;
    int64_t first_column = one_row ? first % columns : 0;
    int64_t end_column = one_row ? (end - 1) % columns + 1 : columns;

    for (int64_t band = first - first % (rows * columns); band < end; band += rows * columns) {
        for (int64_t column = first_column; column < end_column; column += columns_a_read) {
            int64_t count = MIN(end_column - column, columns_a_read);
            RETURN_IF_FAILED(mlpeek_read(
                reader, packing->address + (uint64_t)((band + column * rows) * block_bytes),
                (size_t)(count * rows * block_bytes), scratch));
            for (int64_t row = 0; row < rows; row++) {
                int64_t start = band + row * columns + column;
                int64_t from = MAX(start, first);
                int64_t to = MIN(start + count, end);
                if (from < to)
                    mlpeek_unpack_row(layout, scratch + (from - start) * rows * block_bytes,
                                      (size_t)(to - from), (size_t)row,
                                      blocks + (from - first) * block_bytes);
            }
        }
    }
    return SUCCESS;
}
