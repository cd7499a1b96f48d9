// Every instruction that computes a row from rows: its meaning for one lane, and its opcodes.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "emulator/ptx/execution.hpp"

namespace dynjit::emulator {
namespace {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;

template <class T>
constexpr u32 kBits = 8 * sizeof(T);

template <class T>
using Doubled =
    std::conditional_t<std::is_signed_v<T>,
                       std::conditional_t<sizeof(T) == 2, s32, std::conditional_t<sizeof(T) == 4, s64, __int128_t>>,
                       std::conditional_t<sizeof(T) == 2, u32, std::conditional_t<sizeof(T) == 4, u64, __uint128_t>>>;

namespace op {

/// Single-precision arithmetic has one NaN.
template <class T>
T canonical(T x) {
  if constexpr (std::is_same_v<T, float>) return std::isnan(x) ? std::bit_cast<float>(0x7fffffff) : x;
  return x;
}

/// No better than PTX promises, so that code which does not refine it shows: 23 bits of a float, and 21 of a double.
template <class T>
T rough_reciprocal(T a) {
  const auto flushed = [](T x) { return std::abs(x) < std::numeric_limits<T>::min() ? std::copysign(T{0}, x) : x; };
  using Bits = std::conditional_t<sizeof(T) == 4, u32, u64>;
  constexpr Bits kDropped = sizeof(T) == 4 ? 1 : 0xffffffff;
  return canonical(std::bit_cast<T>(std::bit_cast<Bits>(flushed(1 / flushed(a))) & ~kDropped));
}

// clang-format off
template <class T> T move(T a) { return a; }
template <class T> T select(T a, T b, u32 condition) { return condition != 0 ? a : b; }
template <class T> T add(T a, T b) { return canonical<T>(a + b); }
template <class T> T subtract(T a, T b) { return canonical<T>(a - b); }
template <class T> T multiply(T a, T b) { return canonical<T>(a * b); }
template <class T> T negate(T a) { return -a; }

template <class T> T multiply_add(T a, T b, T c) { return a * b + c; }
template <class T> Doubled<T> multiply_wide(T a, T b) { return Doubled<T>{a} * b; }
template <class T> T multiply_high(T a, T b) { return static_cast<T>(multiply_wide(a, b) >> kBits<T>); }
template <class T> Lane<T> multiply_high_add(T a, T b, Lane<T> c) { return multiply_high(a, b) + c; }
template <class T, class W = Lane<Doubled<T>>> W multiply_wide_add(T a, T b, W c) { return multiply_wide(a, b) + c; }
template <class T> T least(T a, T b) { return std::min(a, b); }
template <class T> T greatest(T a, T b) { return std::max(a, b); }
template <class T> Lane<T> magnitude(T a) { return a < 0 ? -static_cast<Lane<T>>(a) : a; }

template <class T> T bit_and(T a, T b) { return a & b; }
template <class T> T bit_or(T a, T b) { return a | b; }
template <class T> T bit_xor(T a, T b) { return a ^ b; }
template <class T> T bit_not(T a) { return ~a; }
template <class T> T shift_left(T a, u32 n) { return n < kBits<T> ? a << n : 0; }
template <class T> u32 count_ones(T a) { return std::popcount(a); }
template <class T> u32 leading_zeros(T a) { return std::countl_zero(a); }
u32 logical_not(u32 a) { return a ^ 1; }
u32 truth(u32 a) { return a != 0; }

u64 join_words(u32 low, u32 high) { return u64{high} << 32 | low; }
u32 join_halves(u16 low, u16 high) { return u32{high} << 16 | low; }
u32 high_word(u64 a) { return a >> 32; }
u32 high_half(u32 a) { return a >> 16; }
template <bool kWrap> u32 funnel_left(u32 a, u32 b, u32 n) { return join_words(a, b) << (kWrap ? n % 32 : std::min(n, 32U)) >> 32; }
template <bool kWrap> u32 funnel_right(u32 a, u32 b, u32 n) { return join_words(a, b) >> (kWrap ? n % 32 : std::min(n, 32U)); }

template <class T> u32 equal(T a, T b) { return a == b; }
template <class T> u32 unequal(T a, T b) { return a != b; }
template <class T> u32 less(T a, T b) { return a < b; }
template <class T> u32 less_equal(T a, T b) { return a <= b; }
template <class T> u32 greater(T a, T b) { return a > b; }
template <class T> u32 greater_equal(T a, T b) { return a >= b; }
template <class T> u32 less_or_greater(T a, T b) { return std::islessgreater(a, b); }
template <class T> u32 unordered(T a, T b) { return std::isunordered(a, b); }
template <class T, u32 (*kTest)(T, T)> u32 fails(T a, T b) { return kTest(a, b) ^ 1; }

template <class T> T fused(T a, T b, T c) { return canonical(std::fma(a, b, c)); }
template <class T> T quotient(T a, T b) { return canonical(a / b); }
template <class T> T reciprocal(T a) { return canonical(1 / a); }
template <class T> T root(T a) { return canonical(std::sqrt(a)); }
template <class T> T absolute(T a) { return std::abs(a); }
template <class T> T copy_sign(T sign, T a) { return std::copysign(a, sign); }
template <class T> T float_least(T a, T b) { return canonical(std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b); }
template <class T> T float_greatest(T a, T b) { return canonical(std::isnan(b) || a > b || (a == b && std::signbit(b)) ? a : b); }
template <class T, T (*kPick)(T, T)> T keeping_nan(T a, T b) { return std::isunordered(a, b) ? canonical(a + b) : kPick(a, b); }
template <class T> T saturate(T a) { return a > 0 ? std::min<T>(a, 1) : 0; }
template <class T> T to_nearest(T a) { return canonical(std::nearbyint(a)); }
template <class T> T to_zero(T a) { return canonical(std::trunc(a)); }
template <class T> T downward(T a) { return canonical(std::floor(a)); }
template <class T> T upward(T a) { return canonical(std::ceil(a)); }
template <class To, class From> To convert(From a) { return canonical(static_cast<To>(a)); }
// clang-format on

template <class T>
T shift_right(T a, u32 n) {
  return n < kBits<T> || std::is_signed_v<T> ? a >> std::min(n, kBits<T> - 1) : 0;
}

// PTX leaves division by zero unspecified, and it must not trap in lanes that are masked off.
template <class T>
T divide(T a, T b) {
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return -static_cast<Lane<T>>(a);
  return b == 0 ? static_cast<T>(-1) : a / b;
}

template <class T>
T modulo(T a, T b) {
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return 0;
  return b == 0 ? static_cast<T>(-1) : a % b;
}

template <class T>
T extract_field(T a, u32 position, u32 length) {
  position &= 0xff;
  length = std::min(length & 0xff, kBits<T>);
  const auto at_top = shift_left<Lane<T>>(shift_right(a, position), kBits<T> - length);
  return shift_right(static_cast<T>(at_top), kBits<T> - length);
}

template <class T>
T insert_field(T field, T base, u32 position, u32 length) {
  const T mask = shift_left<T>(shift_left<T>(1, length & 0xff) - 1, position & 0xff);
  return (base & ~mask) | (shift_left(field, position & 0xff) & mask);
}

template <class T>
T reverse_bits(T a) {
  T reversed = 0;
  for (u32 bit = 0; bit < kBits<T>; ++bit) reversed = reversed << 1 | (a >> bit & 1);
  return reversed;
}

u32 permute(u32 a, u32 b, u32 selectors) {
  u32 result = 0;
  for (int i = 0; i < 4; ++i) {
    const u32 selector = selectors >> (4 * i);
    const u32 byte = join_words(a, b) >> (8 * (selector & 7)) & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << (8 * i);
  }
  return result;
}

template <class To, class From, From (*kRound)(From)>
To to_integer(From a) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(a)) return sizeof(From) == 4 && sizeof(To) < 8 ? 0 : static_cast<To>(u64{1} << (kBits<To> - 1));
  const From whole = kRound(a);
  if (whole >= static_cast<From>(Limits::max())) return Limits::max();
  return whole <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(whole);
}

}  // namespace op

