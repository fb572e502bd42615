// Multiplies a standard form by a likelihood.
#pragma once

#include <map>

#include <polyakit/detail/sample/problem/centre.hpp>
#include <polyakit/sample/likelihood.hpp>

namespace polyakit::detail::sampling {

inline void check_likelihood(const Likelihood& given, Index size) {
  for (const auto& [rows, name] :
       {std::pair(&given.M, "the factors' matrix"), std::pair(&given.A, "the measured rows")}) {
    require(rows->rows() == 0 || rows->cols() == size, name, " must have ", size, " columns, not ",
            rows->cols());
    require((*rows * Vector::Zero(rows->cols())).allFinite(), name, " must be finite");
  }
  require(given.powers.size() == given.M.rows(), "the factors have ", given.M.rows(), " rows, but ",
          given.powers.size(), " powers");
  for (Index j = 0; j < given.powers.size(); ++j)
    if (!(given.powers[j] > -1 && given.powers[j] <= greatest_alpha))
      refuse("the power of factor ", j, " is ", given.powers[j], "; it must be above -1, and at most ",
             greatest_alpha);
  require(given.b.size() == given.A.rows() && given.sd.size() == given.A.rows(),
          "each measured row needs one b and one sd");
  require(given.b.allFinite() && given.sd.allFinite() && (given.sd.array() > 0).all(),
          "each measurement must be finite, with a finite and positive sd");
}

/// The rows as functions of the weights, with powers of 0.
inline Factors over_weights(const StandardForm& form, const SparseRows& rows) {
  require(double(rows.rows()) * double(form.weights()) <= most_row_entries, "the likelihood has ",
          rows.rows(), " rows on ", form.weights(), " variables, and the sampler takes at most ",
          most_row_entries, " rows times variables");
  Indices weight_of(form.fixed.size(), -1);
  for (Index i = 0; i < form.weights(); ++i) weight_of[form.origin[i]] = i;
  Factors factors{Matrix::Zero(rows.rows(), form.weights()), Vector::Zero(rows.rows()),
                  Vector::Zero(rows.rows())};
  for (Index j = 0; j < rows.rows(); ++j)
    for (SparseRows::InnerIterator entry(rows, j); entry; ++entry)
      if (const Index i = weight_of[entry.col()]; i >= 0)
        factors.M(j, i) = entry.value();
      else
        factors.offset[j] += entry.value() * form.fixed[entry.col()];
  return factors;
}

/// Gives each factor a slack and a row. A slack that is not positive at `interior` starts off its row.
inline void add_slacks(StandardForm& form, const Factors& factors) {
  constexpr double start_off_row = 1;
  const Vector values = factors.values(form.interior);
  form.add_slacks((-factors.M).sparseView(0, 0), factors.offset, factors.powers.array() + 1,
                  (values.array() > 0).select(values, start_off_row));
}

/// Brings `interior` onto the rows, by the search for the centre. Returns false if that finds no room.
inline bool restore_interior(StandardForm& form, const Interrupt& interrupt) {
  const auto has_room = [&](Vector x) {
    const Vector noise = cancellation * (form.A_ub.cwiseAbs() * x.head(form.weights()));
    form.set_slacks(x);
    form.interior = x;
    return form.is_inside(x) && (x.tail(form.slacks()).array() > noise.array()).all();
  };
  const Vector start = form.interior;
  if (has_room(start)) return true;
  StandardForm flat = form;
  flat.alpha.setOnes();
  flat.interior = start;
  try {
    return has_room(find_centre(flat, 0, interrupt).x);
  } catch (const std::invalid_argument&) {  // With no room, the search ends where the rows are dependent.
    return false;
  }
}

/// Scales each factor, merges those that are equal, and takes into the form those that are constant or a
/// single weight. Returns the rest.
inline Factors simplify_factors(StandardForm& form, const Likelihood& given) {
  constexpr const char* must_be_integrable = "; that must be above -1, or a zero would have infinite mass";
  Factors factors = over_weights(form, given.M);
  std::map<std::vector<double>, Index> first_of;
  Indices kept;
  for (Index j = 0; j < factors.count(); ++j) {
    auto row = factors.M.row(j);
    const double power = given.powers[j],
                 size = std::max(row.lpNorm<Eigen::Infinity>(), std::abs(factors.offset[j]));
    require((row.array() > 0).any() || factors.offset[j] > 0, "factor ", j,
            " is zero or negative on the whole set");
    form.log_scale += power * std::log(size);
    row /= size;
    factors.offset[j] /= size;
    const Index terms = (row.array() != 0).count();
    if (terms == 0) continue;
    if (Index i = 0; terms == 1 && factors.offset[j] == 0) {
      row.maxCoeff(&i);
      form.alpha[i] += power;
      continue;
    }
    std::vector<double> key(row.begin(), row.end());
    key.push_back(factors.offset[j]);
    const auto [first, is_new] = first_of.try_emplace(std::move(key), j);
    factors.powers[first->second] += power;
    if (is_new) kept.push_back(j);
  }
  for (Index i = 0; i < form.weights(); ++i)
    require(form.alpha[i] >= least_alpha, "factors bring the power of p[", form.origin[i], "] to ",
            form.alpha[i] - 1, must_be_integrable);
  for (Index j : kept)
    require(factors.powers[j] + 1 >= least_alpha, "factor ", j,
            " and those equal to it have powers that sum to ", factors.powers[j], must_be_integrable);
  return factors(kept);
}

/// Moves `interior` to where the factors are all positive. Only the few that are in the way get slacks.
inline bool make_positive(StandardForm& form, const Factors& factors, const Interrupt& interrupt) {
  for (StandardForm cut = form;;) {
    const Vector values = factors.values(form.interior),
                 noise = cancellation * (factors.M.cwiseAbs() * form.interior.head(form.weights()));
    Indices worst;
    for (Index j = 0; j < factors.count(); ++j)
      if (!(values[j] > noise[j])) worst.push_back(j);
    if (worst.empty()) return true;
    std::stable_sort(worst.begin(), worst.end(), [&](Index a, Index b) { return values[a] < values[b]; });
    worst.resize(std::min<std::size_t>(worst.size(), form.weights()));
    add_slacks(cut, factors(worst));
    if (!restore_interior(cut, interrupt)) return false;
    form.interior = cut.interior.head(form.size());
  }
}

/// Slacks let every kernel run, but cost the square of their number. So many factors stay apart, unless the
/// weights are too many for a dense Hessian, or have modes that only other kernels can pass between.
inline bool keeps_factors_apart(const StandardForm& form, Index count) {
  constexpr Index few = 32, few_beside_poles = 300, weights_a_slack = 4, most_weights = 2000;
  const bool has_poles = form.alpha.minCoeff() < least_ordinary_alpha;
  return count > (has_poles ? few_beside_poles : few) && count * weights_a_slack > form.weights() &&
         form.weights() <= most_weights;
}

inline void add_factors(StandardForm& form, const Likelihood& given, const Interrupt& interrupt) {
  const Factors factors = simplify_factors(form, given);
  if (factors.count() == 0) return;
  require(make_positive(form, factors, interrupt),
          "the factors are nowhere all positive: on the whole set, one is zero or negative");
  const bool are_many = keeps_factors_apart(form, factors.count());
  Indices slacks, apart;  // A pole needs the checks that slacks get.
  for (Index j = 0; j < factors.count(); ++j)
    (are_many && factors.powers[j] >= 0 ? apart : slacks).push_back(j);
  add_slacks(form, factors(slacks));
  form.factors = factors(apart);
}

/// An error z, in standard deviations, is the two factors 1 + z / sqrt(2k) and 1 - z / sqrt(2k), to the power
/// k.
inline void add_measurements(StandardForm& form, const Likelihood& given, const Interrupt& interrupt) {
  constexpr double log_root_two_pi = 0.91893853320467274178;
  Factors errors = over_weights(form, given.A);
  errors.offset = (errors.offset - given.b).cwiseQuotient(given.sd);
  errors.M.array().colwise() /= given.sd.array();
  Indices varying;
  for (Index j = 0; j < errors.count(); ++j) {
    const double scale = std::max(std::abs(given.b[j]), given.A.row(j).cwiseAbs().toDense().maxCoeff());
    require(given.sd[j] >= least_relative_error * scale, "a value was measured as ", given.b[j], " +- ",
            given.sd[j], ", which is finer than doubles resolve beside its row; give 0 to take it as exact");
    form.log_scale -= log_root_two_pi + std::log(given.sd[j]);
    if ((errors.M.row(j).array() != 0).any())
      varying.push_back(j);
    else
      form.log_scale -= errors.offset[j] * errors.offset[j] / 2;
  }
  if (varying.empty()) return;
  errors = errors(varying);
  for (double sign : {1, -1}) {
    const double slope = sign / std::sqrt(2 * gaussian_power);
    add_slacks(form, {slope * errors.M, 1 + slope * errors.offset.array(),
                      Vector::Constant(errors.count(), gaussian_power)});
  }
  require(
      restore_interior(form, interrupt),
      "no p in the set comes near the measured values: they lie thousands of their standard deviations away");
}

inline StandardForm with_likelihood(StandardForm form, const Likelihood& given, const Interrupt& interrupt) {
  check_likelihood(given, form.fixed.size());
  if (given.A.rows() > 0) add_measurements(form, given, interrupt);
  if (given.M.rows() > 0) add_factors(form, given, interrupt);
  return form;
}

inline void require_near_measurements(const Likelihood& given, const Vector& centre) {
  for (Index j = 0; j < given.A.rows(); ++j) {
    const double value = given.A.row(j).dot(centre.transpose());
    require(std::abs(value - given.b[j]) <= most_errors_away * given.sd[j], "a value was measured as ",
            given.b[j], " +- ", given.sd[j], ", but the counts and constraints hold it near ", value,
            ", which is over ", most_errors_away, " standard deviations away");
  }
}

}  // namespace polyakit::detail::sampling
