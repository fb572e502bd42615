// Hit-and-run along the directions of a fixed pool, taken in turn.
#pragma once

#include <memory>
#include <optional>

#include <polyakit/detail/sample/moves/directions.hpp>
#include <polyakit/sample/tuning.hpp>

namespace polyakit::detail::sampling {

class PoolMoves {
 public:
  PoolMoves(std::shared_ptr<const StandardForm> form, std::shared_ptr<const DirectionPool> pool,
            Index moves_per_sweep)
      : form_(std::move(form)), pool_(std::move(pool)), moves_(moves_per_sweep) {}

  void sweep(ChainState& state, Engine& shared_rng) {
    Engine rng = shared_rng;  // A local copy stays in registers.
    LineMoves moves(*form_, form_->alpha);
    std::optional<LaneMoves> lanes;
    if (pool_->has_bundles) lanes.emplace(*form_, rng());
    const std::size_t count = pool_->directions.size();
    assert(count > 0);
    std::size_t next = state.next_direction % count;
    Index operations = 0;
    for (Index m = 0; m < moves_; ++m) {
      const auto [begin, end, is_flat, leads_bundle] = pool_->directions[next];
      if (leads_bundle && lanes->move(pool_->entries.data() + begin, end - begin, state.x.data())) {
        m += lane_count - 1;
        if ((next += lane_count) == count) next = 0;
        continue;
      }
      if (++next == count) next = 0;
      const Line line{pool_->entries.data() + begin, pool_->entries.data() + end};
      operations += 4 + (end - begin);
      is_flat ? moves.move_uniformly(line, state.x.data(), rng) : moves.move(line, state.x.data(), rng);
    }
    work += moves.work + (lanes ? lanes->work + 60 : 0) + 1.2 * double(operations);
    state.next_direction = next;
    shared_rng = rng;
  }

  double work = 0;

 private:
  std::shared_ptr<const StandardForm> form_;
  std::shared_ptr<const DirectionPool> pool_;
  Index moves_;
};

}  // namespace polyakit::detail::sampling
