#include <boost/core/lightweight_test.hpp>

#include <random>

#include <polyakit/sample/sampler.hpp>

using namespace polyakit;

/// p[0] >= p[1] >= p[2] >= p[3]: the order statistics of a flat Dirichlet.
Polytope ordering() {
  RowMatrix steps(3, 4);
  steps << -1, 1, 0, 0, 0, -1, 1, 0, 0, 0, -1, 1;
  return {4,
          {0, 1, 2, 3},
          RowMatrix::Ones(1, 4).sparseView(),
          Vector::Ones(1),
          steps.sparseView(),
          Vector::Zero(3),
          Vector::LinSpaced(4, 0.4, 0.1),
          ""};
}

const Tuning tunings[] = {{kernel_named("tilt"), 4, 0, 0, 8},
                          {kernel_named("tilt"), 4, 0, 3, 8},
                          {kernel_named("tilt"), 2},
                          {kernel_named("circuits"), 4, 0, 4},
                          {kernel_named("tableau"), 4, 0, 4},
                          {kernel_named("pivot"), 4},
                          {kernel_named("billiard"), 2, 0, 0, 0, 3},
                          {kernel_named("billiard"), 2, 0, 3, 0, 2, 0.5},
                          {kernel_named("isotropic"), 30},
                          {kernel_named("jump"), 2},
                          {kernel_named("size_biased"), 1, 0, 1},
                          {kernel_named("flow"), 4, 0, 0, 2},
                          {kernel_named("flow"), 2, 0, 3},
                          {kernel_named("blocks")},
                          {kernel_named("facets"), 2, 0, 0, 0, 1.6, 0.5}};
const Vector ordered_means = Eigen::Vector4d(25, 13, 7, 3) / 48;

void each_kernel_is_right_and_allocates_nothing() {
  const ConstrainedDirichlet posterior(Vector::Ones(4), ordering());
  for (const Tuning& tuning : tunings) {
    std::mt19937 rng(1);
    Chain chain = posterior.sampler(tuning).chain(rng);
    Vector sum = Vector::Zero(4);
    Eigen::internal::set_is_malloc_allowed(false);
    for (int draw = 0; draw < 10000; ++draw) sum += chain.step(rng);
    Eigen::internal::set_is_malloc_allowed(true);
    BOOST_TEST_LT((sum / 10000 - ordered_means).cwiseAbs().maxCoeff(), 0.007);  // The largest sd is 0.13.
  }
}

void one_sweep_from_a_draw_is_a_draw() {
  const ConstrainedDirichlet posterior(Vector::Ones(4), ordering());
  for (const Tuning& tuning : tunings) {
    Engine rng(1);
    Chain chain = posterior.sampler(tuning).thinned(1).cold_chain();
    Vector sum = Vector::Zero(4);
    for (int draw = 0; draw < 5000; ++draw) {
      Vector p = Vector::NullaryExpr(4, [&] { return detail::exponential(rng); });
      std::sort(p.begin(), p.end(), std::greater<>());
      chain.move_to(p / p.sum());
      sum += chain.step(rng);
    }
    BOOST_TEST_LT((sum / 5000 - ordered_means).cwiseAbs().maxCoeff(), 0.008);
  }
}

void jump_moves_allocate_nothing() {
  const ConstrainedDirichlet posterior(Eigen::Vector4d(2, 0.01, 0.01, 0.01), ordering());
  for (const Tuning& tuning : {Tuning{kernel_named("pivot"), 1, 0, 1}, Tuning{kernel_named("jump")}}) {
    Engine rng(1);
    Chain chain = posterior.sampler(tuning).cold_chain();
    chain.move_to(Eigen::Vector4d(0.9, 0.1, 0, 0));
    Eigen::internal::set_is_malloc_allowed(false);
    for (int draw = 0; draw < 500; ++draw) BOOST_TEST_LT(std::abs(chain.step(rng).sum() - 1), 1e-12);
    Eigen::internal::set_is_malloc_allowed(true);
  }
}

