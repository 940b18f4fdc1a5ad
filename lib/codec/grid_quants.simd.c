/* IQ1, IQ2 and IQ3: each index picks 8 or 4 values at once from a grid that ggml carries. */
#include "codec/decoder.h"

INLINE u8x16 two_entries(const uint8_t *grid, size_t first, size_t second)
{
    return (u8x16)(u64x2){load_u64(grid + 8 * first), load_u64(grid + 8 * second)};
}

/* Four 4-byte entries. Bit i of `high` is the ninth bit of index i. */
INLINE u8x16 four_entries(const uint8_t *grid, const uint8_t *indexes, unsigned high)
{
    u32x4 entries;
    UNROLLED_FOR (int i = 0; i < 4; i++)
        entries[i] = load_u32(grid + 4 * (size_t)(indexes[i] | (high >> i & 1) << 8));
    return (u8x16)entries;
}

/* Seven stored sign bits to a byte get an eighth, which makes the number of minuses even. */
INLINE u8x16 complete_signs(u8x16 seven_bits)
{
    u8x16 parity = seven_bits ^ bit_field(seven_bits, 4, 4);
    parity ^= bit_field(parity, 2, 2);
    parity ^= bit_field(parity, 1, 1);
    return seven_bits | moved_bit_field(parity, 0, 1, 7);
}

/* What the signed formats have in common, once unpacked: a scale and 16 sign bits a part. */
struct parts {
    float scales[16];
    uint16_t signs[16];
};

INLINE void set_signs(struct parts *parts, int half, u8x16 seven_bits)
{
    u8x16 signs = complete_signs(seven_bits);
    memcpy(parts->signs + 8 * half, &signs, sizeof signs);
    __asm__("" : "+m"(parts->signs)); /* As in emit_scales(). */
}

/* A small scale s stands for 2s + 1. */
INLINE void set_odd_scales(struct parts *parts, u8x16 small, floats scale)
{
    emit_scales(&parts->scales, small + small + 1, scale);
}

/* Each of 8 words covers two parts, with four 7-bit sign groups under a 4-bit scale. */
INLINE void unpack_sign_words(struct parts *parts, const u32x4 words[2], floats scale)
{
    UNROLLED_FOR (int half = 0; half < 2; half++) {
        u32x4 word = words[half];
        set_signs(parts, half,
                  (u8x16)((word & 0x7f) | (word << 1 & 0x7f00) | (word << 2 & 0x7f0000) |
                          (word << 3 & 0x7f000000)));
    }
    u8x16 tops = __builtin_shufflevector((u8x16)words[0], (u8x16)words[1], 3, 3, 7, 7, 11, 11, 15,
                                         15, 19, 19, 23, 23, 27, 27, 31, 31);
    set_odd_scales(parts, bit_field(tops, 4, 4), scale);
}

INLINE void emit_part(float *out, const struct parts *parts, int part, u8x16 magnitudes)
{
    emit(out + 16 * part, negate_where(parts->signs[part], magnitudes), splat(parts->scales[part]));
}

/* Layout: the scale, then 8 times four index bytes and a sign word. */
BLOCK_DECODER(iq2_xxs)
{
    u32x4 words[2];
    UNROLLED_FOR (int half = 0; half < 2; half++)
        words[half] =
            __builtin_shufflevector((u32x4)load_bytes(block + 2 + 32 * half),
                                    (u32x4)load_bytes(block + 18 + 32 * half), 1, 3, 5, 7);
    struct parts parts;
    unpack_sign_words(&parts, words, half_at(block) * 0.125F);
    UNROLLED_FOR (int part = 0; part < 16; part++) {
        const uint8_t *indexes = block + 2 + part / 2 * 8 + part % 2 * 2;
        emit_part(out, &parts, part, two_entries(grid, indexes[0], indexes[1]));
    }
}