template <auto kFunction>
struct Lanewise;

template <class Result, class... Sources, Result (*kFunction)(Sources...)>
struct Lanewise<kFunction> {
  static void over(Lane<Result>* result, Mask mask, const Lane<Sources>*... sources) {
    assign(result, mask,
           [=](int lane) { return static_cast<Lane<Result>>(kFunction(static_cast<Sources>(sources[lane])...)); });
  }

  template <std::size_t... kIndex>
  [[gnu::flatten]] static void run(Execution& execution, const Instruction& instruction, Mask mask) {
    over(execution.row<Lane<Result>>(instruction.operands[0]), mask,
         execution.row<Lane<Sources>>(instruction.operands[kIndex + 1])...);
  }

  template <std::size_t... kIndex>
  static constexpr Handler handler(std::index_sequence<kIndex...>) {
    return run<kIndex...>;
  }

  static constexpr Operation kOperation = {handler(std::index_sequence_for<Sources...>()),
                                           sizeof(Result) == 8,
                                           std::is_signed_v<Result>&& std::is_integral_v<Result>,
                                           sizeof...(Sources),
                                           {sizeof(Sources) == 8 ...}};
};

template <auto kFunction>
constexpr const Operation* kOf = &Lanewise<kFunction>::kOperation;

template <class T>
constexpr const char* kSuffix = std::is_floating_point_v<T> ? (sizeof(T) == 4 ? "f32" : "f64")
                                : std::is_signed_v<T>
                                    ? std::array{"s8", "s16", "s32", "s64"}[std::countr_zero(sizeof(T))]
                                    : std::array{"u8", "u16", "u32", "u64"}[std::countr_zero(sizeof(T))];

