// The random multipliers of the sampling units' weights.
#pragma once

#include <cstdint>
#include <utility>

#include <polyakit/detail/parallel.hpp>
#include <polyakit/detail/survey/gammas.hpp>

namespace polyakit::detail::survey {

/// Gives a batch's multipliers, with a column for each unit. Threads may call it at once.
struct Multipliers {
  std::function<void(Index batch, Batches& out)> fill;
};

/// Multipliers that average 1 in each stratum, with a symmetric Dirichlet law.
/// Column 0 is always 1: it is for the rows that were sure to be sampled.
class DirichletMultipliers {
 public:
  /// The gammas of the first `kept` batches are stored. The rest are made again whenever they are asked for.
  DirichletMultipliers(Indices sizes, const Vector& shapes, std::uint64_t seed, Index kept, Index threads,
                       const Interrupt& interrupt)
      : sizes_(std::move(sizes)), seed_(seed), kept_(kept) {
    assert(static_cast<Index>(sizes_.size()) == shapes.size());
    for (Index stratum = 0; stratum < shapes.size(); ++stratum)
      shapes_.insert(shapes_.end(), sizes_[stratum], shapes[stratum]);
    units_ = static_cast<Index>(shapes_.size());
    shapes_.insert(shapes_.end(), BatchGammas::width, 1.0);  // For the last block to overrun.
    parallel_for(kept, threads, interrupt, [&](Index batch, const Interrupt&) {
      kept_[batch].resize(batch_size, units_);
      draw(batch, kept_[batch].data());
    });
  }

  void operator()(Index batch, Batches& out) const {
    out.resize(batch_size, 1 + units_);
    out.col(0).setOnes();
    if (batch < static_cast<Index>(kept_.size()))
      std::copy_n(kept_[batch].data(), kept_[batch].size(), out.data() + batch_size);
    else
      draw(batch, out.data() + batch_size);
    Index first = 1;
    for (const Index size : sizes_) {
      Batch sum = Batch::Zero();
      for (Index unit = first; unit < first + size; ++unit) sum += out.col(unit);
      const Batch scale = static_cast<double>(size) / sum;
      for (Index unit = first; unit < first + size; ++unit) out.col(unit) *= scale;
      first += size;
    }
  }

 private:
  template <class Number>
  void draw(Index batch, Number* out) const {
    BatchGammas gammas(seed_, batch);
    for (Index unit = 0; unit < units_; unit += BatchGammas::width) {
      const BatchGammas::Block block = gammas(&shapes_[unit]);
      out = std::copy_n(block.data(), batch_size * std::min<Index>(BatchGammas::width, units_ - unit), out);
    }
  }

  Indices sizes_;
  std::vector<double> shapes_;  ///< Of each unit.
  Index units_;
  std::uint64_t seed_;
  std::vector<Eigen::Array<float, batch_size, Eigen::Dynamic>> kept_;
};

}  // namespace polyakit::detail::survey