/* Layout: the scale, 32 words of a 9-bit index under 7 signs, 16 4-bit scales. */
BLOCK_DECODER(iq2_xs)
{
    struct parts parts;
    set_odd_scales(&parts, nibbles_in_order(load_u64(block + 66)), half_at(block) * 0.125F);
    UNROLLED_FOR (int half = 0; half < 2; half++) {
        u8x16 tops = __builtin_shufflevector(load_bytes(block + 2 + 32 * half),
                                             load_bytes(block + 18 + 32 * half), 1, 3, 5, 7, 9, 11,
                                             13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
        set_signs(&parts, half, bit_field(tops, 1, 7));
    }
    UNROLLED_FOR (int part = 0; part < 16; part++) {
        uint32_t pair = load_u32(block + 2 + 4 * part);
        emit_part(out, &parts, part, two_entries(grid, pair & 511, pair >> 16 & 511));
    }
}

/* Layout: the scale, 32 index bytes, 32 of signs, 8 of two high index bits each, 16 4-bit scales.
 */
BLOCK_DECODER(iq2_s)
{
    struct parts parts;
    set_odd_scales(&parts, nibbles_in_order(load_u64(block + 74)), half_at(block) * 0.125F);
    memcpy(parts.signs, block + 34, sizeof parts.signs);
    UNROLLED_FOR (int part = 0; part < 16; part++) {
        const uint8_t *indexes = block + 2 + 2 * part;
        unsigned high = (unsigned)block[66 + part / 2] >> part % 2 * 4;
        emit_part(out, &parts, part,
                  two_entries(grid, indexes[0] | (high & 3) << 8, indexes[1] | (high & 12) << 6));
    }
}

/* Layout: the scale, 64 index bytes, 8 sign words. */
BLOCK_DECODER(iq3_xxs)
{
    const u32x4 words[2] = {(u32x4)load_bytes(block + 66), (u32x4)load_bytes(block + 82)};
    struct parts parts;
    unpack_sign_words(&parts, words, half_at(block) * 0.25F);
    UNROLLED_FOR (int part = 0; part < 16; part++)
        emit_part(out, &parts, part, four_entries(grid, block + 2 + 4 * part, 0));
}

/* Layout: the scale, 64 index bytes, 8 of ninth index bits, 32 of signs, 8 4-bit scales. */
BLOCK_DECODER(iq3_s)
{
    u8x16 small = nibbles_in_order(load_u32(block + 106));
    struct parts parts;
    set_odd_scales(
        &parts,
        __builtin_shufflevector(small, small, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7),
        half_at(block));
    memcpy(parts.signs, block + 74, sizeof parts.signs);
    UNROLLED_FOR (int part = 0; part < 16; part++)
        emit_part(out, &parts, part,
                  four_entries(grid, block + 2 + 4 * part,
                               (unsigned)block[66 + part / 2] >> part % 2 * 4));
}

/*
 * The IQ1 grid holds -1, 0 and 1, to which 1/8 is added, or subtracted where `minus` has a bit.
 * Counting in eighths keeps that in whole numbers.
 */
INLINE u8x16 in_eighths(u8x16 entries, uint16_t minus)
{
    return moved_bit_field(entries, 0, 5, 3) + (spread_bits(minus) | 1);
}

/* Layout: the scale, 32 index bytes, 8 words of four 3-bit index tops, a scale and a sign. */
BLOCK_DECODER(iq1_s)
{
    u16x8 small = (u16x8)load_bytes(block + 34) >> 12 & 7;
    struct parts parts;
    set_odd_scales(&parts, (u8x16)(small | small << 8), half_at(block) * 0.125F);
    UNROLLED_FOR (int part = 0; part < 16; part++) {
        const uint8_t *indexes = block + 2 + 2 * part;
        unsigned word = load_u16(block + 34 + part / 2 * 2);
        unsigned high = word >> part % 2 * 6;
        u8x16 entries =
            two_entries(grid, indexes[0] | (high & 7) << 8, indexes[1] | (high & 070) << 5);
        emit(out + 16 * part, in_eighths(entries, (uint16_t)-(word >> 15)),
             splat(parts.scales[part]));
    }
}

/*
 * Layout: 32 index bytes, 32 nibbles of a 3-bit index top and a sign, and 4 words. Each word has
 * four 3-bit scales under one nibble of the block's scale.
 */
BLOCK_DECODER(iq1_m)
{
    uint64_t words = load_u64(block + 48);
    uint16_t scale = (uint16_t)((words >> 12 & 0xf) | (words >> 24 & 0xf0) | (words >> 36 & 0xf00) |
                                (words >> 48 & 0xf000));
    u32x4 word = (u32x4)__builtin_shufflevector((u16x8)(u64x2){words, 0}, (u16x8){0}, 0, 8, 1, 9, 2,
                                                10, 3, 11);
    u32x4 small =
        (word & 7) | (word << 5 & 0x700) | (word << 10 & 0x70000) | (word << 15 & 0x7000000);
    struct parts parts;
    set_odd_scales(&parts, (u8x16)small, splat_half(scale) * 0.125F);
    UNROLLED_FOR (int part = 0; part < 16; part++) {
        const uint8_t *indexes = block + 2 * part;
        unsigned high = block[32 + part];
        u8x16 entries =
            two_entries(grid, indexes[0] | (high & 7) << 8, indexes[1] | (high & 0x70) << 4);
        uint16_t minus = (uint16_t)(((high >> 3 & 1) | (high & 0x80) << 1) * 0xff);
        emit(out + 16 * part, in_eighths(entries, minus), splat(parts.scales[part]));
    }
}