class OperationTable {
 public:
  OperationTable() {
    add_bits<u32>("b16");
    add_bits<u32>("b32");
    add_bits<u64>("b64");
    add_fields<u32>("b32");
    add_fields<u64>("b64");
    add_integer<u16>(), add_integer<u32>(), add_integer<u64>();
    add_integer<s16>(), add_integer<s32>(), add_integer<s64>();
    add_float<float>(), add_float<double>();
    add_conversions<u8, u16, u32, u64, s8, s16, s32, s64>();
    add("b16",
        {{"setp.eq", kOf<op::equal<u16>>}, {"setp.ne", kOf<op::unequal<u16>>}, {"shr", kOf<op::shift_right<u16>>}});
    add("b32", {{"prmt", kOf<op::permute>},
                {"shf.l.wrap", kOf<op::funnel_left<true>>},
                {"shf.l.clamp", kOf<op::funnel_left<false>>},
                {"shf.r.wrap", kOf<op::funnel_right<true>>},
                {"shf.r.clamp", kOf<op::funnel_right<false>>}});
    add("pred", {{"mov", kOf<op::truth>},
                 {"not", kOf<op::logical_not>},
                 {"and", kOf<op::bit_and<u32>>},
                 {"or", kOf<op::bit_or<u32>>},
                 {"xor", kOf<op::bit_xor<u32>>}});
    add("f32", {{"cvt.f64", kOf<op::convert<double, float>>},
                {"min.NaN", kOf<op::keeping_nan<float, op::float_least<float>>>},
                {"max.NaN", kOf<op::keeping_nan<float, op::float_greatest<float>>>}});
    add("f64", {{"cvt.rn.f32", kOf<op::convert<float, double>>}});
    // The parts of a mov that packs or unpacks. No opcode of PTX can hold a space.
    add("b32", {{"mov join", kOf<op::join_halves>}, {"mov low", kOf<op::move<u32>>}, {"mov high", kOf<op::high_half>}});
    add("b64",
        {{"mov join", kOf<op::join_words>}, {"mov low", kOf<op::convert<u32, u64>>}, {"mov high", kOf<op::high_word>}});
  }

