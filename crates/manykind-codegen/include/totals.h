// Adds to a model's totals, reads them, and merges their stripes. manykind-ir's `total.rs` says what their words hold.

// Threads that run at the same time should have different stripes. On the CPU, their stacks lie 2^28 bytes apart.
#if MK_WARP > 1
#define MK_STRIPE blockIdx.x
#else
#define MK_STRIPE ((u64)__builtin_frame_address(0) >> 28)
#endif

// What a signed sum loses, in units of 2^64.
MK_INLINE i64 overflow_of(i64 a, i64 b) { return (~(a ^ b) & (a ^ add_i64(a, b))) >= 0 ? 0 : b >> 63 | 1; }

// What does not fit goes `distance` words further.
MK_INLINE void add_carrying(u64 *word, u32 distance, i64 amount) {
  const i64 lost = amount ? overflow_of((i64)add_shared(word, (u64)amount), amount) : 0;
  if (lost) add_shared(word + distance, (u64)lost);
}

MK_INLINE void add_float(u64 *words, f64 x) {
  const u64 bits = bitcast_u64(x);
  if ((bits & ~MK_SIGN) < MK_INFINITY) {
    const Split split = split_float(bits);
    for (u32 part = 0; part < 3; part++) add_carrying(words + split.digit + part, 2, split.parts[part]);
    return;
  }
  if (!(x < 0) && !read_shared(words + MK_DIGITS)) add_shared(words + MK_DIGITS, 1);
  if (!(x > 0) && !read_shared(words + MK_DIGITS + 1)) add_shared(words + MK_DIGITS + 1, 1);
}

MK_INLINE u64 key_of_f64(f64 x) { return x != x ? ~0ull : key_of_bits(bitcast_u64(x)); }
MK_INLINE f64 f64_of_key(u64 key) { return bitcast_f64(key < MK_SIGN ? ~key : key ^ MK_SIGN); }

MK_INLINE void add_key(u64 *words, u64 key) {
  if (key > read_shared(words)) keep_most(words, key);
  if (!read_shared(words + 1)) keep_most(words + 1, 1);
}

MK_INLINE f64 quanta_in(const u64 *words) { return add_f64(mul_f64((f64)(i64)words[1], 0x1p64), (f64)(i64)words[0]); }

// The nearest `f64` to a sum of floats, or the nearest `f32`.
MK_COLD f64 rounded_sum(const u64 *words, bool is_single) {
  if (words[MK_DIGITS] || words[MK_DIGITS + 1])
    return bitcast_f64(MK_INFINITY | (!words[MK_DIGITS] ? MK_SIGN : words[MK_DIGITS + 1] ? 1ull << 51 : 0));
  u32 low = MK_DIGITS, high = 0;
  for (u32 digit = 0; digit < MK_DIGITS; digit++)
    if (words[digit]) low = min_u32(low, digit), high = min_u32(digit + 3, MK_DIGITS);
  // The second round is for a sum that turns out to be negative.
  for (i64 sign = 1;; sign = -1) {
    // Three digits hold more bits than an `f64`, so all below them can only break a tie.
    u64 upper = 0, last_two = 0;
    u32 third = 0, top = 0;
    bool has_lower = false, has_more = false;
    i64 carry = 0;
    for (u32 digit = low; digit < high; digit++) {
      carry += sign * (u32)words[digit];
      const u64 next = (u64)(u32)carry << 32 | last_two >> 32;
      if ((u32)carry) upper = next, third = (u32)last_two, top = digit, has_more = has_lower;
      has_lower |= (u32)last_two != 0, last_two = next;
      carry = (carry >> 32) + sign * ((i64)words[digit] >> 32);
    }
    if (carry < 0 && sign > 0) continue;
    const u32 shift = min_u32(leadingzeros_u64(upper), 31);
    const u64 rest = (u64)third << shift, leading = upper << shift | rest >> 32 | (has_more || (u32)rest);
    // The whole power of two may be out of range where its halves are not.
    const f64 half = bitcast_f64((u64)(1023 + 16 * top - 16 - 537) << 52), scale = bitcast_f64((u64)(1023 - shift) << 52);
    return mul_f64(mul_f64(mul_f64(is_single ? (f64)(f32)leading : (f64)leading, mul_f64(scale, (f64)sign)), half), half);
  }
}

// The words from `first` upwards, `stride` apart.
MK_INLINE void empty_words(u64 *words, u64 first, u64 count, u64 stride) {
  for (u64 word = first; word < count; word += stride) words[word] = 0;
}

// Each of these moves one word of every stripe to the total's own. A `distance` of 0 lets the sum wrap.
MK_INLINE void merge_sum(u64 *word, u64 *stripe, u32 stripes, u32 stride, u32 distance) {
  i64 sum = 0, lost = 0;
  for (u32 own = 0; own < stripes; own++) lost += overflow_of(sum, (i64)stripe[own * stride]), sum = add_i64(sum, (i64)stripe[own * stride]);
  empty_words(stripe, 0, stripes * stride, stride);
  if (distance && lost) add_shared(word + distance, (u64)lost);
  if (distance) add_carrying(word, distance, sum);
  else if (sum) add_shared(word, (u64)sum);
}

MK_INLINE void merge_most(u64 *word, u64 *stripe, u32 stripes, u32 stride) {
  u64 most = *word;
  for (u32 own = 0; own < stripes; own++) most = max_u64(most, stripe[own * stride]);
  empty_words(stripe, 0, stripes * stride, stride);
  *word = most;
}
