// Sums and extremes that many threads add to, for C and CUDA alike. They are combined only as integers, so no order of
// threads can change a bit. Every thread of a warp must call each `offer_` and `_in_warp`.

#if MK_WARP > 1
#define MK_MEMBER threadIdx.x
MK_INLINE u64 other_lane(u64 word, u32 distance) { return __shfl_xor_sync(~0u, word, distance); }
MK_INLINE void keep_most(u64 *word, u64 value) { atomicMax(word, value); }
#else
#define MK_MEMBER 0
MK_INLINE u64 other_lane(u64 word, u32 distance) { return word; }
MK_INLINE void keep_most(u64 *word, u64 value) {
  u64 seen = read_shared(word);
  while (value > seen && !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}
#endif

#define MK_SIGN (1ull << 63)
#define MK_INFINITY 0x7ff0000000000000ull

MK_INLINE u64 sum_in_warp(u64 word) {
  for (u32 distance = 1; distance < MK_WARP; distance *= 2) word += other_lane(word, distance);
  return word;
}

#if MK_WARP > 1 && __CUDA_ARCH__ >= 800
MK_INLINE u32 sum_in_warp_u32(u32 word) { return __reduce_add_sync(~0u, word); }
MK_INLINE u32 most_in_warp_u32(u32 word) { return __reduce_max_sync(~0u, word); }
#else
MK_INLINE u32 sum_in_warp_u32(u32 word) { return (u32)sum_in_warp(word); }
MK_INLINE u32 most_in_warp_u32(u32 word) {
  for (u32 distance = 1; distance < MK_WARP; distance *= 2) word = max_u32(word, (u32)other_lane(word, distance));
  return word;
}
#endif

MK_INLINE u64 most_in_warp(u64 word) {
  const u32 high = most_in_warp_u32((u32)(word >> 32));
  return (u64)high << 32 | most_in_warp_u32(word >> 32 == high ? (u32)word : 0);
}

MK_INLINE void offer_sum(u64 *word, u64 value) {
  value = sum_in_warp(value);
  if (MK_MEMBER % MK_WARP == 0 && value) add_shared(word, value);
}

// Unsigned keys that are in the order of the values, given the bits of an `f64`.
MK_INLINE u64 key_of_bits(u64 bits) { return bits ^ ((u64)((i64)bits >> 63) | MK_SIGN); }

// Three digits in base 2^32, from the one at `digit` upwards. A float's unit is the least subnormal.
typedef struct {
  u32 digit;
  i64 parts[3];
} Split;

MK_INLINE Split split_integer(i64 sign, u64 magnitude, u32 place) {
  const u64 upper = magnitude >> (32 - place % 32);
  const Split split = {place / 32, {sign * (u32)(magnitude << place % 32), sign * (u32)upper, sign * (i64)(upper >> 32)}};
  return split;
}

MK_INLINE Split split_float(u64 bits) {
  const u32 exponent = bits >> 52 & 0x7ff, place = exponent - (exponent > 0);
  return split_integer((i64)bits >> 63 | 1, (bits & ~MK_SIGN) - ((u64)place << 52), place);
}

// Of a thread's own digits, those that are in use. It starts as {MK_DIGITS, 0}. They have room for 2^31 additions.
typedef struct {
  u32 low, high;
} DigitRange;

MK_INLINE void add_to_digits(i64 *digits, DigitRange *used, Split split) {
  if (split.digit < used->low || split.digit + 3 > used->high) {
    if (!used->high) used->low = used->high = split.digit;
    while (used->low > split.digit) digits[--used->low] = 0;
    while (used->high < split.digit + 3) digits[used->high++] = 0;
  }
  for (u32 part = 0; part < 3; part++) digits[split.digit + part] += split.parts[part];
}

// Carrying keeps what each thread adds so small that the grid's total cannot overflow.
MK_INLINE void offer_digits(u64 *words, const i64 *digits, DigitRange used) {
  i64 carry = 0;
  for (u32 digit = MK_DIGITS - most_in_warp_u32(MK_DIGITS - used.low), top = most_in_warp_u32(used.high); digit <= top; digit++) {
    carry += digit >= used.low && digit < used.high ? digits[digit] : 0;
    offer_sum(words + digit, digit < top ? (u32)carry : carry);
    carry >>= 32;
  }
}
