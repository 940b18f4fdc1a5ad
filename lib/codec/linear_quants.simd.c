/* Formats with one scale a block: value = quant * scale, plus an offset in the _1 formats. */
#include "codec/decoder.h"

BLOCK_DECODER(q1_0)
{
    floats scale = half_at(block);
    UNROLLED_FOR (size_t part = 0; part < 8; part++)
        emit(out + 16 * part, negate_where(load_u16(block + 2 + 2 * part), ~(u8x16){0}), scale);
}

BLOCK_DECODER(q2_0)
{
    floats scale = half_at(block);
    UNROLLED_FOR (size_t half = 0; half < 2; half++) {
        u8x16 pairs = nibbles_in_order(load_u64(block + 2 + 8 * half));
        u8x16 even = (pairs & 3) - 1;
        u8x16 odd = bit_field(pairs, 2, 2) - 1;
        emit(out + 32 * half,
             __builtin_shufflevector(even, odd, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                     23),
             scale);
        emit(out + 32 * half + 16,
             __builtin_shufflevector(even, odd, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                     30, 15, 31),
             scale);
    }
}

/* Half of a 32-element block: the low nibbles hold the first half, the high ones the second. */
INLINE u8x16 four_bit_quants(const uint8_t *nibbles, int half)
{
    return bit_field(load_bytes(nibbles), 4 * half, 4);
}

/* The same, after a 32-bit word that holds each quant's fifth bit. */
INLINE u8x16 five_bit_quants(const uint8_t *fifth_bits, int half)
{
    return four_bit_quants(fifth_bits + 4, half) |
           (spread_bits(load_u16(fifth_bits + 2 * half)) & 16);
}

BLOCK_DECODER(q4_0)
{
    UNROLLED_FOR (int half = 0; half < 2; half++)
        emit(out + 16 * half, four_bit_quants(block + 2, half) - 8, half_at(block));
}

BLOCK_DECODER(q4_1)
{
    UNROLLED_FOR (int half = 0; half < 2; half++)
        emit_offset(out + 16 * half, four_bit_quants(block + 4, half), half_at(block),
                    half_at(block + 2));
}

BLOCK_DECODER(q5_0)
{
    UNROLLED_FOR (int half = 0; half < 2; half++)
        emit(out + 16 * half, five_bit_quants(block + 2, half) - 16, half_at(block));
}

BLOCK_DECODER(q5_1)
{
    UNROLLED_FOR (int half = 0; half < 2; half++)
        emit_offset(out + 16 * half, five_bit_quants(block + 4, half), half_at(block),
                    half_at(block + 2));
}

INLINE void emit_bytes(float *out, const uint8_t *quants, int count, floats scale)
{
    UNROLLED_FOR (int i = 0; i < count; i += 16)
        emit(out + i, load_bytes(quants + i), scale);
}

BLOCK_DECODER(q8_0)
{
    emit_bytes(out, block + 2, 32, half_at(block));
}

/* q8_1 and q8_K also store sums of their quants, which only dot products use. */
BLOCK_DECODER(q8_1)
{
    emit_bytes(out, block + 4, 32, half_at(block));
}

BLOCK_DECODER(q8_K)
{
    emit_bytes(out, block + 4, 256, splat(load_f32(block)));
}

/* A byte is a base-3 fraction. This is its first digit, less one. */
INLINE u8x16 leading_trits(u8x16 fractions)
{
    i8x16 centred = (i8x16)(fractions ^ 0x80);
    return (u8x16)((centred < 86 - 128) - (centred > 170 - 128));
}

/* Multiplying a fraction by 3 drops its first digit. */
INLINE u8x16 drop_trit(u8x16 fractions)
{
    return fractions + fractions + fractions;
}

BLOCK_DECODER(tq1_0)
{
    floats scale = half_at(block + 52);
    u8x16 runs[3] = {load_bytes(block), load_bytes(block + 16), load_bytes(block + 32)};
    UNROLLED_FOR (int digit = 0; digit < 5; digit++) {
        emit(out + 32 * digit, leading_trits(runs[0]), scale);
        emit(out + 32 * digit + 16, leading_trits(runs[1]), scale);
        emit(out + 160 + 16 * digit, leading_trits(runs[2]), scale);
        UNROLLED_FOR (int run = 0; run < 3; run++)
            runs[run] = drop_trit(runs[run]);
    }
    const u8x16 powers = {1, 1, 1, 1, 3, 3, 3, 3, 9, 9, 9, 9, 27, 27, 27, 27};
    emit(out + 240, leading_trits((u8x16)(load_u32(block + 48) + (u32x4){0}) * powers), scale);
}

BLOCK_DECODER(tq2_0)
{
    floats scale = half_at(block + 64);
    UNROLLED_FOR (int part = 0; part < 16; part++)
        emit(out + 16 * part, two_bit_field(block, part, 0) - 1, scale);
}