void a_start_that_the_kernel_cannot_leave_is_refused() {
  const Sampler sampler = ConstrainedDirichlet(1e11 * Eigen::Vector4d(4, 3, 2, 1), ordering())
                              .sampler({kernel_named("isotropic")});
  Engine rng(1);
  Chain chain = sampler.cold_chain();
  chain.move_to(Eigen::Vector4d(0.97, 0.015, 0.01, 0.005));
  BOOST_TEST_THROWS(chain.move_to(Eigen::Vector4d(0.1, 0.2, 0.3, 0.4)), std::invalid_argument);
  BOOST_TEST_GT(chain.point()[0], 0.96);
  BOOST_TEST_THROWS(sampler.burn_in(chain, rng), MixingError);
}

void a_sampler_runs_only_its_own_chains() {
  const ConstrainedDirichlet posterior(Vector::Ones(4), ordering()),
      other(Vector::Constant(4, 2), ordering());
  const Sampler sampler = posterior.sampler(tunings[0]);
  Engine rng(1);
  RowMatrix out(1, 4);
  for (const Sampler& stranger : {other.sampler(tunings[0]), posterior.sampler(tunings[3])}) {
    Chain chain = stranger.cold_chain();
    BOOST_TEST_THROWS(sampler.run(chain, rng, RowMatrix(), out), std::invalid_argument);
  }
  Chain chain = posterior.sampler(tunings[0]).thinned(9).cold_chain();
  sampler.run(chain, rng, RowMatrix(), out);
  BOOST_TEST(out.row(0).transpose() == chain.point());
}

void a_polytope_without_its_first_row_is_refused() {
  Polytope region = ordering();
  region.A_eq.resize(0, 4);
  region.b_eq.resize(0);
  BOOST_TEST_THROWS(ConstrainedDirichlet(Vector::Ones(4), region), std::invalid_argument);
}

void a_restored_chain_goes_on_exactly() {
  Engine rng(2);
  const Sampler sampler =
      ConstrainedDirichlet(Vector::Constant(4, 2), ordering()).warm_up(rng, {Method::tilt, 0, 2});
  Chain chain = sampler.chain(rng), copy = sampler.cold_chain();
  for (int draw = 0; draw < 20; ++draw) {
    Engine same = rng;
    copy.restore(chain.state());
    BOOST_TEST(chain.step(rng) == copy.step(same));
  }
}

void threads_do_not_change_the_warm_up() {
  const ConstrainedDirichlet posterior(Vector::Constant(4, 0.01), ordering());
  Engine one(3), two(3);
  BOOST_TEST(posterior.sample(5, one, {Method::automatic, 0, 1}) ==
             posterior.sample(5, two, {Method::automatic, 0, 2}));
}

void bad_alphas_are_refused() {
  for (double alpha : {-1.0, 0.0, double(NAN), 1e300})
    BOOST_TEST_THROWS(ConstrainedDirichlet(Eigen::Vector4d(1, alpha, 1, 1), ordering()),
                      std::invalid_argument);
}

void chains_do_not_depend_on_threads_or_pieces() {
  const ConstrainedDirichlet posterior(Vector::Constant(4, 2), ordering());
  ChainsOptions options;
  options.chains = 3;
  Run half = posterior.sample_chains(10, 7, options);
  options.threads = 2;
  const RowMatrix whole = posterior.sample_chains(20, 7, options).draws;
  RowMatrix rest(30, 4);
  half.sampler.run_chains(half.chains, RowMatrix(), rest, 0, 10);
  for (Index c = 0; c < 3; ++c) {
    BOOST_TEST(whole.middleRows(20 * c, 10) == half.draws.middleRows(10 * c, 10));
    BOOST_TEST(whole.middleRows(20 * c + 10, 10) == rest.middleRows(10 * c, 10));
  }
  BOOST_TEST_THROWS(half.sampler.run_chains(half.chains, RowMatrix(), rest, 0, 11), std::invalid_argument);
}

