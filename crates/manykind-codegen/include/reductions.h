// Kernels that measure a state, for C and CUDA alike. Tables say where values are, so they serve every model and layout.

// A strided view of one slot in a region. The runtime's `reductions/sweep.rs` fills these words, and those of `Reduction`.
typedef struct {
  const char *start;
  u64 shift, outer, inner;
  u64 size, is_signed, is_float;
  // Unless this is null, only the elements of one kind have the slot.
  const u8 *tags;
  u64 tag_stride, kind;
  // The id that a kernel uses for this field, and how many of the next views are other kinds' fields at the same address.
  u64 label, overlaid;
  // For `pack`: the bytes between a message's items, and the item of each position unless they are in order.
  u64 pitch;
  const u64 *items;
} StridedView;

typedef struct {
  const StridedView *views;
  u64 view_count, positions, span;
  // The steps done are `*clock + ahead`.
  const u64 *clock;
  u64 ahead, every;
  // The number of its first row, and then the rows.
  u64 *log;
  u64 row_words, column, width;
  // The positions before this are left out.
  u64 first;
} Reduction;

// A team is a block of the GPU, or a thread of the CPU. It takes `span` positions, and each warp reduces before it adds.
#ifdef __CUDACC__
#define MK_TEAM MK_REDUCTION_BLOCK
#define MK_OF_TEAM __shared__
#define MK_REDUCTION(name)                                                                                           \
  extern "C" __global__ void __launch_bounds__(MK_TEAM) mk_reduction_##name(const MK_GRID_CONSTANT Reduction args) { \
    const u64 begin = args.first + blockIdx.x * args.span;                                                           \
    name(&args, begin + MK_MEMBER, min_u64(begin + args.span, args.positions));                                      \
  }
MK_INLINE void wait_for_team() { __syncthreads(); }
MK_INLINE void count_in_team(u32 *count) { atomicAdd(count, 1); }
#else
#define MK_TEAM 1
#define MK_OF_TEAM
#define MK_REDUCTION(name)                                                        \
  void mk_reduction_##name(const Reduction *given, u64 begin, u64 end) {          \
    const Reduction args = *given;                                                \
    for (begin += args.first, end += args.first; begin < end; begin += args.span) \
      name(&args, begin, min_u64(begin + args.span, end));                        \
  }
MK_INLINE void wait_for_team(void) {}
MK_INLINE void count_in_team(u32 *count) { ++*count; }
#endif

MK_INLINE void offer_most(u64 *word, u64 value) {
  value = most_in_warp(value);
  if (MK_MEMBER % MK_WARP == 0 && value > read_shared(word)) keep_most(word, value);
}

MK_INLINE bool is_present(const StridedView *s, u64 position) {
  return !s->tags || s->tags[position * s->tag_stride] == s->kind;
}

MK_INLINE const char *place_of(const StridedView *s, u64 position) {
  const u64 group = position >> s->shift;
  return s->start + group * s->outer + (position - (group << s->shift)) * s->inner;
}

MK_INLINE u64 bits_at(const StridedView *s, u64 position, u64 size) {
  const char *place = place_of(s, position);
  return size == 4 ? *(const u32 *)place : size == 8 ? *(const u64 *)place : size == 1 ? *(const u8 *)place : *(const u16 *)place;
}

// The bits of the same number as an `f64`, `i64` or `u64`.
MK_INLINE u64 widen(const StridedView *s, u64 bits) {
  const u32 unused = 64 - 8 * (u32)s->size;
  if (s->is_float) return unused ? bitcast_u64((f64)bitcast_f32((u32)bits)) : bits;
  return s->is_signed ? (u64)((i64)(bits << unused) >> unused) : bits;
}

// Unsigned keys that are in the order of the widened values.
MK_INLINE u64 key_of(const StridedView *s, u64 wide) {
  return s->is_float ? key_of_bits(wide) : s->is_signed ? wide ^ MK_SIGN : wide;
}

MK_INLINE u64 *own_words(const Reduction *a) {
  return a->log + 1 + ((*a->clock + a->ahead) / a->every - *a->log) * a->row_words + a->column;
}

// Each view starts at its element, and its label is the column for 1 and the value.
MK_INLINE void probe(const Reduction *a, u64 first, u64 end) {
  for (u64 number = first; number < end; number += MK_TEAM) {
    const StridedView *s = a->views + number;
    u64 *words = own_words(a) + s->label;
    if (is_present(s, 0)) words[0] = 1, words[1] = bits_at(s, 0, s->size);
  }
}

