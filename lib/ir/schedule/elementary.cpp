#include "ir/schedule/elementary.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <variant>

#include "ir/trace/random.hpp"

namespace dynjit::ir::elementary {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kTurn = 2 * std::numbers::pi;

/// A constant as a number of the precision, and what is left of it.
struct Split {
  double high, low;
};

/// What differs between f32 and f64. The polynomials are minimax fits, lowest power first; the functions define them.
struct Precision {
  double whole;  ///< 2^M: from here on, numbers have no fraction.
  double bias;   ///< Of the exponent.
  double largest;
  double exp_reach;   ///< Beyond it, exp is 0 or infinite,
  double tanh_reach;  ///< and tanh is -1 or 1.
  Split turn, ln2;
  std::vector<double> sin, cos, exp, log, tanh, atan;

  /// Adding it rounds to a whole number, which then lies in the lowest bits.
  double rounder() const { return 1.5 * whole; }
  /// `to_exponent` turns this plus n into 2^n.
  double exponent_rounder() const { return rounder() + bias; }
};

const Precision& precision_of(Dtype dtype) {
  constexpr auto split = [](double x) { return Split{static_cast<float>(x), x - static_cast<float>(x)}; };
  static const Precision f32{
      .whole = 0x1p23,
      .bias = 127,
      .largest = std::numeric_limits<float>::max(),
      .exp_reach = 105,
      .tanh_reach = 10,
      .turn = split(kTurn),
      .ln2 = split(std::numbers::ln2),
      .sin = {-0.16666665906069153, 0.008333236585082558, -0.00019821998087598785, 2.632378388087849e-06},
      .cos = {-0.4999999996020884, 0.04166665875996766, -0.0013888637215003217, 2.4773499506036473e-05,
              -2.627276108180342e-07},
      .exp = {0.500000347, 0.16666614, 0.0416612583, 0.00833610895, 0.00141046764, 0.000196113319},
      .log = {0.666667764, 0.399775378, 0.298718393},
      .tanh = {-0.333312689, 0.131103997},
      .atan = {-0.333331527, 0.199937731, -0.142110576, 0.106660137, -0.0755223376, 0.0432120913, -0.0163680698,
               0.00292072769}};
  static const Precision f64{
      .whole = 0x1p52,
      .bias = 1023,
      .largest = std::numeric_limits<double>::max(),
      .exp_reach = 746,
      .tanh_reach = 20,
      .turn = {kTurn, 2.4492935982947064e-16},
      .ln2 = {std::numbers::ln2, 2.3190468138462996e-17},
      .sin = {-0.16666666666666666, 0.008333333333333312, -0.00019841269841253096, 2.7557319218661113e-06,
              -2.5052107553693198e-08, 1.605897324929603e-10, -7.643841865853093e-13, 2.729859310147684e-15},
      .cos = {-0.5, 0.04166666666666629, -0.0013888888888857153, 2.4801587291494958e-05, -2.7557317647396936e-07,
              2.0876623170130035e-09, -1.1464446588683305e-11, 4.6246725630719936e-14},
      .exp = {0.5, 0.16666666666666652, 0.04166666666666727, 0.008333333333337882, 0.001388888888880381,
              0.00019841269835845434, 2.480158735489904e-05, 2.7557322307809508e-06, 2.7557302895315707e-07,
              2.5051202742228792e-08, 2.087906058802019e-09, 1.6191656162528963e-10, 1.1378119273570463e-11},
      .log = {0.6666666666666734, 0.3999999999941438, 0.28571428742459065, 0.2222219856527403, 0.18183564766235175,
              0.1531403857689, 0.14796076421709725},
      .tanh = {-0.33333333333332477, 0.13333333332780287, -0.053968252775764856, 0.021869370233888668,
               -0.008857292272460482, 0.003444630063473088},
      .atan = {-0.3333333333333307,    0.1999999999995147,    -0.14285714282575665,    0.11111111007041134,
               -0.09090907003236601,   0.07692279841967431,   -0.06666404078181432,    0.058805279311847224,
               -0.05253519050149127,   0.04722323844619395,   -0.04219183090168355,    0.0366419928617888,
               -0.029903985338659914,  0.02198500600690397,   -0.013900701369245268,   0.007196601740922783,
               -0.0028849685544594457, 0.0008313393527883664, -0.00015216462270524906, 1.3225448915220175e-05}};
  return dtype == Dtype::f32 ? f32 : f64;
}

/// Writes instructions whose operands are values or numbers. At most one argument of a call may itself write any,
/// since C++ leaves the order of arguments open and the code must not depend on the compiler.
class Formula {
 public:
  using Term = std::variant<Value, double>;

  explicit Formula(ListingWriter& writer) : precision(precision_of(writer.dtype())), writer_(writer) {}

