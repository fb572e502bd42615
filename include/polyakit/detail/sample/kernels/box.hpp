// Independent draws of a few flat shares that have only bounds, by rejection. It needs no pilot run.
//
// All but the widest share of a stratum are drawn from exp(-rate x) within their bounds, at the rate for
// which the sum is right on average. The widest takes what is left, and passes with a chance in proportion to
// exp(-rate x) too. About one try in the root of the size passes, however tight the bounds are.
#pragma once

#include <polyakit/detail/random/variates.hpp>
#include <polyakit/detail/sample/kernels/kernel.hpp>

namespace polyakit::detail::sampling {

class Box : public Cloneable<Box> {
 public:
  static std::vector<Candidate> candidates(const Target& target) {
    constexpr std::size_t most_members = 24;  // Beyond this, the tilt is faster.
    const StandardForm& form = *target.form;
    if (!suits(form) || form.has_no_rows_or_bounds()) return {};
    for (const Indices& members : form.members())
      if (members.size() > most_members) return {};
    return {{{}, 0, true}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning&) {
    return suits(*tables.target.form) ? std::make_unique<Box>(*tables.target.form) : nullptr;
  }

  explicit Box(const StandardForm& form) {
    const std::vector<Indices> members = form.members();
    for (Index h = 0; h < form.strata(); ++h) {
      Stratum& stratum = strata_.emplace_back();
      stratum.room = form.share[h] - form.lower(members[h]).sum();
      for (Index i : members[h])
        stratum.shares.push_back({i, form.lower[i], std::min(form.upper[i] - form.lower[i], stratum.room)});
      std::stable_sort(stratum.shares.begin(), stratum.shares.end(),
                       [](const Share& a, const Share& b) { return a.width < b.width; });
      stratum.rate = balancing_rate(stratum);
      for (Share& share : stratum.shares) share.fall = std::expm1(-std::abs(stratum.rate) * share.width);
    }
  }

  void sweep(ChainState& state, Engine& rng) override {
    for (const Stratum& stratum : strata_)
      while (!try_draw(stratum, state.x, rng)) continue;
  }

 private:
  struct Share {
    Index index;
    double lower, width, fall = 0;
  };
  struct Stratum {
    std::vector<Share> shares;  ///< The widest last.
    double room, rate;          ///< The first is what the lower bounds leave.
  };

  static bool suits(const StandardForm& form) {
    return form.constraints() == 0 && (form.alpha.array() == 1).all();
  }

  /// By bisection. Any rate is exact.
  static double balancing_rate(const Stratum& stratum) {
    constexpr int halvings = 10;
    double widths = 0;
    for (const Share& share : stratum.shares) widths += share.width;
    // The mean distance from the ends that the rate favours is under one over the rate.
    const double wanted = std::min(stratum.room, widths - stratum.room);
    double low = 0, high = double(stratum.shares.size()) / wanted;
    for (int step = 0; step < halvings; ++step) {
      const double rate = (low + high) / 2;
      double mean = 0;
      for (const Share& share : stratum.shares)
        mean += 1 / rate - share.width / std::expm1(rate * share.width);
      (mean > wanted ? low : high) = rate;
    }
    return wanted == stratum.room ? high : -high;
  }

  bool try_draw(const Stratum& stratum, Vector& x, Engine& rng) {
    const double steepness = std::abs(stratum.rate);
    const auto mirror = [&](const Share& share, double y) { return stratum.rate > 0 ? y : share.width - y; };
    const Share& widest = stratum.shares.back();
    double left = stratum.room;
    for (const Share* share = stratum.shares.data(); share != &widest; ++share) {
      const double y =
          mirror(*share, std::min(-std::log1p(uniform(rng) * share->fall) / steepness, share->width));
      x[share->index] = share->lower + y;
      left -= y;
    }
    x[widest.index] = widest.lower + left;
    work += 10 * double(stratum.shares.size());
    return left >= 0 && left <= widest.width && accept(rng, -steepness * mirror(widest, left));
  }

  std::vector<Stratum> strata_;
};

}  // namespace polyakit::detail::sampling