  const Operation* find(std::string_view opcode) const {
    const auto found = operations_.find(std::string(opcode));
    return found == operations_.end() ? nullptr : found->second;
  }

 private:
  struct Row {
    const char* stem;
    const Operation* operation;
  };

  [[gnu::noinline]] void add(const char* type, std::initializer_list<Row> rows, const char* result_type = nullptr) {
    for (const auto& [stem, operation] : rows) {
      operations_[result_type != nullptr ? fmt::format("{}.{}.{}", stem, result_type, type)
                                         : fmt::format("{}.{}", stem, type)] = operation;
    }
  }

  template <class T>
  void add_bits(const char* type) {
    add(type, {{"mov", kOf<op::move<T>>},
               {"selp", kOf<op::select<T>>},
               {"and", kOf<op::bit_and<T>>},
               {"or", kOf<op::bit_or<T>>},
               {"xor", kOf<op::bit_xor<T>>},
               {"not", kOf<op::bit_not<T>>},
               {"shl", kOf<op::shift_left<T>>}});
  }

  template <class T>
  void add_fields(const char* type) {
    add(type, {{"setp.eq", kOf<op::equal<T>>},
               {"setp.ne", kOf<op::unequal<T>>},
               {"shr", kOf<op::shift_right<T>>},
               {"popc", kOf<op::count_ones<T>>},
               {"clz", kOf<op::leading_zeros<T>>},
               {"brev", kOf<op::reverse_bits<T>>},
               {"bfi", kOf<op::insert_field<T>>}});
  }

  template <class T>
  void add_comparisons() {
    add(kSuffix<T>, {{"mov", kOf<op::move<Lane<T>>>},
                     {"selp", kOf<op::select<Lane<T>>>},
                     {"setp.eq", kOf<op::equal<T>>},
                     {"setp.lt", kOf<op::less<T>>},
                     {"setp.le", kOf<op::less_equal<T>>},
                     {"setp.gt", kOf<op::greater<T>>},
                     {"setp.ge", kOf<op::greater_equal<T>>}});
  }

  template <class T>
  void add_integer() {
    using Wrapping = Lane<T>;
    add_comparisons<T>();
    add(kSuffix<T>, {{"setp.ne", kOf<op::unequal<std::make_unsigned_t<T>>>},
                     {"add", kOf<op::add<Wrapping>>},
                     {"sub", kOf<op::subtract<Wrapping>>},
                     {"mul.lo", kOf<op::multiply<Wrapping>>},
                     {"mad.lo", kOf<op::multiply_add<Wrapping>>},
                     {"mul.hi", kOf<op::multiply_high<T>>},
                     {"mad.hi", kOf<op::multiply_high_add<T>>},
                     {"div", kOf<op::divide<T>>},
                     {"rem", kOf<op::modulo<T>>},
                     {"min", kOf<op::least<T>>},
                     {"max", kOf<op::greatest<T>>},
                     {"shr", kOf<op::shift_right<T>>},
                     {"cvt.rn.f32", kOf<op::convert<float, T>>},
                     {"cvt.rn.f64", kOf<op::convert<double, T>>}});
    if constexpr (std::is_signed_v<T>) {
      add(kSuffix<T>, {{"neg", kOf<op::negate<Wrapping>>}, {"abs", kOf<op::magnitude<T>>}});
    } else {
      add(kSuffix<T>, {{"setp.lo", kOf<op::less<T>>},
                       {"setp.ls", kOf<op::less_equal<T>>},
                       {"setp.hi", kOf<op::greater<T>>},
                       {"setp.hs", kOf<op::greater_equal<T>>}});
    }
    if constexpr (sizeof(T) < 8) {
      add(kSuffix<T>, {{"mul.wide", kOf<op::multiply_wide<T>>}, {"mad.wide", kOf<op::multiply_wide_add<T>>}});
    }
    if constexpr (sizeof(T) > 2) {
      add(kSuffix<T>, {{"bfe", kOf<op::extract_field<T>>}});
      add_to_integer<T, float>();
      add_to_integer<T, double>();
    }
  }