  Value operator()(Opcode op, Term a, Term b = kZero, Term c = kZero) const {
    return writer_.compute(op, {value_of(a), value_of(b), value_of(c)});
  }
  Value add(Term a, Term b) const { return (*this)(Opcode::add, a, b); }
  Value mul(Term a, Term b) const { return (*this)(Opcode::mul, a, b); }
  Value fma(Term a, Term b, Term c) const { return (*this)(Opcode::fma, a, b, c); }
  /// NaN stays.
  Value clamp(Value x, double reach) const {
    return (*this)(Opcode::lesser, reach, (*this)(Opcode::greater, -reach, x));
  }

  /// The sum of coefficients[k] scale^(k + 1) z^k.
  Value polynomial(std::span<const double> coefficients, Value z, double scale = 1) const {
    const auto term = [&](std::size_t k) { return coefficients[k] * std::pow(scale, k + 1); };
    Value total = value_of(term(coefficients.size() - 1));
    for (std::size_t k = coefficients.size() - 1; k-- > 0;) total = fma(total, z, term(k));
    return total;
  }

  const Precision& precision;

 private:
  Value value_of(Term term) const {
    return std::holds_alternative<Value>(term) ? std::get<Value>(term) : writer_.constant(std::get<double>(term));
  }

  ListingWriter& writer_;
};

/// As `word_of`.
Value word(ListingWriter& writer, Value x) {
  const Formula f(writer);
  if (const std::optional<double> number = writer.number(x)) {
    // f32 would round a large constant, so its bits go in two parts.
    const auto whole = static_cast<std::int32_t>(word_of(*number));
    const std::int32_t low = static_cast<float>(whole) == static_cast<double>(whole) ? 0 : whole & 0xffff;
    const Value high = f(Opcode::to_word, static_cast<double>(whole - low));
    return low == 0 ? high : f(Opcode::add_words, high, f(Opcode::to_word, static_cast<double>(low)));
  }
  // The whole part of |x| has its multiples of 2^32 removed in two steps, which are both exact.
  const Value sign = f(Opcode::bit_or, f(Opcode::sign_bit, x), 1.0);
  const Value size = f(Opcode::floor, f(Opcode::abs, x));
  const Value rest = f.fma(f(Opcode::floor, f.mul(size, 0x1p-32)), -0x1p32, size);
  const Value wrapped = f.fma(f(Opcode::less, 0x1p31, rest), -0x1p32, rest);
  return f(Opcode::to_word, f.mul(wrapped, sign));
}

}  // namespace

/// With z = r^2 and |r| <= pi/2: sin r = r + r z P(z) and cos r = 1 + z Q(z).
/// Whole turns are removed and the rest is halved to give r, so no quadrant has to be chosen.
SineAndCosine sincos(ListingWriter& writer, Value angle) {
  const Formula f(writer);
  const Value rounder = writer.constant(f.precision.rounder());
  const Value turns = f.add(f.fma(angle, 0.5 / std::numbers::pi, rounder), -rounder);
  const Value rest = f.fma(-turns, f.precision.turn.low, f.fma(-turns, f.precision.turn.high, angle));
  const Value square = f.mul(rest, rest);
  const Value cube = f.mul(rest, square);
  const Value chord = f.fma(cube, f.polynomial(f.precision.sin, square, 0.25), rest);  // 2 sin r
  const Value one = writer.constant(1);
  const Value half_cosine = f.fma(square, f.polynomial(f.precision.cos, square, 0.25), one);
  const Value half_sine = f.mul(chord, 0.5);
  return {f.mul(chord, half_cosine), f.fma(-half_sine, chord, one)};
}

/// With x = 2 n ln 2 + r and |r| <= ln 2: exp x = (1 + r + r^2 P(r)) 2^n 2^n.
/// 2^n is always a normal number, so the last product overflows and underflows where it should.
Value exp(ListingWriter& writer, Value x) {
  const Formula f(writer);
  const Precision& precision = f.precision;
  const Value bounded = f.clamp(x, precision.exp_reach);
  const Value shifted = f.fma(bounded, 0.5 * std::numbers::log2e, precision.exponent_rounder());
  const Value n = f.add(shifted, -precision.exponent_rounder());
  const Value r = f.fma(n, -2 * precision.ln2.low, f.fma(n, -2 * precision.ln2.high, bounded));
  const Value growth = f.fma(f.fma(f.polynomial(precision.exp, r), r, 1.0), r, 1.0);
  const Value power = f(Opcode::to_exponent, shifted);
  return f.mul(f.mul(growth, power), power);
}

