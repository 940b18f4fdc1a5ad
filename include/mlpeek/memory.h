/* Reading and searching the memory of a process or a core. Nothing here writes to either. */
#ifndef MLPEEK_MEMORY_H
#define MLPEEK_MEMORY_H

#include <mlpeek/base.h>

/* A range of target addresses whose bytes are in an open file. */
struct mlpeek_extent {
    uint64_t address;
    uint64_t size;
    uint64_t offset;
    int32_t fd;
};

/*
 * Where target memory comes from. A read tries `pid`, else `extents`, and then `read`; leave out
 * what does not apply. The callbacks run on the calling thread only. They answer through their
 * last parameter, which starts false, so that a callback that dies early counts as a refusal.
 */
struct mlpeek_reader {
    int32_t pid;                         /* a process on this machine, for process_vm_readv */
    int32_t threads;                     /* at most this many threads; 0 lets the library choose */
    const struct mlpeek_extent *extents; /* sorted by address, not overlapping */
    size_t extent_count;
    void (*read)(void *context, uint64_t address, void *buffer, size_t size, bool *done);
    /* Called about every 20 ms during long work. */
    void (*progress)(void *context, double fraction, bool *go_on);
    void *context;
};

/* Reads all of the range, or fails. */
MLPEEK_API struct mlpeek_error mlpeek_read(const struct mlpeek_reader *reader, uint64_t address,
                                           size_t size, void *buffer);

#define MLPEEK_MAX_PATTERN_WORDS 16

/*
 * Holds if low <= words[word] - words[minus] <= high, unsigned, once the `ignored` bits of that
 * difference are cleared. A `minus` of -1 subtracts 0.
 */
struct mlpeek_word_rule {
    int32_t word;
    int32_t minus;
    uint64_t low;
    uint64_t high;
    uint64_t ignored;
};

/*
 * Calls `found`, in order, for each 8-aligned address in the range at which 64-bit words satisfy
 * all the rules. Put the most selective rule first.
 */
MLPEEK_API struct mlpeek_error mlpeek_search_words(const struct mlpeek_reader *reader,
                                                   uint64_t address, uint64_t size,
                                                   const struct mlpeek_word_rule *rules,
                                                   size_t rule_count,
                                                   void (*found)(void *context, uint64_t address));

/* A range of the dead process's memory. Only its first `present` bytes are in the core. */
struct mlpeek_core_segment {
    uint64_t address;
    uint64_t size;
    uint64_t offset;
    uint64_t dumped;  /* bytes that the core set out to hold */
    uint64_t present; /* fewer than `dumped` if the core is truncated */
    bool writable;
};

/* A file that the dead process had mapped. */
struct mlpeek_core_mapping {
    uint64_t address;
    uint64_t size;
    uint64_t offset;
    char *path;
};

struct mlpeek_core {
    struct mlpeek_core_segment *segments;
    size_t segment_count;
    struct mlpeek_core_mapping *mappings;
    size_t mapping_count;
};

/* Reads the index of a 64-bit ELF core. Call mlpeek_core_deinit() even if this fails. */
MLPEEK_API struct mlpeek_error mlpeek_core_init(int fd, struct mlpeek_core *core);
MLPEEK_API void mlpeek_core_deinit(struct mlpeek_core *core);

/* A tensor's entry in the index of a GGUF file. */
struct mlpeek_gguf_entry {
    char name[256];
    int64_t shape[4];
    int32_t type;
    uint64_t offset; /* from the start of the file's data */
};

/*
 * Calls `found` for each entry, and then gives the file offset at which the data starts.
 * MLPEEK_INVALID means that the file is not whole GGUF of version 2 or 3.
 */
MLPEEK_API struct mlpeek_error
mlpeek_gguf_index(const char *path, void (*found)(const struct mlpeek_gguf_entry *entry),
                  uint64_t *data_start);

#endif
