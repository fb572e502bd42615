data { int N; vector[N] x; vector[N] y; real shards; }
parameters { vector[2] beta; real<lower=0> sigma; }
transformed parameters { real variance = square(sigma); }
model {
  target += (normal_lpdf(beta | 0, 5) + exponential_lpdf(sigma | 1)) / shards;
  y ~ normal(beta[1] + beta[2] * x, sigma);
}
generated quantities {
  matrix[2, 3] grid;
  for (i in 1:2) for (j in 1:3) grid[i, j] = beta[i] * j;
  real undefined = not_a_number();
  real endless = negative_infinity();
}