/// With x = 2^n (1 + d), sqrt(1/2) <= 1 + d < sqrt(2), s = d / (2 + d) and z = s^2:
/// log x = n ln 2 + 2 s + s z P(z), where 2 s = d - s d keeps the largest term exact.
Value log(ListingWriter& writer, Value x) {
  const Formula f(writer);
  const Precision& precision = f.precision;
  const double rounder = precision.exponent_rounder();
  // A first scaling, toward 1, makes a denormal normal and keeps the second power of two in range.
  constexpr double kFirstScaling = 64;
  const Value first = f(Opcode::select, f.add(x, -1.0), rounder + kFirstScaling, rounder - kFirstScaling);
  const Value scaled = f.mul(x, f(Opcode::to_exponent, first));
  const Value exponent = f(Opcode::from_exponent, f.mul(scaled, std::numbers::sqrt2));
  const Value second = f.add(precision.rounder() + precision.whole + 2 * precision.bias, -exponent);
  const Value d = f.fma(scaled, f(Opcode::to_exponent, second), -1.0);
  const Value n = f.add(f.add(2 * rounder, -second), -first);

  const Value s = f(Opcode::div, d, f.add(d, 2.0));
  const Value z = f.mul(s, s);
  const Value near_one = f.fma(s, f.fma(z, f.polynomial(precision.log, z), -d), d);
  Value result = f.fma(n, precision.ln2.high, f.fma(n, precision.ln2.low, near_one));
  result = f(Opcode::select, f.add(precision.largest, -x), x, result);
  result = f(Opcode::select, x, std::numeric_limits<double>::quiet_NaN(), result);
  return f(Opcode::choose, x, result, -kInfinity);
}

/// With x = n ln 2 / 2 + r, s = 2^n and u = tanh r = r + r^3 P(r^2), the rule for the tanh of a sum gives
/// tanh x = ((s + 1) u - (1 - s)) / ((s + 1) - (1 - s) u). That is u near 0, and it never passes 1.
Value tanh(ListingWriter& writer, Value x) {
  const Formula f(writer);
  const Precision& precision = f.precision;
  const Value bounded = f.clamp(x, precision.tanh_reach);
  const Value shifted = f.fma(bounded, 2 * std::numbers::log2e, precision.exponent_rounder());
  // The low part of ln 2 is not needed: where n is large, tanh is flat.
  const Value r = f.fma(f.add(shifted, -precision.exponent_rounder()), -0.5 * precision.ln2.high, bounded);
  const Value z = f.mul(r, r);
  const Value u = f.mul(r, f.fma(z, f.polynomial(precision.tanh, z), 1.0));
  const Value s = f(Opcode::to_exponent, shifted);
  const Value sum = f.add(s, 1.0);
  const Value difference = f.add(1.0, -s);
  const Value numerator = f.fma(sum, u, -difference);
  return f(Opcode::div, numerator, f.fma(-difference, u, sum));
}

/// In the first octant, with t = y / x: atan t = t + t^3 P(t^2). Three reflections give the others.
Value atan2(ListingWriter& writer, Value y, Value x) {
  const Formula f(writer);
  const Value rise = f(Opcode::abs, y.magnitude());
  const Value run = f(Opcode::abs, x.magnitude());
  // In these orders, a NaN in either reaches the quotient.
  const Value shorter = f(Opcode::lesser, run, rise);
  const Value quotient = f(Opcode::div, shorter, f(Opcode::greater, rise, run));
  // Two zeros give 0, and two infinities 1.
  const Value on_diagonal = f(Opcode::less, 0.0, run);
  const Value t = f(Opcode::choose, f(Opcode::equal, rise, run), on_diagonal, quotient);
  const Value z = f.mul(t, t);
  const Value in_octant = f.fma(f.mul(z, f.polynomial(f.precision.atan, z)), t, t);

  const Value is_steep = f(Opcode::less, run, rise);
  const Value in_quadrant = f(Opcode::choose, is_steep, f.add(kTurn / 4, -in_octant), in_octant);
  const Value side = f(Opcode::bit_or, f(Opcode::sign_bit, x), 1.0);
  const Value in_half = f(Opcode::select, side, f.add(kTurn / 2, -in_quadrant), in_quadrant);
  return f(Opcode::bit_or, in_half, f(Opcode::sign_bit, y));
}

Value extreme(ListingWriter& writer, Opcode pick, Value a, Value b) {
  const Formula f(writer);
  const auto is_never_nan = [&](Value x) { return !std::isnan(writer.number(x).value_or(NAN)); };
  if (is_never_nan(a)) return f(pick, a, b);
  if (is_never_nan(b)) return f(pick, b, a);
  // The two orders agree unless one gives NaN, and further bits leave a NaN what it is.
  const Value first = f(pick, a, b);
  return f(Opcode::bit_or, first, f(pick, b, a));
}

RandomKeys random_keys(ListingWriter& writer, Value seed, Value counter) {
  const Formula f(writer);
  const auto mix = [&](Value a, Value b) { return f(Opcode::scramble, f(Opcode::add_words, a, b)); };
  const Value seed_word = word(writer, seed);
  const Value start = mix(seed_word, f(Opcode::to_word, double{kSeedOffset}));
  const Value first = mix(start, word(writer, counter));
  return {first, mix(first, seed_word)};
}

Value random_draw(ListingWriter& writer, RandomKeys keys, Value index) {
  const Formula f(writer);
  const auto mix = [&](Value a, Value b) { return f(Opcode::scramble, f(Opcode::add_words, a, b)); };
  const Value hash = mix(mix(keys.first, word(writer, index)), keys.second);
  return f.add(f(Opcode::from_word, hash), std::ldexp(0.5, -kRandomBits) - 1);
}

}  // namespace dynjit::ir::elementary