  template <class To, class From>
  void add_to_integer() {
    add(kSuffix<From>,
        {{"cvt.rni", kOf<op::to_integer<To, From, op::to_nearest<From>>>},
         {"cvt.rzi", kOf<op::to_integer<To, From, op::to_zero<From>>>},
         {"cvt.rmi", kOf<op::to_integer<To, From, op::downward<From>>>},
         {"cvt.rpi", kOf<op::to_integer<To, From, op::upward<From>>>}},
        kSuffix<To>);
  }

  // The approximate and flushing forms are left out: their bits would not be a GPU's.
  template <class T>
  void add_float() {
    add_comparisons<T>();
    add(kSuffix<T>, {{"add", kOf<op::add<T>>},
                     {"add.rn", kOf<op::add<T>>},
                     {"sub", kOf<op::subtract<T>>},
                     {"sub.rn", kOf<op::subtract<T>>},
                     {"mul", kOf<op::multiply<T>>},
                     {"mul.rn", kOf<op::multiply<T>>},
                     {"fma.rn", kOf<op::fused<T>>},
                     {"mad.rn", kOf<op::fused<T>>},
                     {"div.rn", kOf<op::quotient<T>>},
                     {"rcp.rn", kOf<op::reciprocal<T>>},
                     {"rcp.approx.ftz", kOf<op::rough_reciprocal<T>>},
                     {"sqrt.rn", kOf<op::root<T>>},
                     {"neg", kOf<op::negate<T>>},
                     {"abs", kOf<op::absolute<T>>},
                     {"copysign", kOf<op::copy_sign<T>>},
                     {"min", kOf<op::float_least<T>>},
                     {"max", kOf<op::float_greatest<T>>},
                     {"setp.ne", kOf<op::less_or_greater<T>>},
                     {"setp.neu", kOf<op::unequal<T>>},
                     {"setp.equ", kOf<op::fails<T, op::less_or_greater<T>>>},
                     {"setp.ltu", kOf<op::fails<T, op::greater_equal<T>>>},
                     {"setp.leu", kOf<op::fails<T, op::greater<T>>>},
                     {"setp.gtu", kOf<op::fails<T, op::less_equal<T>>>},
                     {"setp.geu", kOf<op::fails<T, op::less<T>>>},
                     {"setp.nan", kOf<op::unordered<T>>},
                     {"setp.num", kOf<op::fails<T, op::unordered<T>>>}});
    add(kSuffix<T>,
        {{"cvt.rni", kOf<op::to_nearest<T>>},
         {"cvt.rzi", kOf<op::to_zero<T>>},
         {"cvt.rmi", kOf<op::downward<T>>},
         {"cvt.rpi", kOf<op::upward<T>>},
         {"cvt.sat", kOf<op::saturate<T>>}},
        kSuffix<T>);
  }

  template <class... Integers>
  void add_conversions() {
    const auto add_from_all = [this]<class To>(To) {
      (add(kSuffix<Integers>, {{"cvt", kOf<op::convert<To, Integers>>}}, kSuffix<To>), ...);
    };
    (add_from_all(Integers{}), ...);
  }

  std::unordered_map<std::string, const Operation*> operations_;
};

}  // namespace

const Operation* find_operation(std::string_view opcode) {
  static const auto* const table = new OperationTable;  // Leaked, since modules may be loaded during exit.
  return table->find(opcode);
}

}  // namespace dynjit::emulator