// Counts each value below `width` of a view of bytes.
MK_INLINE void count(const Reduction *a, u64 first, u64 end) {
  const StridedView s = *a->views;
  MK_OF_TEAM u32 counts[256];
  for (u32 value = MK_MEMBER; value < 256; value += MK_TEAM) counts[value] = 0;
  wait_for_team();
  for (u64 position = first; position < end; position += MK_TEAM)
    if (is_present(&s, position)) count_in_team(counts + bits_at(&s, position, 1));
  wait_for_team();
  for (u32 value = MK_MEMBER; value < a->width; value += MK_TEAM)
    if (counts[value]) add_shared(own_words(a) + value, counts[value]);
}

// Gives the greatest key, the greatest inverted key, and the digits of the exact sum.
MK_INLINE void tally_as(const Reduction *a, u64 first, u64 end, bool is_float, u64 size) {
  StridedView s = *a->views;
  s.is_float = is_float, s.size = size;
  i64 digits[MK_DIGITS];
  DigitRange used = {MK_DIGITS, 0};
  u64 most = 0, inverse_least = 0;
  for (u64 position = first; position < end; position += MK_TEAM) {
    if (!is_present(&s, position)) continue;
    const u64 wide = widen(&s, bits_at(&s, position, s.size)), key = key_of(&s, wide);
    most = max_u64(most, key), inverse_least = max_u64(inverse_least, ~key);
    const i64 sign = s.is_signed ? (i64)wide >> 63 | 1 : 1;
    if (s.is_float ? wide & ~MK_SIGN : wide) add_to_digits(digits, &used, s.is_float ? split_float(wide) : split_integer(sign, wide * sign, 0));
  }
  u64 *words = own_words(a);
  offer_most(words, most);
  offer_most(words + 1, inverse_least);
  offer_digits(words + 2, digits, used);
}

// Floats get loops of their own, which test no type.
MK_INLINE void tally(const Reduction *a, u64 first, u64 end) {
  if (!a->views->is_float) tally_as(a, first, end, false, a->views->size);
  else if (a->views->size == 4) tally_as(a, first, end, true, 4);
  else tally_as(a, first, end, true, 8);
}

// Finds the greatest change since the last call, as the bits of an `f64`. The label is the address of the earlier
// values, which are followed by a byte for each that says whether it was present. They are replaced unless `width` is 0.
MK_INLINE void compare(const Reduction *a, u64 first, u64 end) {
  const StridedView s = *a->views;
  u64 *earlier = (u64 *)s.label, most = 0;
  u8 *was_present = (u8 *)(earlier + a->positions);
  for (u64 position = first; position < end; position += MK_TEAM) {
    const bool is_here = is_present(&s, position);
    if (is_here != was_present[position]) most = MK_INFINITY;
    if (a->width) was_present[position] = is_here;
    if (!is_here) continue;
    const u64 now = widen(&s, bits_at(&s, position, s.size)), then = earlier[position];
    if (a->width) earlier[position] = now;
    const u64 key = key_of(&s, now), old_key = key_of(&s, then);
    f64 change = (f64)(max_u64(key, old_key) - min_u64(key, old_key));
    const bool stays_nan = min_u64(now & ~MK_SIGN, then & ~MK_SIGN) > MK_INFINITY;
    if (s.is_float) change = now == then || stays_nan ? 0 : sub_f64(bitcast_f64(now), bitcast_f64(then));
    most = max_u64(most, min_u64(bitcast_u64(change) & ~MK_SIGN, MK_INFINITY));
  }
  offer_most(a->log + 1, most);
}

// As in the fault record, each word keeps the least value offered: the steps done; the position, then the label, then
// which value it is; and the position, then the kind.
MK_COLD void record_not_finite(u64 *record, u64 when, const StridedView *tags, const StridedView *s, u64 position) {
  const u64 wide = widen(s, bits_at(s, position, s->size)), lead = position << MK_FAULT_BITS;
  const u64 which = (wide & ~MK_SIGN) > MK_INFINITY ? 2 : wide >> 63;
  if (read_shared(record + 1) >> MK_FAULT_BITS < position) return;
  for (const StridedView *last = s + s->overlaid; s <= last; s++) {
    if (!is_present(s, position)) continue;
    keep_least(record, when);
    keep_least(record + 1, lead | s->label << 2 | which);
    keep_least(record + 2, lead | bits_at(tags, position, 1));
  }
}

