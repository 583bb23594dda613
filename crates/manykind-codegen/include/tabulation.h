// Tables of the work that depends on one value alone, for C and CUDA alike.
// An entry is a column's value at the start of a row, and its rise to the next row. A row that interpolation would get
// wrong has NaN for its first rise, and only then is its first column NaN. For a value there or outside the table, the
// kernel computes a row of its own.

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
    if (!is_right || row->value != row->value) row->rise = bitcast_f32(0x7fc00000);                               \
  }

MK_TABULATION(f32)
MK_TABULATION(f64)

#ifdef MK_LANES

typedef struct { ni32 r[2]; } Packets;

// A register of the 16-byte packets at `offset` in the rows `first`, `first + step` and so on, and one of the next packets.
MK_INLINE Packets read_packets(const char *const *rows, u32 first, u32 step, u32 offset) {
  Packets packets;
#if defined(MK_AVX512)
#define MK_BOTH(n) (*(const Both *)(rows[first + n * step] + offset))
  typedef i32 Both __attribute__((vector_size(32), aligned(1), may_alias));
  ni32 halves[2];
  __asm__("vmovups %1, %t0\nvinsertf64x4 $1, %2, %0, %0" : "=v"(halves[0]) : "m"(MK_BOTH(0)), "m"(MK_BOTH(1)));
  __asm__("vmovups %1, %t0\nvinsertf64x4 $1, %2, %0, %0" : "=v"(halves[1]) : "m"(MK_BOTH(2)), "m"(MK_BOTH(3)));
  packets.r[0] = (ni32)MK_SHUFFLE_AS(ni64, halves[0], halves[1], 0, 1, 4, 5, 8, 9, 12, 13);
  packets.r[1] = (ni32)MK_SHUFFLE_AS(ni64, halves[0], halves[1], 2, 3, 6, 7, 10, 11, 14, 15);
#else
#define MK_PACKET(n) (*(const Packet *)(rows[first + n * step] + offset + 16 * i))
  typedef i32 Packet __attribute__((vector_size(16), aligned(1), may_alias));
#pragma GCC unroll 2
  for (u32 i = 0; i < 2; i++)
#ifdef MK_AVX2
    __asm__("vbroadcastf128 %1, %0\nvinsertf128 $1, %2, %0, %0" : "=x"(packets.r[i]) : "m"(MK_PACKET(0)), "m"(MK_PACKET(1)));
#else
    packets.r[i] = (ni32)MK_PACKET(0);
#endif
#endif
  return packets;
}

// These interleave the first or second halves of the packets of two registers, by words or by pairs of words.
#define MK_FIRST_WORDS(n) n % 2 * MK_WORDS + n / 4 * 4 + n % 4 / 2
#define MK_SECOND_WORDS(n) MK_FIRST_WORDS(n) + 2
#define MK_FIRST_PAIRS(n) n % 2 * (MK_WORDS / 2) + n / 2 * 2
#define MK_SECOND_PAIRS(n) MK_FIRST_PAIRS(n) + 1
#define MK_INTERPOLATE(T, a, b, part)                                       \
  fma_n##T(part, (n##T)MK_SHUFFLE_AS(ni64, a, b, MK_PAIRS(MK_SECOND_PAIRS)), \
           (n##T)MK_SHUFFLE_AS(ni64, a, b, MK_PAIRS(MK_FIRST_PAIRS)))

// The rows of one register's lanes. As copies that no store can reach, they stay in registers.
#define MK_ROWS(count, first)                 \
  const char *rows[count];                    \
  _Pragma("GCC unroll 16") for (u32 lane = 0; lane < count; lane++) rows[lane] = table + starts[first + lane]

// Each lane has a row. Whole packets are loaded and transposed, which is several times as fast as a gather.
MK_INLINE void vinterpolate_f64(vf64 *columns, u32 width, const char *table, const u32 *starts, vf64 part) {
  for (u32 i = 0; i < 2 * MK_UNROLL; i++) {
    MK_ROWS(MK_WORDS / 2, i * MK_WORDS / 2);
    const nf64 own = part.r[i];
#pragma GCC unroll 2
    for (u32 column = 0; column < width; column += 2) {
      const Packets even = read_packets(rows, 0, 2, 16 * column), odd = read_packets(rows, 1, 2, 16 * column);
      columns[column].r[i] = MK_INTERPOLATE(f64, even.r[0], odd.r[0], own);
      columns[column + 1].r[i] = MK_INTERPOLATE(f64, even.r[1], odd.r[1], own);
    }
  }
}

MK_INLINE void vinterpolate_f32(vf32 *columns, u32 width, const char *table, const u32 *starts, vf32 part) {
  for (u32 i = 0; i < MK_UNROLL; i++) {
    MK_ROWS(MK_WORDS, i * MK_WORDS);
    const nf32 own = part.r[i];
    for (u32 column = 0; column < width; column += 4) {
      const Packets a = read_packets(rows, 0, 4, 8 * column), b = read_packets(rows, 1, 4, 8 * column);
      const Packets c = read_packets(rows, 2, 4, 8 * column), d = read_packets(rows, 3, 4, 8 * column);
#define MK_WORDS_OF(a, b, n, WHICH) MK_SHUFFLE(a.r[n], b.r[n], MK_ALL_WORDS(WHICH))
#define MK_COLUMN(n, WHICH) MK_INTERPOLATE(f32, MK_WORDS_OF(a, b, n, WHICH), MK_WORDS_OF(c, d, n, WHICH), own)
      columns[column].r[i] = MK_COLUMN(0, MK_FIRST_WORDS), columns[column + 1].r[i] = MK_COLUMN(0, MK_SECOND_WORDS);
      columns[column + 2].r[i] = MK_COLUMN(1, MK_FIRST_WORDS), columns[column + 3].r[i] = MK_COLUMN(1, MK_SECOND_WORDS);
    }
  }
}

// Fills each lane's columns from the table, and returns the lanes that have no row to use.
#define MK_VECTOR_TABULATION(T)                                                                               \
  MK_INLINE vbool vread_rows_##T(v##T *columns, const char *table, u32 rows, u32 width, v##T place) {         \
    const vbool is_inside = vand_bool(vle_##T(vsplat_##T(0), place), vlt_##T(place, vsplat_##T(rows)));       \
    const v##T safe = vselect_##T(is_inside, place, vsplat_##T(0));                                           \
    const vu32 starts = vmul_u32(vu32_from_i32(vi32_from_##T(safe)), vsplat_u32(width * sizeof(Entry_##T)));  \
    vinterpolate_##T(columns, width, table, (const u32 *)&starts, vsub_##T(safe, vfloor_##T(safe)));          \
    return vor_bool(vnot_bool(is_inside), vne_##T(columns[0], columns[0]));                                   \
  }

MK_VECTOR_TABULATION(f32)
MK_VECTOR_TABULATION(f64)

#endif
