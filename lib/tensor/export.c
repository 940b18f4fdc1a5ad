/* A tensor's values, in order, into memory or a file. */
#include "internal.h"
#include "tensor/walk.h"

#include <string.h>
#include <unistd.h>

struct sink {
    const struct mlpeek_tensor *tensor;
    char *values;
    int fd;
};

static size_t bytes_of(const struct sink *sink, int64_t count)
{
    return (size_t)count * mlpeek_value_bytes(sink->tensor->format->value_type);
}

static struct mlpeek_error copy_chunk(void *state, const struct chunk *chunk, bool *stop)
{
    const struct sink *sink = state;
    *stop = false;
    memcpy(sink->values + bytes_of(sink, chunk->position), chunk->values,
           bytes_of(sink, chunk->count));
    return SUCCESS;
}

static struct mlpeek_error write_chunk(void *state, const struct chunk *chunk, bool *stop)
{
    const struct sink *sink = state;
    *stop = false;
    size_t size = bytes_of(sink, chunk->count);
    for (size_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(sink->fd, (const char *)chunk->values + done, size - done));
        if (written < 0)
            return FAILURE(MLPEEK_SYSTEM, errno);
        done += (size_t)written;
    }
    return SUCCESS;
}

struct mlpeek_error mlpeek_tensor_load(const struct mlpeek_tensor *tensor,
                                       const struct mlpeek_reader *reader, void *values)
{
    struct sink sink = {.tensor = tensor, .values = values};
    return mlpeek_walk_in_order(tensor, reader, 0, copy_chunk, &sink);
}

struct mlpeek_error mlpeek_tensor_write(const struct mlpeek_tensor *tensor,
                                        const struct mlpeek_reader *reader, int fd)
{
    struct sink sink = {.tensor = tensor, .fd = fd};
    return mlpeek_walk_in_order(tensor, reader, 0, write_chunk, &sink);
}