// False if no float has all the bits of `exponent`.
MK_INLINE bool may_hold(const StridedView *s, u64 first, u64 end, u64 size, u64 exponent) {
#ifndef __CUDACC__
  // Regions are padded to a multiple of 32 positions. Adding 1 to a full exponent carries into the sign.
  if (s->inner == size && (s->shift == 0 || s->shift >= 5)) {
    typedef u64 Words __attribute__((vector_size(32), aligned(1)));
    const u64 halves = size == 4 ? 0x100000001ull : 1, full = exponent * halves, one = (exponent & -exponent) * halves;
    Words carried = {0};
    for (u64 position = first / 32 * 32; position < end; position += 32)
      for (u64 part = 0; part < size; part++) carried |= (((const Words *)place_of(s, position))[part] & full) + one;
    return (carried[0] | carried[1] | carried[2] | carried[3]) & (full + one);
  }
#endif
  bool is_found = false;
  for (u64 position = first; position < end; position += MK_TEAM)
    is_found |= (bits_at(s, position, size) & exponent) == exponent;
  return is_found;
}

MK_INLINE bool may_not_be_finite(const StridedView *s, u64 first, u64 end) {
  return s->size == 4 ? may_hold(s, first, end, 4, 0x7f800000) : may_hold(s, first, end, 8, MK_INFINITY);
}

// Looks for floats that are not finite. The first view holds the kinds, which matter only once one is found.
MK_INLINE void scan(const Reduction *a, u64 first, u64 end) {
  const u64 when = *a->clock + a->ahead;
  if (read_shared(a->log) < when) return;
  for (const StridedView *next = a->views + 1; next < a->views + a->view_count; next += 1 + next->overlaid) {
    const StridedView s = *next;
    const u64 exponent = s.size == 4 ? 0x7f800000 : MK_INFINITY;
    const bool is_suspect = may_not_be_finite(&s, first, end);
    for (u64 position = first; is_suspect && position < end; position += MK_TEAM)
      if ((bits_at(&s, position, s.size) & exponent) == exponent) record_not_finite(a->log, when, a->views, next, position);
  }
}

// Counts the NaNs, and the NaNs and infinities, in the two words at each view's label. The views are those of `scan`.
MK_INLINE void nans(const Reduction *a, u64 first, u64 end) {
  for (const StridedView *next = a->views + 1; next < a->views + a->view_count; next += 1 + next->overlaid) {
    const StridedView place = *next;
    if (!most_in_warp(may_not_be_finite(&place, first, end))) continue;
    for (const StridedView *same_place = next; same_place <= next + place.overlaid; same_place++) {
      const StridedView s = *same_place;
      u64 nan_count = 0, all = 0;
      for (u64 position = first; position < end; position += MK_TEAM) {
        const u64 size = is_present(&s, position) ? widen(&s, bits_at(&s, position, s.size)) & ~MK_SIGN : 0;
        nan_count += size > MK_INFINITY, all += size >= MK_INFINITY;
      }
      offer_sum(a->log + 1 + s.label, nan_count);
      offer_sum(a->log + 2 + s.label, all);
    }
  }
}

// Sums a hash of each value with its position and the view's label.
MK_INLINE void hash(const Reduction *a, u64 first, u64 end) {
  const StridedView s = *a->views;
  u64 sum = 0;
  for (u64 position = first; position < end; position += MK_TEAM)
    if (is_present(&s, position)) sum += mix(mix(mix(mix(s.label) + position) ^ bits_at(&s, position, s.size)));
  offer_sum(a->log + 1, sum);
}

// Copies each view to the message at its label, or from there if `width` is 1.
MK_INLINE void pack(const Reduction *a, u64 first, u64 end) {
  for (const StridedView *next = a->views; next < a->views + a->view_count; next++) {
    const StridedView s = *next;
#ifndef __CUDACC__
    if (!s.tags && !s.items && s.shift == 0 && s.outer == s.size && s.pitch == s.size) {
      char *place = (char *)place_of(&s, first), *item = (char *)s.label + (first - a->first) * s.size;
      __builtin_memcpy(a->width ? place : item, a->width ? item : place, (end - first) * s.size);
      continue;
    }
#endif
    for (u64 position = first; position < end; position += MK_TEAM) {
      if (!is_present(&s, position)) continue;
      const u64 number = position - a->first;
      char *place = (char *)place_of(&s, position), *item = (char *)s.label + (s.items ? s.items[number] : number) * s.pitch;
      char *to = a->width ? place : item, *from = a->width ? item : place;
      if (s.size == 4) *(u32 *)to = *(u32 *)from;
      else if (s.size == 8) *(u64 *)to = *(u64 *)from;
      else if (s.size == 2) *(u16 *)to = *(u16 *)from;
      else *to = *from;
    }
  }
}

MK_REDUCTION(pack)
MK_REDUCTION(probe)
MK_REDUCTION(count)
MK_REDUCTION(tally)
MK_REDUCTION(compare)
MK_REDUCTION(scan)
MK_REDUCTION(nans)
MK_REDUCTION(hash)
