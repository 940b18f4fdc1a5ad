#include "codec/repack.h"
#include "codec/k_scales.h"
#include "internal.h"

#include <string.h>

/* How the rows of a group share a field. A positive value is the bytes that each has in a turn. */
enum turn {
    NIBBLES = -2,  /* half a byte each */
    K_SCALES = -1, /* for each of the 8 parts in turn, the 6-bit scales of all 8 rows */
};

struct field {
    uint8_t offset; /* in the plain block */
    uint8_t size;
    int8_t turn;
    bool flipped; /* each nibble has its top bit inverted */
};

struct repack_layout {
    const char *format;
    uint8_t rows;
    uint8_t interleave;
    struct field fields[5]; /* in the order in which a group stores them */
};

/* clang-format off */
#define SHARED(offset, size, turn) {offset, size, turn, false}
#define WHOLE(offset, size) SHARED(offset, size, size)
#define SIMPLE(name, rows, n, scale, quants) {name, rows, n, {WHOLE(0, scale), SHARED(scale, quants, n)}}
#define Q4_0(rows, n) {"q4_0", rows, n, {WHOLE(0, 2), {2, 16, n, true}}}
#define K_HEAD WHOLE(0, 2), WHOLE(2, 2), SHARED(4, K_SCALE_BYTES, K_SCALES)
#define Q4_K(n) {"q4_K", 8, n, {K_HEAD, SHARED(16, 128, n)}}
#define Q5_K(n) {"q5_K", 8, n, {K_HEAD, SHARED(16, 32, n), SHARED(48, 128, n)}}
#define Q6_K(n) {"q6_K", 8, n, {WHOLE(208, 2), SHARED(192, 16, 1), SHARED(0, 128, n), SHARED(128, 64, n)}}

static const struct repack_layout layouts[] = {
    {"q1_0", 4, 4, {WHOLE(0, 2), SHARED(2, 16, NIBBLES)}},
    {"q1_0", 4, 8, {WHOLE(0, 2), SHARED(2, 16, 1)}},
    {"q2_K", 8, 8, {WHOLE(80, 2), WHOLE(82, 2), SHARED(0, 16, 2), SHARED(16, 64, 8)}},
    Q4_0(4, 4), Q4_0(4, 8), Q4_0(8, 8),
    Q4_K(4), Q4_K(8),
    Q5_K(4), Q5_K(8),
    Q6_K(4), Q6_K(8),
    SIMPLE("q8_0", 4, 4, 2, 32),   SIMPLE("q8_0", 4, 8, 2, 32),
    SIMPLE("iq4_nl", 4, 4, 2, 16), SIMPLE("iq4_nl", 8, 8, 2, 16),
    SIMPLE("mxfp4", 4, 4, 1, 16),  SIMPLE("mxfp4", 8, 8, 1, 16),
};
/* clang-format on */

const struct repack_layout *mlpeek_repack_layout(const struct mlpeek_format *format, int rows,
                                                 int interleave)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (strcmp(layouts[i].format, format->name) == 0 && layouts[i].rows == rows &&
            layouts[i].interleave == interleave)
            return &layouts[i];
    }
    return NULL;
}

bool mlpeek_packing_known(const struct mlpeek_format *format, int rows, int interleave)
{
    return mlpeek_repack_layout(format, rows, interleave) != NULL;
}

/* One field of one row, across consecutive groups. */
struct transfer {
    const uint8_t *shared;
    uint8_t *plain;
    size_t count;
    size_t block_bytes;
    size_t rows;
    size_t row;
};

/* Inlined so that `turn` is a constant and each copy is one move. */
static inline __attribute__((always_inline)) void take_turns(struct transfer transfer,
                                                             struct field field, size_t turn)
{
    uint64_t flip = field.flipped ? 0x8888888888888888 : 0;
    for (size_t at = 0; at < field.size; at += turn) {
        const uint8_t *from = transfer.shared + at * transfer.rows + transfer.row * turn;
        for (size_t group = 0; group < transfer.count; group++) {
            uint64_t bits = 0;
            memcpy(&bits, from + group * transfer.block_bytes * transfer.rows, turn);
            bits ^= flip;
            memcpy(transfer.plain + group * transfer.block_bytes + at, &bits, turn);
        }
    }
}

static void take_k_scales(const uint8_t *shared, size_t row, uint8_t *plain)
{
    uint32_t own[4] = {0};
    for (size_t part = 0; part < 8; part++) {
        uint32_t all[4];
        unpack_k_scales(shared + part * K_SCALE_BYTES, all);
        for (size_t kind = 0; kind < 4; kind += 2) /* scales, then minimums */
            own[kind + part / 4] |= (all[kind + row / 4] >> row % 4 * 8 & 0xff) << part % 4 * 8;
    }
    pack_k_scales(own, plain);
}

static void take_nibbles(const uint8_t *shared, size_t row, size_t size, uint8_t *plain)
{
    for (size_t at = 0; at < size; at++) {
        const uint8_t *pair = shared + 4 * at + row / 2;
        plain[at] = (uint8_t)((pair[0] >> row % 2 * 4 & 15) | pair[2] >> row % 2 * 4 << 4);
    }
}

static void take_field(struct transfer transfer, struct field field)
{
    if (field.turn == 1) {
        take_turns(transfer, field, 1);
    } else if (field.turn == 2) {
        take_turns(transfer, field, 2);
    } else if (field.turn == 4) {
        take_turns(transfer, field, 4);
    } else if (field.turn == 8) {
        take_turns(transfer, field, 8);
    } else {
        for (size_t group = 0; group < transfer.count; group++) {
            const uint8_t *shared = transfer.shared + group * transfer.block_bytes * transfer.rows;
            uint8_t *plain = transfer.plain + group * transfer.block_bytes;
            if (field.turn == K_SCALES)
                take_k_scales(shared, transfer.row, plain);
            else
                take_nibbles(shared, transfer.row, field.size, plain);
        }
    }
}

void mlpeek_unpack_row(const struct repack_layout *layout, const uint8_t *groups, size_t count,
                       size_t row, uint8_t *blocks)
{
    struct transfer transfer = {groups, blocks, count, 0, layout->rows, row};
    for (size_t i = 0; i < COUNT_OF(layout->fields); i++)
        transfer.block_bytes += layout->fields[i].size;
    for (size_t i = 0; i < COUNT_OF(layout->fields) && layout->fields[i].size; i++) {
        transfer.plain = blocks + layout->fields[i].offset;
        take_field(transfer, layout->fields[i]);
        transfer.shared += (size_t)layout->fields[i].size * layout->rows;
    }
}
