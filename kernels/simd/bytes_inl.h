// Between bytes in memory and vectors of f32. Included by byte_routines.cpp only.

constexpr hn::RebindToSigned<decltype(floats)> integers;
using Integers = hn::Vec<decltype(integers)>;
/// A byte for each lane, and as many as fill a vector.
constexpr hn::Rebind<uint8_t, decltype(floats)> lane_bytes;
constexpr hn::ScalableTag<uint8_t> bytes;
using Bytes = hn::Vec<decltype(bytes)>;
constexpr int vector_bytes = 4 * lanes;

template <class AnyPart>
HWY_INLINE Integers read_integers(const uint8_t* from, AnyPart part) {
  return hn::PromoteTo(integers, part.is_whole() ? hn::LoadU(lane_bytes, from)
                                                 : hn::LoadN(lane_bytes, from, part.count()));
}

template <class AnyPart>
HWY_INLINE Vector read_bytes(const uint8_t* from, AnyPart part) {
  return hn::ConvertTo(floats, read_integers(from, part));
}

/// `x` is below 2^31. On x86 the rest and NaN give the lowest integer.
HWY_INLINE Integers nearest(Vector x) {
#if HWY_ARCH_X86
  return hn::NearestIntInRange(integers, x);
#else
  return hn::NearestInt(x);
#endif
}

/// `x` is from 0 to 255.
template <class AnyPart>
HWY_INLINE void write_bytes(Vector x, uint8_t* to, AnyPart part) {
  const auto narrow =
      hn::U8FromU32(hn::BitCast(hn::RebindToUnsigned<decltype(floats)>(), nearest(x)));
  part.is_whole() ? hn::StoreU(narrow, lane_bytes, to)
                  : hn::StoreN(narrow, lane_bytes, to, part.count());
}

/// Held to 0 to 255. Each 16 bytes come from the same 16 of all four.
HWY_INLINE Bytes packed_by_block(Integers a, Integers b, Integers c, Integers d) {
  constexpr hn::Repartition<int16_t, decltype(floats)> shorts;
  return hn::ReorderDemote2To(bytes, hn::ReorderDemote2To(shorts, a, b),
                              hn::ReorderDemote2To(shorts, c, d));
}

/// In order, and held to 0 to 255.
HWY_INLINE Bytes packed(Integers a, Integers b, Integers c, Integers d) {
  const Bytes mixed = packed_by_block(a, b, c, d);
  if constexpr (lanes == 4) {
    return mixed;
  } else {
    static constexpr auto order = [] {
      std::array<int32_t, lanes> places{};
      for (int word = 0; word < lanes; ++word)
        places[word] = word % (lanes / 4) * 4 + word / (lanes / 4);
      return places;
    }();
    return hn::BitCast(bytes, hn::TableLookupLanes(hn::BitCast(integers, mixed),
                                                   hn::SetTableIndices(integers, order.data())));
  }
}

HWY_INLINE void write_vector(Bytes x, uint8_t* to, ptrdiff_t count) {
  count >= vector_bytes ? hn::StoreU(x, bytes, to) : hn::StoreN(x, bytes, to, count);
}

HWY_INLINE Bytes read_vector(const uint8_t* from, ptrdiff_t count) {
  return count >= vector_bytes ? hn::LoadU(bytes, from) : hn::LoadN(bytes, from, count);
}
