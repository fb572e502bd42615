// Negative binomial regression on one of `shards` parts of the data.
data {
  int<lower=1> shards;
  int<lower=0> N;
  int<lower=1> K;
  matrix[N, K] x;
  array[N] int<lower=0> y;
}
parameters {
  // None has bounds, so lp__ holds no Jacobian and is the log density of these columns.
  vector[K] beta;
  real log_phi;
}
transformed parameters {
  real phi = exp(log_phi);
}
model {
  target += (normal_lpdf(beta | 0, 1) + normal_lpdf(log_phi | 0, 0.5)) / shards;
  y ~ neg_binomial_2_log(x * beta, phi);
}
