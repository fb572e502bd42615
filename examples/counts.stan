// Negative binomial regression on one of `shards` parts of the data.
data {
  int<lower=1> shards;
  int<lower=0> N;
  int<lower=1> K;
  matrix[N, K] x;
  array[N] int<lower=0> y;
}
parameters {
  vector[K] beta;
  real<lower=0> phi;
}
transformed parameters {
  real dispersion = 1 / phi;
}
model {
  target += (normal_lpdf(beta | 0, 1) + lognormal_lpdf(phi | 0, 0.5)) / shards;
  y ~ neg_binomial_2_log(x * beta, phi);
}