/// NumPy's `default_rng(seed).integers(2**64, dtype=uint64)`.
void seeds_are_numpys() {
  BOOST_TEST_EQ(seed_from(0u), 11749869230777074271u);
  BOOST_TEST_EQ(seed_from(1u), 9441442522235856127u);
  BOOST_TEST_EQ(seed_from(9223372036854788153u), 9116129000838757916u);
}

void a_tuning_survives_as_fields() {
  for (const Tuning& tuning : tunings)
    BOOST_TEST(to_fields(from_fields(to_fields(tuning))) == to_fields(tuning));
  BOOST_TEST_EQ(from_fields({{"kernel", "jump"}}).thin, 1);
  BOOST_TEST_EQ(kernel_name(KernelKind{5}), "billiard");
  BOOST_TEST_THROWS(from_fields({{"kernel", "walk"}}), std::invalid_argument);
  BOOST_TEST_THROWS(from_fields({{"kernel", "jump"}, {"thin", 1.5}}), std::invalid_argument);
  BOOST_TEST_THROWS(from_fields({{"kernel", "jump"}, {"speed", 1.5}}), std::invalid_argument);
}

void a_damaged_snapshot_starts_anew_at_its_point() {
  const Sampler sampler = ConstrainedDirichlet(Vector::Ones(4), ordering()).sampler(tunings[3]);
  const Snapshot sound = sampler.start_chains(1, 1, {0, {}, 5})[0];
  BOOST_TEST(sampler.adopt(sound).state.x == sound.state.x);
  Snapshot damaged = sound;
  damaged.state.x[5] += 0.1;
  BOOST_TEST(sampler.adopt(damaged).state.x.isApprox(sound.state.x));
  damaged.point.reverseInPlace();
  BOOST_TEST_THROWS(sampler.adopt(damaged), std::invalid_argument);
}

/// The factor (p[0] + p[1])^3 makes that sum Beta(5, 2), or Beta(8, 2) once alpha[0] is 4.
void a_chain_takes_a_likelihood_and_a_new_alpha() {
  const Polytope simplex{4,  {0, 1, 2, 3}, RowMatrix::Ones(1, 4).sparseView(), Vector::Ones(1),
                         {}, {},           Vector::Constant(4, 0.25),          ""};
  const ConstrainedDirichlet posterior(Vector::Ones(4), simplex,
                                       {RowMatrix{{1, 1, 0, 0}}.sparseView(), Vector{{3}}});
  Engine rng(1);
  Chain chain = posterior.warm_up(rng).chain(rng);
  for (double expected : {5.0 / 7, 0.8}) {
    double sum = 0;
    for (int draw = 0; draw < 10000; ++draw) sum += chain.step(rng).head(2).sum();
    BOOST_TEST_LT(std::abs(sum / 10000 - expected), 0.008);  // The sd is at most 0.16.
    chain.set_alpha(Vector{{4, 1, 1, 1}});
  }
}

int main() {
  chains_do_not_depend_on_threads_or_pieces();
  seeds_are_numpys();
  a_tuning_survives_as_fields();
  a_damaged_snapshot_starts_anew_at_its_point();
  a_chain_takes_a_likelihood_and_a_new_alpha();
  each_kernel_is_right_and_allocates_nothing();
  one_sweep_from_a_draw_is_a_draw();
  jump_moves_allocate_nothing();
  a_start_that_the_kernel_cannot_leave_is_refused();
  a_sampler_runs_only_its_own_chains();
  a_polytope_without_its_first_row_is_refused();
  a_restored_chain_goes_on_exactly();
  threads_do_not_change_the_warm_up();
  bad_alphas_are_refused();
  return boost::report_errors();
}
