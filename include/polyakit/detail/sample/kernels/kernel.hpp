// What every Markov kernel offers. docs/architecture.md says how to add one.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <typeindex>

#include <polyakit/detail/sample/problem/target.hpp>
#include <polyakit/random/engine.hpp>
#include <polyakit/sample/tuning.hpp>

namespace polyakit::detail::sampling {

/// A tuning worth a pilot run, with a guess at the least work that an effective draw could take.
struct Candidate {
  Tuning tuning;
  double least_cost;
  bool is_unbeatable = false;  ///< Each sweep is an independent draw, so no pilot need run.
};

/// Metropolis tests: those made, those passed, and proposals that could not be computed.
struct Tests {
  void count(bool passed) {
    ++tried;
    accepted += passed;
    rejected_in_a_row = passed ? 0 : rejected_in_a_row + 1;
    most_rejected_in_a_row = std::max(most_rejected_in_a_row, rejected_in_a_row);
  }

  double tried = 0, accepted = 0, failed = 0;
  Index rejected_in_a_row = 0, most_rejected_in_a_row = 0;
};

/// The totals of the pilot chains so far.
struct PilotCounts : Tests {
  double sweeps = 0;
  double acceptance() const { return accepted / sweeps; }
};

/// A kernel's opinion of its own pilot run.
struct Review {
  static Review go_on(double least_time = 0) { return {std::nullopt, 1, least_time}; }
  static Review retune(const Tuning& tuning, double cost_growth = 1) { return {tuning, cost_growth}; }
  static Review give_up() { return retune({}, infinity); }

  std::optional<Tuning> retuned;  ///< Start again with this.
  double cost_growth;             ///< What that does to the guess at the cost.
  double least_time = 0;          ///< If the kernel can tell: its autocorrelation time in sweeps, at best.
};

/// The record of one Metropolis step on a chord.
struct ChordStep {
  Vector direction, proposal;
  double low = 0, high = 0;       ///< The chord is x + t * direction for t between these.
  double position = 0, test = 0;  ///< The two uniforms.
  double log_ratio = 0;
  bool is_accepted = false;
};

class Kernel;

/// What kernels are built from. It keeps the tables that several tunings share.
class SharedTables {
 public:
  SharedTables(const Target& problem, Interrupt check) : target(problem), interrupt(std::move(check)) {}

  /// Builds `Table(target, interrupt)` once.
  template <class Table>
  std::shared_ptr<const Table> get() {
    auto& table = tables_[typeid(Table)];
    if (!table) table = std::make_shared<Table>(target, interrupt);
    return std::static_pointer_cast<const Table>(table);
  }

  const Target& target;
  const Interrupt interrupt;
  /// Chooses a kernel for a part of the problem. The warm-up lends it, since it knows the kernels.
  std::pair<std::unique_ptr<Kernel>, Tuning> (*warm_up)(const std::shared_ptr<const Target>&,
                                                        const Interrupt&) = nullptr;

 private:
  std::map<std::type_index, std::shared_ptr<const void>> tables_;
};

/// A kernel shares its tables with its clones, and owns its scratch space: each chain has a clone.
///
/// Besides the members below, its class has two static functions:
///   std::vector<Candidate> candidates(const Target&);
///   std::unique_ptr<Kernel> make(SharedTables&, const Tuning&);  // Null if the tuning does not suit.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual std::unique_ptr<Kernel> clone() const = 0;

  /// Whether it takes account of `StandardForm::factors`.
  static constexpr bool takes_factors = false;
  /// Whether it stays inside `StandardForm::walls`. Any other kernel serves only if it often does by luck.
  static constexpr bool takes_walls = false;
  /// The limit of this kernel that the problem passes, or nothing.
  static std::string why_too_large(const Target&) { return ""; }
  /// Why the draws could be wrong while every pilot run looks well, or nothing. By default a kernel is not
  /// trusted with modes.
  static std::string why_untrusted(const Target& target) {
    return target.has_modes ? "with alphas this small, this method could miss modes without showing it" : "";
  }
  static std::string why_doubles_fail(const Target& target) {
    return target.needs_logs ? "with alphas this small, variables cancel each other below rounding" : "";
  }
  virtual Review review(const Target&, const Tuning&, const PilotCounts&) const { return Review::go_on(); }

  /// Readies a state whose x was set from outside. A burn-in may follow it as it is.
  virtual void enter(ChainState&) {}
  /// Then draws the memory given x, so that the next sweep keeps the target too. Allocates nothing.
  virtual void draw_memory(ChainState&, Engine&) {}
  virtual Index memory_size() const { return 0; }
  /// Whether the memory is the logs of the plain form's variables, which do not underflow as x does.
  virtual bool keeps_logs() const { return false; }

  /// Leaves the target invariant, allocates nothing, and depends only on its arguments.
  virtual void sweep(ChainState& state, Engine& rng) = 0;
  /// Rounding errors gather with each sweep, and are mended after this many.
  virtual std::uint64_t sweeps_between_repairs() const { return 1024; }
  /// The last sweep, if it was a single step and the kernel keeps its record.
  virtual const ChordStep* last_step() const { return nullptr; }

  /// Counted operations, each about a nanosecond. The warm-up goes by these, so a seed fixes its choice.
  double work = 0;
  Tests tests;
};

template <class Derived>
class Cloneable : public Kernel {
 public:
  std::unique_ptr<Kernel> clone() const override {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }
};

}  // namespace polyakit::detail::sampling
