// Independent draws for a target that is a Dirichlet in its facets, such as a flat ordering. They come in
// batches, one in each lane.
#pragma once

#include <polyakit/detail/random/lane_variates.hpp>
#include <polyakit/detail/sample/kernels/facets/map.hpp>
#include <polyakit/detail/sample/kernels/kernel.hpp>

namespace polyakit::detail::sampling {

struct GapTable {
  GapTable(const Target& target, const Interrupt&)
      : map(find_facets(*target.form)),
        stretches(find_stretches(*target.form)),
        shape(target.form->alpha(map.facet)),
        rate(Vector::Ones(shape.size())) {
    map.transposed.apply(rate.data());
    scale = rate.cwiseInverse();
  }

  /// Whether the facets are independent gamma variates, once each stratum is freed from its sum.
  bool is_exact(const StandardForm& form) const {
    const bool is_flat =
        (form.alpha(map.given).array() == 1).all() && (form.alpha.tail(form.slacks()).array() == 1).all();
    return is_flat && form.equalities() == 0 && (rate.array() > 0).all();
  }

  FacetMap map;
  std::vector<Stretch> stretches;
  Vector shape, rate,
      scale;  ///< The rate is what a unit of a weight, and those that follow it, add to the total.
};

class Gaps : public Cloneable<Gaps> {
 public:
  static std::vector<Candidate> candidates(const Target& target) {
    const StandardForm& form = *target.form;
    if (form.equalities() > 0 || form.slacks() == 0) return {};
    const GapTable table(target, {});
    if (table.map.given.empty() || !table.is_exact(form)) return {};
    // If each row has one negative entry, no weight can come out negative.
    bool keeps_all = table.map.other_slacks.empty() && list_bounds(form).empty() && form.walls.count() == 0;
    keeps_all &= (form.A_ub.coeffs() < 0).count() == form.slacks();
    return {{{}, 2 * double(form.size()), keeps_all}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning&) {
    return tables.get<GapTable>()->is_exact(*tables.target.form) ? std::make_unique<Gaps>(tables) : nullptr;
  }

  explicit Gaps(SharedTables& tables)
      : form_(tables.target.form),
        table_(tables.get<GapTable>()),
        facets_(form_->weights()),
        x_(form_->size()),
        scales_(form_->strata()) {}

  Review review(const Target&, const Tuning&, const PilotCounts& pilot) const override {
    constexpr double least_acceptance = 0.02;
    return pilot.acceptance() < least_acceptance ? Review::give_up()
                                                 : Review::go_on(2 / pilot.acceptance() - 1);
  }

  void enter(ChainState& state) override { state.batch_used = lane_count; }

  /// A draw that breaks a constraint which is no facet leaves the state as it is.
  void sweep(ChainState& state, Engine& rng) override {
    if (state.batch_used >= lane_count) {
      state.batch_seed = rng();
      state.batch_used = 0;
    }
    if (state.batch_seed != seed_) draw_batch(state.batch_seed);
    const int lane = int(state.batch_used++);
    tests.count(is_inside_[lane]);
    if (!is_inside_[lane]) return;
    const double* values = reinterpret_cast<const double*>(x_.data()) + lane;
    for (Index i = 0; i < state.x.size(); ++i) state.x[i] = values[i * lane_count];
  }

 private:
  void draw_batch(std::uint64_t seed) {
    const StandardForm& form = *form_;
    const FacetMap& map = table_->map;
    LaneEngine engine(*(seed_ = seed));
    fill_gammas(engine, table_->shape.data(), form.weights(), false, facets_.data());
    std::fill(scales_.begin(), scales_.end(), Lanes{});
    for (const auto [first, count, h] : table_->stretches)
      scales_[h] += std::accumulate(&facets_[first], &facets_[first] + count, Lanes{});
    for (Index h = 0; h < form.strata(); ++h) scales_[h] = form.share[h] / scales_[h];
    for (Index i = 0; i < form.weights(); ++i)
      x_[i] = facets_[i] * table_->scale[i] * scales_[form.stratum[i]];
    for (Index i : map.given) x_[map.facet[i]] = x_[i] * (1 / map.slope[i]);
    map.to_weights.apply(x_.data());
    for (Index s : map.other_slacks) x_[form.weights() + s] = form.rhs[s] - dot(form.A_ub, s, x_.data());
    is_inside_ = ~LaneMask{};
    for (Index i = 0; i < form.size(); ++i) is_inside_ &= (x_[i] >= form.lower[i]) & (x_[i] <= form.upper[i]);
    work += 100 + 8 * double(form.size()) + 0.5 * double(form.A_ub.nonZeros());
  }

  std::shared_ptr<const StandardForm> form_;
  std::shared_ptr<const GapTable> table_;
  LaneVector facets_, x_, scales_;
  LaneMask is_inside_{};
  std::optional<std::uint64_t> seed_;  ///< Of the batch in hand.
};

}  // namespace polyakit::detail::sampling
