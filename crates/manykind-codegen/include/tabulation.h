// Tables of the work that depends on one value alone, for C and CUDA alike.
// An entry is a column's value at the start of a row, and its rise to the next row. A row that interpolation would get
// wrong has NaN for its first rise. For a value there or outside the table, the kernel computes a row of its own.

// Interpolation may be out by this share of the value, and this share of the rise.
#define MK_VALUE_SLACK 1e-4
#define MK_RISE_SLACK 0.0625

#define MK_TABULATION(T)                                                                                          \
  typedef struct __attribute__((aligned(2 * sizeof(T)))) { T value, rise; } Entry_##T;                            \
                                                                                                                  \
  MK_INLINE T interpolate_##T(Entry_##T entry, T part) { return fma_##T(part, entry.rise, entry.value); }         \
                                                                                                                  \
  /* Null if there is no row to use. `place` counts rows, and `part` is how far along its own it lies. */         \
  MK_INLINE const Entry_##T *find_row_##T(const char *table, u32 rows, u32 width, T place, T *part) {             \
    *part = 0;                                                                                                    \
    if (!(place >= 0 && place < (T)rows)) return 0;                                                               \
    const Entry_##T *row = (const Entry_##T *)table + (u32)(i32)place * width;                                    \
    const T rise = MK_READ(&row->rise);                                                                           \
    if (rise != rise) return 0;                                                                                   \
    *part = sub_##T(place, floor_##T(place));                                                                     \
    return row;                                                                                                   \
  }                                                                                                               \
                                                                                                                  \
  /* Each rise holds the next row's value at first. `middle` has the values half-way there. */                    \
  MK_INLINE void finish_row_##T(Entry_##T *row, const Entry_##T *middle, u32 columns) {                           \
    bool is_right = true;                                                                                         \
    for (u32 column = 0; column < columns; column++) {                                                            \
      const T first = row[column].value, last = row[column].rise, half = middle[column].value;                    \
      const bool is_flat = first == first ? first == half && half == last : half != half && last != last;         \
      const T rise = row[column].rise = is_flat ? 0 : sub_##T(last, first);                                       \
      const T error = abs_##T(sub_##T(interpolate_##T(row[column], 0.5), half));                                  \
      const T slack = fma_##T(MK_VALUE_SLACK, abs_##T(half), mul_##T(MK_RISE_SLACK, abs_##T(rise)));              \
      is_right &= is_flat || (error <= slack && sub_##T(slack, slack) == 0);                                      \
    }                                                                                                             \
    if (!is_right) row->rise = bitcast_f32(0x7fc00000);                                                           \
  }

MK_TABULATION(f32)
MK_TABULATION(f64)

#ifdef MK_LANES

// A register of the 16-byte packets at `offset` in the rows `first`, `first + step` and so on.
MK_INLINE ni32 read_packets(const char *const *rows, u32 first, u32 step, u32 offset) {
#define MK_PACKET(n) (*(const Packet *)(rows[first + n * step] + offset))
  typedef i32 Packet __attribute__((vector_size(16), aligned(1), may_alias));
  ni32 packets;
#if defined(MK_AVX512)
  __asm__("vbroadcastf32x4 %1, %0\nvinsertf32x4 $1, %2, %0, %0\nvinsertf32x4 $2, %3, %0, %0\nvinsertf32x4 $3, %4, %0, %0"
          : "=v"(packets) : "m"(MK_PACKET(0)), "m"(MK_PACKET(1)), "m"(MK_PACKET(2)), "m"(MK_PACKET(3)));
#elif defined(MK_AVX2)
  __asm__("vbroadcastf128 %1, %0\nvinsertf128 $1, %2, %0, %0" : "=x"(packets) : "m"(MK_PACKET(0)), "m"(MK_PACKET(1)));
#else
  packets = (ni32)MK_PACKET(0);
#endif
  return packets;
}

// These interleave the first or second halves of the packets of two registers, by words or by pairs of words.
#define MK_FIRST_WORDS(n) n % 2 * MK_WORDS + n / 4 * 4 + n % 4 / 2
#define MK_SECOND_WORDS(n) MK_FIRST_WORDS(n) + 2
#define MK_FIRST_PAIRS(n) n % 4 / 2 * MK_WORDS + n / 4 * 4 + n % 2
#define MK_SECOND_PAIRS(n) MK_FIRST_PAIRS(n) + 2
#define MK_INTERPOLATE(T, a, b, part) \
  fma_n##T(part, (n##T)MK_SHUFFLE(a, b, MK_ALL_WORDS(MK_SECOND_PAIRS)), (n##T)MK_SHUFFLE(a, b, MK_ALL_WORDS(MK_FIRST_PAIRS)))

// Each lane has a row. Whole packets are loaded and transposed, which is several times as fast as a gather.
MK_INLINE void vinterpolate_f64(vf64 *columns, u32 width, const char *const *rows, vf64 part) {
  for (u32 i = 0; i < 2 * MK_UNROLL; i++, rows += MK_WORDS / 2)
#pragma GCC unroll 2
    for (u32 column = 0; column < width; column++) {
      const ni32 even = read_packets(rows, 0, 2, 16 * column), odd = read_packets(rows, 1, 2, 16 * column);
      columns[column].r[i] = MK_INTERPOLATE(f64, even, odd, part.r[i]);
    }
}

MK_INLINE void vinterpolate_f32(vf32 *columns, u32 width, const char *const *rows, vf32 part) {
  for (u32 i = 0; i < MK_UNROLL; i++, rows += MK_WORDS)
    for (u32 column = 0; column < width; column += 2) {
      const ni32 a = read_packets(rows, 0, 4, 8 * column), b = read_packets(rows, 1, 4, 8 * column);
      const ni32 c = read_packets(rows, 2, 4, 8 * column), d = read_packets(rows, 3, 4, 8 * column);
      const ni32 ab = MK_SHUFFLE(a, b, MK_ALL_WORDS(MK_FIRST_WORDS)), next_ab = MK_SHUFFLE(a, b, MK_ALL_WORDS(MK_SECOND_WORDS));
      const ni32 cd = MK_SHUFFLE(c, d, MK_ALL_WORDS(MK_FIRST_WORDS)), next_cd = MK_SHUFFLE(c, d, MK_ALL_WORDS(MK_SECOND_WORDS));
      columns[column].r[i] = MK_INTERPOLATE(f32, ab, cd, part.r[i]);
      columns[column + 1].r[i] = MK_INTERPOLATE(f32, next_ab, next_cd, part.r[i]);
    }
}

#endif
