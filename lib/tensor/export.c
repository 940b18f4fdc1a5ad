/* A tensor's values, in order, into memory or a file. */
#include "internal.h"
#include "tensor/walk.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Writing into reserved room takes a third less time. Reserving all of it could fill the disk. */
#define RESERVED_BYTES ((size_t)64 << 20)

struct sink {
    const struct mlpeek_tensor *tensor;
    char *values;
    int fd;
    int64_t elements;
    size_t reserved; /* bytes, from the first value on */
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

/* It may fail: if that matters, a write will say why. */
static void reserve_ahead(struct sink *sink, const struct chunk *chunk)
{
    size_t written = bytes_of(sink, chunk->position);
    if (written < sink->reserved || chunk->count == sink->elements)
        return;
    size_t size = MIN(bytes_of(sink, sink->elements) - written, RESERVED_BYTES);
    fallocate(sink->fd, FALLOC_FL_KEEP_SIZE, lseek(sink->fd, 0, SEEK_CUR), (off_t)size);
    sink->reserved = written + size;
}

/* On one thread, since writers to one file queue for its lock. */
static struct mlpeek_error write_chunk(void *state, const struct chunk *chunk, bool *stop)
{
    struct sink *sink = state;
    *stop = false;
    reserve_ahead(sink, chunk);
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
    struct walk walk;
    RETURN_IF_FAILED(mlpeek_walk_init(tensor, WALK_IN_ORDER, &walk));
    struct sink sink = {.tensor = tensor, .fd = fd, .elements = walk.elements};
    return mlpeek_walk_in_order(tensor, reader, 0, write_chunk, &sink);
}
