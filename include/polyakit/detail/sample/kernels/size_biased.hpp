// The kernel for very many tiny alphas, of which a few hold all the mass. Fixed directions would seldom join
// two of those few.
//
// Each sweep draws a Poisson count for each weight, with a mean in proportion to it. Given the counts, the
// target has alpha + count in place of alpha. The counted weights then have no pole, and make way for the
// rest.
#pragma once

#include <polyakit/detail/sample/kernels/hit_and_run.hpp>

namespace polyakit::detail::sampling {

/// `Tuning::moves` is the moves along fixed directions in a sweep. They link the strata.
class SizeBiased : public Cloneable<SizeBiased> {
 public:
  using Companion = HitAndRun<Circuits>;

  static std::string why_untrusted(const Target& target) { return Companion::why_untrusted(target); }

  static std::vector<Candidate> candidates(const Target& target) {
    constexpr double greatest_mean_alpha = 0.05;
    constexpr Index least_weights = 200, most_equalities = 16;
    const StandardForm& form = *target.form;
    if (form.weights() < least_weights * form.strata() || form.equalities() > most_equalities ||
        !form.fits_dense_rows() || form.alpha.head(form.weights()).cwiseMin(1).mean() > greatest_mean_alpha)
      return {};
    Candidate candidate = Companion::candidates(target).front();
    candidate.least_cost *= 2;
    return {candidate};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning& tuning) {
    return tuning.moves > 0 ? std::make_unique<SizeBiased>(tables, tuning.moves) : nullptr;
  }

  SizeBiased(SharedTables& tables, Index moves)
      : form_(tables.target.form),
        members_(std::make_shared<std::vector<Indices>>(form_->members())),
        columns_(std::make_shared<RowMatrix>(form_->dense_columns())),
        companion_(tables, moves),
        alpha_(form_->size()),
        counted_(form_->weights()),
        table_(form_->equalities() + 1, followers() + movers),
        block_(table_.cols()),
        basis_(table_.rows()),
        entries_(1 + table_.rows() + form_->slacks()) {}

  void sweep(ChainState& state, Engine& rng) override {
    companion_.sweep(state, rng);
    work += std::exchange(companion_.work, 0);
    alpha_ = form_->alpha;
    for (Index h = 0; h < form_->strata(); ++h) {
      const Indices& members = (*members_)[h];
      const Index size = Index(members.size()), counted = draw_counts(members, form_->share[h], state.x, rng);
      for (Index first = 0; first < size && counted > 0; first += movers) {
        for (Index j = 0; j < followers(); ++j) block_[j] = counted_[uniform_index(rng, counted)];
        for (Index j = 0; j < movers; ++j) block_[followers() + j] = members[(first + j) % size];
        move_block(state.x, rng);
      }
    }
  }

 private:
  /// A block is a few counted weights, then this many others in turn.
  static constexpr Index movers = 32;
  Index followers() const { return 2 * (form_->equalities() + 2); }

  /// Adds the counts to `alpha_`, lists the weights that got any, and returns their number.
  Index draw_counts(const Indices& members, double share, const Vector& x, Engine& rng) {
    // Many counts find the small weights, and few leave the large ones free.
    constexpr double widest_range = 64;
    const double mean_gap = share / (double(followers()) * std::pow(widest_range, uniform(rng)));
    Index counted = 0;
    double gap = mean_gap * exponential(rng);
    for (Index i : members) {
      if ((gap -= x[i]) < 0) counted_[counted++] = i;
      for (; gap < 0; gap += mean_gap * exponential(rng)) ++alpha_[i];
    }
    work += 2 * double(members.size()) + 5 * share / mean_gap;
    return counted;
  }

  /// Moves each variable of the block that a basis of the counted ones can make up for.
  void move_block(Vector& x, Engine& rng) {
    table_.row(0).setOnes();
    for (Index j = 0; j < table_.cols(); ++j)
      table_.col(j).tail(form_->equalities()) = columns_->row(block_[j]).head(form_->equalities());
    for (Index k = 0; k < table_.rows(); ++k) {
      Index column = 0;
      const bool has_pivot = table_.row(k).head(followers()).cwiseAbs().maxCoeff(&column) > 0;
      basis_[k] = has_pivot ? block_[column] : -1;
      if (has_pivot) work += double(pivot_on(table_, k, column) * table_.cols());
    }
    LineMoves moves(*form_, alpha_);
    for (Index j = 0; j < table_.cols(); ++j)
      if (const Line line = line_of(j); line.first != line.last) moves.move(line, x.data(), rng);
    work += moves.work + double(table_.cols() * table_.rows() * (6 + form_->slacks()));
  }

  /// Empty if the basis holds the variable, or does not span its column.
  Line line_of(Index j) {
    Line::Entry *first = entries_.data(), *last = first;
    const auto add = [&](Index i, double slope) {
      if (slope != 0) *last++ = {i, slope, 1 / slope};
    };
    add(block_[j], 1);
    for (Index k = 0; k < table_.rows(); ++k) {
      if (basis_[k] == block_[j] || (basis_[k] < 0 && table_(k, j) != 0)) return {first, first};
      add(basis_[k], -table_(k, j));
    }
    const Line weights{first, last};
    for (Index s = 0; s < form_->slacks(); ++s) {
      double slope = 0;
      for (const Line::Entry& entry : weights)
        slope = cancelling_difference(slope, (*columns_)(entry.index, form_->equalities() + s) * entry.slope);
      add(form_->weights() + s, slope);
    }
    return {first, last};
  }

  std::shared_ptr<const StandardForm> form_;
  std::shared_ptr<const std::vector<Indices>> members_;
  std::shared_ptr<const RowMatrix> columns_;
  Companion companion_;
  Vector alpha_;
  Indices counted_;
  RowMatrix table_;  ///< The block's columns of the stratum's sum and of the equalities.
  Indices block_, basis_;
  std::vector<Line::Entry> entries_;
};

}  // namespace polyakit::detail::sampling
