// Blocks that share no row are independent problems, so each gets its own kernel and thinning.
#pragma once

#include <boost/container_hash/hash.hpp>

#include <polyakit/detail/sample/examine.hpp>
#include <polyakit/detail/sample/kernels/kernel.hpp>
#include <polyakit/detail/sample/problem/blocks.hpp>
#include <polyakit/sample/mixing_error.hpp>

namespace polyakit::detail::sampling {

/// A sweep is one draw from each block. The blocks' warm-ups have a fixed seed, so their tunings depend on
/// the problem alone, and are never stored.
class Blocks : public Cloneable<Blocks> {
 public:
  static std::vector<Candidate> candidates(const Target& target) {
    // The second is a block's warm-up, spread over the draws of a usual run.
    constexpr double least_cost_a_variable = 20, least_cost_a_block = 5000;
    const StandardForm& form = *target.form;
    if (form.strata() < 2 || form.walls.count() > 0) return {};
    const double count = double(split(form).size());
    if (count < 2) return {};
    return {{{}, least_cost_a_variable * double(form.size()) + least_cost_a_block * count}};
  }

  static std::unique_ptr<Kernel> make(SharedTables& tables, const Tuning&) {
    auto kernel = std::make_unique<Blocks>();
    try {
      for (auto& [form, variables] : split(*tables.target.form))
        kernel->add(std::move(form), std::move(variables), tables);
    } catch (const MixingError&) {
      return nullptr;
    }
    return kernel;
  }

  Review review(const Target&, const Tuning&, const PilotCounts&) const override {
    return Review::go_on((1 + wanted_correlation) / (1 - wanted_correlation));
  }

  std::uint64_t sweeps_between_repairs() const override {
    std::uint64_t sweeps = Kernel::sweeps_between_repairs();
    for (const Part& part : parts_)
      sweeps = std::min(sweeps, 1 + part.kernel->sweeps_between_repairs() / std::uint64_t(part.thin));
    return sweeps;
  }

  /// The memory is a hash of the tunings, and then each block's counters and memory.
  Index memory_size() const override { return memory_size_; }

  void enter(ChainState& state) override {
    state.memory.resize(memory_size_);
    state.memory[0] = hash();
    for (Part& part : parts_) {
      part.state.x = state.x(part.variables);
      part.kernel->enter(part.state);
      part.save(state);
    }
  }

  void draw_memory(ChainState& state, Engine& rng) override {
    for (Part& part : parts_) {
      part.load(state);
      part.kernel->draw_memory(part.state, rng);
      part.save(state);
    }
  }

  void sweep(ChainState& state, Engine& rng) override {
    if (state.memory[0] != hash()) {  // Another processor or release chose other kernels.
      enter(state);
      draw_memory(state, rng);
    }
    for (Part& part : parts_) {
      part.load(state);
      for (Index s = 0; s < part.thin; ++s) {
        part.state.sweeps = state.sweeps * std::uint64_t(part.thin) + std::uint64_t(s);
        part.kernel->sweep(part.state, rng);
      }
      part.save(state);
      work += 20 + double(part.variables.size()) + std::exchange(part.kernel->work, 0);
    }
  }

 private:
  /// A kernel that is cloned when it is copied.
  struct OwnKernel : std::unique_ptr<Kernel> {
    explicit OwnKernel(std::unique_ptr<Kernel> kernel) : unique_ptr(std::move(kernel)) {}
    OwnKernel(const OwnKernel& other) : unique_ptr(other->clone()) {}
    OwnKernel(OwnKernel&&) = default;
  };

  struct Part {
    static constexpr Index counters = 4;

    void load(const ChainState& whole) {
      for (Index i = 0; i < state.x.size(); ++i) state.x[i] = whole.x[variables[i]];
      const auto counter = [&](Index k) {
        return std::uint64_t(std::clamp<double>(whole.memory[offset + k], 0, UINT32_MAX));
      };
      state.next_direction = counter(0);
      state.batch_used = counter(1);
      state.batch_seed = counter(2) << 32 | counter(3);
      state.memory = whole.memory.segment(offset + counters, state.memory.size());
    }

    void save(ChainState& whole) const {
      for (Index i = 0; i < state.x.size(); ++i) whole.x[variables[i]] = state.x[i];
      whole.memory.segment<counters>(offset) << double(state.next_direction), double(state.batch_used),
          double(state.batch_seed >> 32), double(state.batch_seed & UINT32_MAX);
      whole.memory.segment(offset + counters, state.memory.size()) = state.memory;
    }

    std::shared_ptr<const Target> target;
    Indices variables;  ///< In the whole form.
    OwnKernel kernel;
    Index thin, offset;  ///< The second is its place in the memory.
    ChainState state;
  };

  /// The blocks that can move, each with its variables. Strata with no rows or bounds make one block.
  static std::vector<std::pair<StandardForm, Indices>> split(const StandardForm& whole) {
    const std::vector<Indices> members = whole.members();
    const Columns columns = list_columns(whole);
    std::vector<std::vector<Pool>> singles(members.size());
    for (Index i = 0; i < whole.weights(); ++i) singles[whole.stratum[i]].push_back({i});
    Vector rhs = whole.rhs;
    std::vector<Block> blocks(1);
    for (Block& block : find_blocks(whole, columns, members, rhs)) {
      const auto is_bounded = [&](Index i) { return whole.is_bounded(i); };
      if (block.rows.empty() &&
          std::none_of(members[block.strata[0]].begin(), members[block.strata[0]].end(), is_bounded))
        blocks[0].strata.push_back(block.strata[0]);
      else
        blocks.push_back(std::move(block));
    }
    std::vector<std::pair<StandardForm, Indices>> forms;
    for (const Block& block : blocks) {
      Indices variables;
      for (const Pool& single : pools_of(block, whole, singles)) variables.push_back(single[0]);
      if (variables.size() > block.strata.size() + block.rows.size())
        forms.emplace_back(form_of(block, whole, rhs, columns, singles), std::move(variables));
    }
    return forms;
  }

  void add(StandardForm form, Indices variables, const SharedTables& tables) {
    auto target = std::make_shared<const Target>(examine(std::move(form), tables.interrupt));
    auto [kernel, tuning] = tables.warm_up(target, tables.interrupt);
    for (double number :
         {double(tuning.kernel), double(tuning.moves), tuning.looseness, tuning.time, tuning.step})
      boost::hash_combine(hash_, number);
    const Index size = kernel->memory_size();
    parts_.push_back({target,
                      std::move(variables),
                      OwnKernel(std::move(kernel)),
                      tuning.thin,
                      memory_size_,
                      {target->centre->x, Vector::Zero(size)}});
    memory_size_ += Part::counters + size;
  }

  double hash() const { return double(hash_ & UINT32_MAX); }

  std::vector<Part> parts_;
  Index memory_size_ = 1;
  std::size_t hash_ = 0;
};

}  // namespace polyakit::detail::sampling
